// Unix sockets in the abstract namespace, which leave nothing in a file system.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <string>

#include <span>
#include <vector>
#include "common/fd.hpp"

namespace minimpi {

class LocalAddress {
 public:
  explicit LocalAddress(std::string_view name);
  [[nodiscard]] const sockaddr* data() const {
    return reinterpret_cast<const sockaddr*>(&address_);
  }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX};
  socklen_t size_;
};

Fd make_local_socket(int type);

// Binds to a free name of the kernel's choosing, and returns it.
std::string bind_to_any_name(const Fd& socket);

// The other end's process, as numbered in our PID namespace; 0 if it has no number there.
pid_t peer_process(int socket);

uid_t peer_user(int socket);

using FdPair = std::array<Fd, 2>;
FdPair make_socket_pair();

// One or two descriptors travel with one byte of the stream. None arrive if it has ended.
bool send_descriptors(int socket, std::span<const Fd> descriptors);
std::vector<Fd> receive_descriptors(int socket);

}  // namespace minimpi
