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

Doorbell::Doorbell(Door& own)
    : own_(own),
      bell_(datagram_socket()),
      button_(datagram_socket()),
      has_membarrier_(membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) == 0) {
  bind_to_any_name(bell_).copy(own.socket_name.data(), own.socket_name.size() - 1);
}

void Doorbell::ring_if_asleep(Door& other) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  Door::State seen = other.state.load(std::memory_order_relaxed);
  if (seen != Door::State::asleep ||
      !other.state.compare_exchange_strong(seen, Door::State::drowsy)) {
    return;
  }
  const LocalAddress address(other.socket_name.data());
  const auto press = [&] {
    return sendto(button_.get(), "", 1, 0, address.data(), address.size());
  };
  if (press() >= 0 || errno != EAGAIN) return;
  // Unread datagrams count against their sender, so waking hundreds can fill our buffer.
  // If a fresh socket fails too, it is the sleeper's queue that is full, and that wakes it.
  button_ = datagram_socket();
  press();
}

void Doorbell::arm() {
  traffic_since_sleep_ = 0;
  if (own_.state.exchange(Door::State::asleep) == Door::State::alert) {
    checked(membarrier(MEMBARRIER_CMD_GLOBAL_EXPEDITED), "membarrier");
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Doorbell::disarm() {
  own_.state = Door::State::drowsy;
  char ignored = 0;
  recv(bell_.get(), &ignored, 1, 0);
}

}  // namespace minimpi
