// Between the ranks of one node, and from a rank to itself.
#pragma once

#include <map>

#include "transport/shm/segment.hpp"

namespace minimpi {

class ShmTransport final : public Transport {
 public:
  // `neighbours` lists the node's ranks in rising order, and `file` is the same for all of them.
  ShmTransport(const Fd& file, std::vector<int> neighbours, int rank, bool single_copy,
               TransportOwner& owner);
  ~ShmTransport() override;

  Link& link(int peer) override;
  bool progress() override;
  Seconds tend() override { return kForever; }
  void arm() override;
  void disarm() override;
  [[nodiscard]] int descriptor() const override { return doorbell_.descriptor(); }
  [[nodiscard]] size_t eager_limit() const override;

 private:
  class Outbound;
  struct Inbound {
    RingReader ring;
    Reader* reader;
    Mailbox* sender;
  };

  [[nodiscard]] size_t index_of(int rank) const;
  void meet_new_senders();
  void wake(Mailbox& mailbox);

  std::vector<int> neighbours_;
  size_t index_;
  bool single_copy_;
  TransportOwner& owner_;
  Segment segment_;
  Mailbox& mailbox_;
  Doorbell doorbell_;
  std::vector<Inbound> inbound_;
  std::map<int, std::unique_ptr<Outbound>> outbound_;
};

}  // namespace minimpi
