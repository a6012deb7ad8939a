// Many descriptors as one: an epoll set, whose members are known by their numbers.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <span>

#include "common/fd.hpp"

namespace minimpi {

class Poller {
 public:
  Poller();

  void add(int fd, uint32_t events) { control(EPOLL_CTL_ADD, fd, events); }
  void change(int fd, uint32_t events) { control(EPOLL_CTL_MOD, fd, events); }
  // Closing is not enough, since a child that the program forked may share the descriptor.
  void remove(int fd) { control(EPOLL_CTL_DEL, fd, 0); }

  // Does not wait. Valid until the next call.
  std::span<const epoll_event> ready();
  [[nodiscard]] int descriptor() const { return set_.get(); }

 private:
  void control(int operation, int fd, uint32_t events);

  Fd set_;
  std::array<epoll_event, 64> events_{};
};

}  // namespace minimpi
