#include "launcher/probes/sshd_probe.hpp"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "common/codec.hpp"
#include "common/fd.hpp"

namespace minimpi {
namespace {

constexpr Seconds kTimeToAnswer = 2;

int call(Fd& connection, const std::string& literal, uint16_t port, Seconds limit) {
  SocketAddress address(literal, port);
  connection = Fd(socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!connection ||
      (connect(connection.get(), address.data(), address.size()) != 0 && errno != EINPROGRESS)) {
    return errno;
  }
  if (!wait_for(connection.get(), POLLOUT, limit)) return ETIMEDOUT;
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(connection.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

// SSH_MSG_IGNORE, as a binary packet of `size` bytes in all (RFC 4253, sections 6 and 11.2).
std::string ignorable_packet(uint32_t size) {
  constexpr char kPadding = 4;
  constexpr char kIgnore = 2;
  std::string packet =
      encode(htonl(size - 4)) + kPadding + kIgnore + encode(htonl(size - 10 - kPadding));
  packet.resize(size);
  return packet;
}

// 0 once the far kernel has all of it, or the errno.
int deliver(const Fd& connection, std::string_view bytes) {
  if (send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) return errno;
  for (AwakeClock clock; clock.read() < kTimeToAnswer;) {
    int unacknowledged = 0;
    ioctl(connection.get(), SIOCOUTQ, &unacknowledged);
    if (unacknowledged == 0) return 0;
    if (wait_for(connection.get(), POLLRDHUP, 0.01)) return ECONNRESET;
  }
  return ETIMEDOUT;
}

SshdProbe climb(const std::string& address, uint16_t port) {
  Fd connection;
  SshdProbe sshd_probe{call(connection, address, port, kTimeToAnswer)};
  if (sshd_probe.error == 0) {
    sshd_probe.error = deliver(connection, "SSH-2.0-minimpi_path_test\r\n");
  }
  for (const uint32_t size : kProbeSizes) {
    if (sshd_probe.error != 0) break;
    sshd_probe.error = deliver(connection, ignorable_packet(size));
    if (sshd_probe.error == 0) sshd_probe.acknowledged = size;
    if (sshd_probe.error == ETIMEDOUT) sshd_probe.lost = size;
  }
  return sshd_probe;
}

}  // namespace

int try_port(const std::string& address, uint16_t port, Seconds limit) {
  Fd connection;
  return call(connection, address, port, limit);
}

SshdProbe measure_path_to_sshd(const std::string& address, uint16_t port) {
  const SshdProbe first = climb(address, port);
  if (first.lost == 0) return first;
  // A limit on size fails at the same place twice. Bad luck, or a dying host, does not.
  SshdProbe second = climb(address, port);
  if (second.lost != first.lost) second.lost = 0;
  return second;
}

}  // namespace minimpi
