// What a thread of a rank is blocked on, in the terms of the user's program. For workers.
#pragma once

#include "launcher/agent/descriptors.hpp"
#include "launcher/agent/procfs.hpp"

namespace minimpi {

Blockage what_blocks(pid_t pid, pid_t thread, SocketTable& sockets);
// With flock or fcntl.
std::vector<std::string> files_locked_by(pid_t pid);

}  // namespace minimpi
