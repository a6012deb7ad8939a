#include "transport/shm/doorbell.hpp"

#include <cerrno>

#include "common/local_socket.hpp"

namespace minimpi {
namespace {

Fd datagram_socket() { return make_local_socket(SOCK_DGRAM | SOCK_NONBLOCK); }

}  // namespace

Doorbell::Doorbell() : bell_(datagram_socket()), button_(datagram_socket()) {
  bind_to_any_name(bell_).copy(name_.data(), name_.size() - 1);
}

void Doorbell::ring(const Name& sleeper) {
  const LocalAddress address(sleeper.data());
  const auto press = [&] {
    return sendto(button_.get(), "", 1, 0, address.data(), address.size());
  };
  if (press() >= 0 || errno != EAGAIN) return;
  // Unread datagrams count against their sender, so waking hundreds can fill our buffer.
  // If a fresh socket fails too, it is the sleeper's queue that is full, and that wakes it.
  button_ = datagram_socket();
  press();
}

void Doorbell::silence() {
  char ignored = 0;
  recv(bell_.get(), &ignored, 1, 0);
}

}  // namespace minimpi
