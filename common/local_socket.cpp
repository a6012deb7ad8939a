#include "common/local_socket.hpp"

#include <cstddef>
#include <cstring>

#include "common/failure.hpp"

namespace minimpi {
namespace {

constexpr size_t kNameOffset = offsetof(sockaddr_un, sun_path) + 1;

// One byte of the stream, with room for the descriptors that go with it.
struct RightsMessage {
  using Numbers = std::array<int, 2>;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Numbers))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

ucred peer_of(int socket) {
  ucred peer{0, static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace

LocalAddress::LocalAddress(std::string_view name)
    : size_(kNameOffset + name.copy(address_.sun_path + 1, sizeof address_.sun_path - 1)) {}

Fd make_local_socket(int type) {
  return Fd(checked(socket(AF_UNIX, type | SOCK_CLOEXEC, 0), "socket"));
}

std::string bind_to_any_name(const Fd& socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  checked(bind(socket.get(), generic, sizeof address.sun_family), "bind", "a local socket");
  socklen_t size = sizeof address;
  checked(getsockname(socket.get(), generic, &size), "getsockname");
  return {address.sun_path + 1, size - kNameOffset};
}

pid_t peer_process(int socket) { return peer_of(socket).pid; }

uid_t peer_user(int socket) { return peer_of(socket).uid; }

FdPair make_socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool send_descriptors(int socket, std::span<const Fd> descriptors) {
  RightsMessage::Numbers numbers{};
  for (size_t i = 0; i < descriptors.size(); ++i) numbers.at(i) = descriptors[i].get();
  RightsMessage rights;
  cmsghdr* control = CMSG_FIRSTHDR(&rights.header);
  control->cmsg_len = CMSG_LEN(descriptors.size() * sizeof(int));
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(control), numbers.data(), sizeof numbers);
  return sendmsg(socket, &rights.header, MSG_NOSIGNAL) == 1;
}

std::vector<Fd> receive_descriptors(int socket) {
  RightsMessage rights;
  if (recvmsg(socket, &rights.header, MSG_CMSG_CLOEXEC) != 1) return {};
  if ((rights.header.msg_flags & MSG_CTRUNC) != 0) fail("recvmsg", EMFILE, "descriptors");
  const cmsghdr* control = CMSG_FIRSTHDR(&rights.header);
  if (control == nullptr) return {};
  RightsMessage::Numbers numbers{};
  std::memcpy(numbers.data(), CMSG_DATA(control), sizeof numbers);
  return std::vector<Fd>(numbers.begin(),
                         numbers.begin() + (control->cmsg_len - CMSG_LEN(0)) / sizeof(int));
}

}  // namespace minimpi
