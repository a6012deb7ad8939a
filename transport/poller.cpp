#include "transport/poller.hpp"

#include "common/failure.hpp"

namespace minimpi {

Poller::Poller() : set_(checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")) {}

void Poller::control(int operation, int fd, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = fd}};
  checked(epoll_ctl(set_.get(), operation, fd, &event), "epoll_ctl");
}

std::span<const epoll_event> Poller::ready() {
  const int count = epoll_wait(set_.get(), events_.data(), static_cast<int>(events_.size()), 0);
  return std::span(events_).first(std::max(count, 0));
}

}  // namespace minimpi
