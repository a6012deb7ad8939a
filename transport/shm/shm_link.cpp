#include "transport/shm/shm_link.hpp"

#include <functional>

namespace minimpi {

ShmLink::ShmLink(Home& home, int peer, size_t peer_index)
    : home_(home),
      mailbox_(home.segment.mailbox(peer_index)),
      ring_(home.segment.ring(home.index, peer_index)),
      peer_(peer),
      outgoing_(home.segment.copies(home.index, peer_index)),
      incoming_(home.segment.copies(peer_index, home.index)) {
  const uint32_t place = mailbox_.senders.fetch_add(1);
  home.segment.senders_to(peer_index)[place].store(home.index + 1);
  home.doorbell.wake(mailbox_.sleep_flag);
}

size_t ShmLink::write(Bytes head, Bytes body) {
  const size_t written = ring_.write(head, body);
  if (written > 0) home_.doorbell.wake(mailbox_.sleep_flag);
  return written;
}

Region ShmLink::register_region(Bytes bytes, const Region& /*previous*/) {
  if (!home_.single_copy || bytes.empty()) return {};
  ++regions_;
  enlist();
  return {reinterpret_cast<uint64_t>(bytes.data()), bytes.size()};
}

bool ShmLink::fetch(const Region& region, MutableBytes into, uint32_t ticket) {
  into = into.first(std::min<uint64_t>(into.size(), region.size));
  const Move whole{region.address, reinterpret_cast<uint64_t>(into.data()), into.size()};
  const size_t slot = std::ranges::find_if(fetches_, std::logical_not()) - fetches_.begin();
  if (slot == fetches_.size() || !can_pull_) {
    if (!pull(whole)) return false;
    home_.owner.reader(peer_).fetched(ticket, into.size());
    return true;
  }
  std::optional<Move> piece = incoming_[slot].begin(whole);
  home_.doorbell.wake(mailbox_.sleep_flag);
  bool failed = false;
  for (; piece; piece = incoming_[slot].claim_front()) failed = failed || !pull(*piece);
  fetches_[slot] = {ticket, failed};
  if (!finish(slot)) enlist();
  return true;
}

bool ShmLink::advance_copies() {
  bool moved = false;
  for (size_t slot = 0; slot < fetches_.size(); ++slot) {
    if (fetches_[slot]) moved |= finish(slot);
    if (regions_ > 0 && can_push_) moved |= help(outgoing_[slot]);
  }
  return moved;
}

void ShmLink::enlist() {
  if (!std::exchange(enlisted_, true)) home_.copying.push_back(this);
}

bool ShmLink::retire() {
  enlisted_ = regions_ > 0 || !std::ranges::all_of(fetches_, std::logical_not());
  return !enlisted_;
}

int ShmLink::refusal() {
  if (!refusal_) refusal_ = verify_process(mailbox_.process);
  return *refusal_;
}

bool ShmLink::pull(const Move& move) {
  if (!can_pull_) return false;
  const int error = refusal() != 0 ? refusal() : pull_from(mailbox_.process.pid, move);
  // A bad buffer says nothing of the kernel's policy; the stream will fault on it in the open.
  if (error != 0 && error != EFAULT) {
    can_pull_ = false;
    home_.owner.fell_back({"process_vm_readv", error});
  }
  return error == 0;
}

bool ShmLink::help(JointCopy& copy) {
  bool moved = false;
  for (std::optional<Move> piece; can_push_ && (piece = copy.claim_back()); moved = true) {
    can_push_ = refusal() == 0 && push_to(mailbox_.process.pid, *piece) == 0;
    copy.return_piece(can_push_);
    home_.doorbell.wake(mailbox_.sleep_flag);
  }
  return moved;
}

bool ShmLink::finish(size_t slot) {
  const JointCopy& copy = incoming_[slot];
  if (!copy.over()) return false;
  const Fetch done = std::exchange(fetches_[slot], std::nullopt).value();
  const std::optional<Move> spoiled = copy.spoiled_piece();
  const bool whole = !done.failed && (!spoiled || pull(*spoiled));
  home_.owner.reader(peer_).fetched(done.ticket, whole ? copy.size() : 0);
  return true;
}

}  // namespace minimpi
