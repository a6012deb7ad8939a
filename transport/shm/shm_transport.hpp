// Between the ranks of one node, and from a rank to itself.
#pragma once

#include <map>

#include "transport/shm/shm_link.hpp"

namespace minimpi {

class ShmTransport final : public Transport {
 public:
  // `neighbours` lists the node's ranks in rising order, and `file` is the same for all of them.
  ShmTransport(const Fd& file, std::vector<int> neighbours, int rank, bool single_copy,
               TransportOwner& owner);

  Link& link(int peer) override;
  [[gnu::always_inline]] bool progress() override {
    if (mailbox_.senders.load(std::memory_order_relaxed) != inbound_.size()) add_new_senders();
    bool moved = !home_.copying.empty() && advance_copies();
    moved |= barrier_.progress();
    // One record from each: reading ahead of the program would only make messages unexpected.
    for (Inbound& inbound : inbound_) {
      const Bytes record = inbound.ring.peek();
      if (record.empty()) continue;
      inbound.reader->receive(record);
      if (inbound.ring.consume(record)) doorbell_.wake(inbound.sender->sleep_flag);
      moved = true;
    }
    if (moved) doorbell_.count_traffic();
    return moved;
  }
  Seconds tend() override { return kForever; }
  void arm() override { doorbell_.arm(); }
  void disarm() override { doorbell_.disarm(); }
  [[nodiscard]] int descriptor() const override { return doorbell_.descriptor(); }
  [[nodiscard]] size_t eager_limit() const override;
  [[nodiscard]] size_t write_size() const override { return RingWriter::kLongestPayload; }

  // Memory that one rank writes and all its neighbours can read. They tell each other when.
  [[nodiscard]] MutableBytes bounce_buffer_of(int rank) const {
    return segment_.bounce_buffer(index_of(rank));
  }

  SharedWriter& bounce_writer() { return bounce_writer_; }

  [[nodiscard]] size_t ranks() const { return neighbours_.size(); }
  [[nodiscard]] size_t index_of(int rank) const;
  ShmBarrier& barrier() { return barrier_; }
  [[nodiscard]] const ShmBarrier& barrier() const { return barrier_; }
  void release_barrier();

 private:
  struct Inbound {
    RingReader ring;
    Reader* reader;
    Mailbox* sender;
  };

  void add_new_senders();
  bool advance_copies();

  std::vector<int> neighbours_;
  Segment segment_;
  Mailbox& mailbox_;
  Doorbell doorbell_;
  ShmBarrier barrier_;
  ShmLink::Home home_;
  SharedWriter bounce_writer_;
  std::vector<Inbound> inbound_;
  std::map<int, ShmLink> links_;
};

}  // namespace minimpi
