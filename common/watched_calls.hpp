// Calls that start-up relies on, and that file systems, tracers and accelerators like to replace.
#pragma once

namespace minimpi {

// clang-format off
inline constexpr const char* kWatchedCalls[] = {
    "socket", "connect", "bind", "accept4", "send", "sendmsg", "recv", "recvmsg", "read", "write",
    "open", "close", "mmap", "poll", "epoll_wait", "getifaddrs", "ibv_open_device", "ibv_reg_mr"};
// clang-format on

}  // namespace minimpi
