#include "launcher/agent/system_call.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <climits>

#include "common/fd.hpp"
#include "common/text.hpp"
#include "launcher/agent/procfs.hpp"

namespace minimpi {
namespace {

constexpr auto kBlockingCalls = [] {
  using enum SystemCall::Awaits;
  // clang-format off
  return std::to_array<std::pair<long, SystemCall::Awaits>>({
      {SYS_wait4, child},         {SYS_waitid, child},
      {SYS_nanosleep, timer},     {SYS_clock_nanosleep, timer},
      {SYS_read, input},          {SYS_readv, input},           {SYS_pread64, input},
      {SYS_preadv, input},        {SYS_getdents64, input},
      {SYS_write, output},        {SYS_writev, output},         {SYS_pwrite64, output},
      {SYS_pwritev, output},      {SYS_fsync, output},          {SYS_fdatasync, output},
      {SYS_ftruncate, output},
      {SYS_flock, lock},          {SYS_fcntl, lock},
      {SYS_execve, first_path},   {SYS_chdir, first_path},      {SYS_statfs, first_path},
      {SYS_openat, second_path},  {SYS_newfstatat, second_path}, {SYS_statx, second_path},
      {SYS_faccessat, second_path}, {SYS_mkdirat, second_path}, {SYS_readlinkat, second_path},
      {SYS_unlinkat, second_path},
      {SYS_recvfrom, socket},     {SYS_recvmsg, socket},        {SYS_sendto, socket},
      {SYS_sendmsg, socket},      {SYS_connect, socket},        {SYS_accept, socket},
      {SYS_accept4, socket},
      {SYS_futex, futex},         {SYS_ppoll, ppoll},           {SYS_pselect6, select},
      {SYS_epoll_pwait, epoll},
#ifdef SYS_open  // which newer architectures do without
      {SYS_open, first_path},     {SYS_stat, first_path},       {SYS_access, first_path},
      {SYS_mkdir, first_path},    {SYS_unlink, first_path},     {SYS_rename, first_path},
      {SYS_poll, poll},           {SYS_select, select},         {SYS_epoll_wait, epoll},
#endif
  });
  // clang-format on
}();

std::string path_at(const SystemCall& call, uint64_t address) {
  std::string path = call.memory_at(address, PATH_MAX);
  path.resize(std::min(path.find('\0'), path.size()));
  return path.empty() || path.starts_with('/') ? path : proc_link(call.pid, "cwd") + "/" + path;
}

bool is_terminal(std::string_view file) {
  return file.starts_with("/dev/tty") || file.starts_with("/dev/pts/");
}

}  // namespace

std::optional<SystemCall> SystemCall::of(pid_t pid, pid_t thread) {
  // 0 0x3 0x7ffd31c0 0x400 ...
  const std::string line = proc_file(pid, fmt::format("task/{}/syscall", thread));
  const auto words = split(line);
  if (words.size() < 7) return std::nullopt;
  const auto* row = std::ranges::find(kBlockingCalls, parse_number<long>(words[0]).value_or(-1),
                                      &std::pair<long, Awaits>::first);
  if (row == kBlockingCalls.end()) return std::nullopt;
  SystemCall call{pid, row->second};
  for (size_t index = 0; index < call.arguments.size(); ++index) {
    call.arguments.at(index) = parse_number<uint64_t>(words[index + 1].substr(2), 16).value_or(0);
  }
  return call;
}

std::string SystemCall::file(uint64_t descriptor) const {
  return proc_link(pid, fmt::format("fd/{}", static_cast<int>(descriptor)));
}

std::string SystemCall::memory_at(uint64_t address, size_t size) const {
  const Fd memory(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(size, '\0');
  bytes.resize(
      std::max<ssize_t>(pread(memory.get(), bytes.data(), size, static_cast<off_t>(address)), 0));
  return bytes;
}

Blockage SystemCall::blockage(bool is_uninterruptible) const {
  const std::string first = file(arguments[0]);
  switch (awaits) {
    case Awaits::child: return {BlockedOn::child};
    case Awaits::timer: return {.kind = BlockedOn::timer, .is_timed = true};
    case Awaits::first_path: return {BlockedOn::file, path_at(*this, arguments[0])};
    case Awaits::second_path: return {BlockedOn::file, path_at(*this, arguments[1])};
    case Awaits::lock: return {BlockedOn::lock, first};
    case Awaits::output:
      return is_uninterruptible ? Blockage{BlockedOn::file, first} : Blockage{BlockedOn::output};
    case Awaits::input: break;
    default: return {};
  }
  if (is_terminal(first)) return {BlockedOn::terminal};
  if (first.starts_with("pipe:")) return {BlockedOn::pipe};
  return first.starts_with('/') ? Blockage{BlockedOn::file, first} : Blockage{};
}

}  // namespace minimpi
