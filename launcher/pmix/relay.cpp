#include "launcher/pmix/relay.hpp"

#include <netinet/tcp.h>

#include "common/failure.hpp"
#include "transport/address.hpp"

namespace minimpi {

void Relay::watch(EventLoop& loop, uint16_t port) {
  if (Fd& server = ends_[1].socket; !server) {
    server = Fd(checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket"));
    SocketAddress address("127.0.0.1", port);
    if (connect(server.get(), address.data(), address.size()) != 0 && errno != EINPROGRESS) {
      fail("connect", errno, "the PMIx server");
    }
    const int on = 1;
    for (const End& end : ends_) {
      setsockopt(end.socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
  }
  for (size_t side = 0; side < ends_.size(); ++side) {
    End& from = ends_[side];
    End& to = ends_[1 - side];
    if (!to.unsent.empty()) {
      loop.when_writable(to.socket.get(), [&to] { flush(to); });
    } else if (!from.hung_up) {
      loop.when_readable(from.socket.get(), [&from, &to] {
        from.hung_up = !read_some(from.socket.get(), to.unsent);
        flush(to);
      });
    }
  }
}

void Relay::flush(End& end) {
  const ssize_t count = send(end.socket.get(), end.unsent.data(), end.unsent.size(), MSG_NOSIGNAL);
  if (count >= 0) {
    end.unsent.erase(0, count);
  } else if (errno != EAGAIN) {
    end.unsent.clear();
  }
}

// An end is read only when the other has been sent everything, so a hang-up comes last.
bool Relay::finished() const { return ends_[0].hung_up || ends_[1].hung_up; }

}  // namespace minimpi
