// To one other rank of the node: a ring for the stream, and CMA for registered regions.
#pragma once

#include "transport/shm/segment.hpp"

namespace minimpi {

class ShmLink final : public Link {
 public:
  // What a rank's links have in common.
  struct Home {
    const Segment& segment;
    size_t index;
    Doorbell& doorbell;
    TransportOwner& owner;
    bool single_copy;
    std::vector<ShmLink*> copying;  // those that want advance_copies() called
  };

  ShmLink(Home& home, int peer, size_t peer_index);

  size_t write(Bytes head, Bytes body) override;
  Region register_region(Bytes bytes, const Region& previous) override;
  void deregister_region(const Region& /*region*/) override { --regions_; }
  bool fetch(const Region& region, MutableBytes into, uint32_t ticket) override;

  // True if anything happened.
  bool advance_copies();
  // True if it has no more to do with copies, and must be taken off the list.
  bool retire();

 private:
  struct Fetch {
    uint32_t ticket;
    bool failed;
  };

  void enlist();
  int refusal();
  bool pull(const Move& move);
  bool help(JointCopy& copy);
  bool finish(size_t slot);

  Home& home_;
  Mailbox& mailbox_;  // the peer's
  RingWriter ring_;
  int peer_;
  JointCopies& outgoing_;
  JointCopies& incoming_;
  std::array<std::optional<Fetch>, std::tuple_size_v<JointCopies>> fetches_;
  size_t regions_ = 0;
  bool enlisted_ = false;
  std::optional<int> refusal_;  // why the kernel keeps us from the peer's memory, or 0
  bool can_pull_ = true;
  bool can_push_ = true;
};

}  // namespace minimpi
