#include "transport/shm/doorbell.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>

#include <cerrno>

#include "common/failure.hpp"
#include "common/local_socket.hpp"

namespace minimpi {
namespace {

Fd datagram_socket() { return make_local_socket(SOCK_DGRAM | SOCK_NONBLOCK); }

int membarrier(int command) { return static_cast<int>(syscall(SYS_membarrier, command, 0, 0)); }

}  // namespace

Doorbell::Doorbell(SleepFlag& own)
    : own_(own),
      receiver_(datagram_socket()),
      sender_(datagram_socket()),
      has_membarrier_(membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) == 0) {
  bind_to_any_name(receiver_).copy(own.socket_name.data(), own.socket_name.size() - 1);
}

void Doorbell::ring_if_asleep(SleepFlag& other) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  SleepFlag::State seen = other.state.load(std::memory_order_relaxed);
  if (seen != SleepFlag::State::asleep ||
      !other.state.compare_exchange_strong(seen, SleepFlag::State::awake)) {
    return;
  }
  const LocalAddress address(other.socket_name.data());
  const auto ring = [&] { return sendto(sender_.get(), "", 1, 0, address.data(), address.size()); };
  if (ring() >= 0 || errno != EAGAIN) return;
  // Unread datagrams count against their sender, so waking hundreds can fill our buffer.
  // If a fresh socket fails too, it is the sleeper's queue that is full, and that wakes it.
  sender_ = datagram_socket();
  ring();
}

void Doorbell::arm() {
  traffic_since_sleep_ = 0;
  if (own_.state.exchange(SleepFlag::State::asleep) == SleepFlag::State::polling) {
    checked(membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED), "membarrier");
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Doorbell::disarm() {
  own_.state = SleepFlag::State::awake;
  char ignored = 0;
  recv(receiver_.get(), &ignored, 1, 0);
}

}  // namespace minimpi
