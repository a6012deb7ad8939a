#include "transport/shm/shm_transport.hpp"

namespace minimpi {

class ShmTransport::Outbound final : public Link {
 public:
  Outbound(ShmTransport& transport, int peer)
      : transport_(transport),
        peer_(peer),
        index_(transport.index_of(peer)),
        mailbox_(transport.segment_.mailbox(index_)),
        ring_(transport.segment_.ring(transport.index_, index_)) {
    const uint32_t place = mailbox_.senders.fetch_add(1);
    transport.segment_.senders_to(index_)[place].store(transport.index_ + 1);
    transport.wake(mailbox_);
  }

  size_t write(Bytes head, Bytes body) override {
    const size_t written = ring_.write({head, body});
    if (written > 0) transport_.wake(mailbox_);
    return written;
  }

  Window expose(Bytes bytes) override {
    if (!transport_.single_copy_) return {};
    return {reinterpret_cast<uint64_t>(bytes.data()), bytes.size()};
  }
  void withdraw(const Window& /*window*/) override {}

  bool fetch(const Window& window, MutableBytes into, uint32_t ticket) override {
    if (denied_) return false;
    int error = std::exchange(verified_, true) ? 0 : verify_process(mailbox_.process);
    if (error == 0) error = read_process(mailbox_.process.pid, window.address, into);
    if (error != 0) {
      // A bad buffer says nothing of the kernel's policy; the stream will fault on it in the open.
      denied_ = error != EFAULT;
      if (denied_) transport_.owner_.went_round({"process_vm_readv", error});
      return false;
    }
    transport_.owner_.reader(peer_).fetched(ticket, into.size());
    return true;
  }

 private:
  ShmTransport& transport_;
  int peer_;
  size_t index_;
  Mailbox& mailbox_;
  RingWriter ring_;
  bool verified_ = false;
  bool denied_ = false;
};

ShmTransport::ShmTransport(const Fd& file, std::vector<int> neighbours, int rank, bool single_copy,
                           TransportOwner& owner)
    : neighbours_(std::move(neighbours)),
      index_(index_of(rank)),
      single_copy_(single_copy),
      owner_(owner),
      segment_(file, neighbours_.size()),
      mailbox_(segment_.mailbox(index_)) {
  mailbox_.doorbell = doorbell_.name();
  mailbox_.process = ProcessMark::of_this_process();
}

ShmTransport::~ShmTransport() = default;

size_t ShmTransport::index_of(int rank) const {
  return std::ranges::lower_bound(neighbours_, rank) - neighbours_.begin();
}

size_t ShmTransport::eager_limit() const {
  return std::min<size_t>(segment_.ring_size() / 2, 32 << 10);
}

Link& ShmTransport::link(int peer) {
  auto& link = outbound_[peer];
  if (!link) link = std::make_unique<Outbound>(*this, peer);
  return *link;
}

bool ShmTransport::progress() {
  if (mailbox_.senders.load(std::memory_order_relaxed) != inbound_.size()) meet_new_senders();
  // One record from each: reading ahead of the program would only make messages unexpected.
  bool moved = false;
  for (Inbound& inbound : inbound_) {
    const Bytes record = inbound.ring.peek();
    if (record.empty()) continue;
    inbound.reader->receive(record);
    if (inbound.ring.consume(record)) wake(*inbound.sender);
    moved = true;
  }
  return moved;
}

void ShmTransport::meet_new_senders() {
  const std::atomic<uint32_t>* list = segment_.senders_to(index_);
  for (size_t place = inbound_.size(); place < mailbox_.senders.load(); ++place) {
    const uint32_t entry = list[place].load();
    if (entry == 0) return;  // claimed, and its sender will ring once it is filled in
    inbound_.push_back({RingReader(segment_.ring(entry - 1, index_)),
                        &owner_.reader(neighbours_[entry - 1]), &segment_.mailbox(entry - 1)});
  }
}

// No wake-up is lost: we publish, fence and look for a sleeper; it announces, fences and looks
// for data. At least one of us sees the other.
void ShmTransport::wake(Mailbox& mailbox) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (mailbox.asleep.load(std::memory_order_relaxed) && mailbox.asleep.exchange(false)) {
    doorbell_.ring(mailbox.doorbell);
  }
}

void ShmTransport::arm() {
  mailbox_.asleep.store(true);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void ShmTransport::disarm() {
  mailbox_.asleep.store(false);
  doorbell_.silence();
}

}  // namespace minimpi
