#include "launcher/agent/death_order.hpp"

#include <sys/epoll.h>
#include <sys/syscall.h>

#include "common/old_glibc.h"

namespace minimpi {

void DeathOrder::add(RankProcess& rank) {
  if (!ready_) ready_ = Fd(epoll_create1(EPOLL_CLOEXEC));
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, rank.pid(), 0)));
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = process.get()}};
  if (epoll_ctl(ready_.get(), EPOLL_CTL_ADD, process.get(), &event) != 0) return;
  living_[event.data.fd] = {&rank, std::move(process)};
}

void DeathOrder::watch(EventLoop& loop) {
  loop.when_readable(ready_.get(), [this] { note_deaths(); });
}

void DeathOrder::note_deaths() {
  for (epoll_event event{}; epoll_wait(ready_.get(), &event, 1, 0) == 1;) {
    living_.extract(event.data.fd).mapped().rank->note_death(++deaths_);
  }
}

}  // namespace minimpi
