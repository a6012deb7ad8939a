#include "launcher/stacks/thread_ids.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>

#include <filesystem>

#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

// A pthread_t is the address of glibc's record of the thread. The head of the thread's list of
// robust mutexes is within this many bytes of the record's start, and the kernel knows its address.
constexpr uint64_t kRobustListReach = 1024;

uint64_t robust_list_of(pid_t thread) {
  uintptr_t head = 0;
  size_t size = 0;
  return syscall(SYS_get_robust_list, thread, &head, &size) == 0 ? head : 0;
}

std::filesystem::path pid_namespace_of(pid_t pid) {
  std::error_code gone;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/ns/pid", pid), gone);
}

}  // namespace

InnerIds::InnerIds(pid_t pid) : differ_(pid_namespace_of(pid) != pid_namespace_of(getpid())) {}

// NSpid lists a thread's id in each PID namespace, and last in its own. Old kernels lack it.
pid_t InnerIds::operator()(pid_t thread) const {
  if (!differ_) return thread;
  const std::string status = read_file(fmt::format("/proc/{}/status", thread)).value_or("");
  const size_t line = status.find("\nNSpid:");
  if (line == std::string::npos) return thread;
  const auto ids = split(split_once(std::string_view(status).substr(line + 1), '\n').first);
  return parse_number<pid_t>(ids.back()).value_or(thread);
}

ThreadIds::ThreadIds(pid_t pid, ThreadId kind)
    : reach_(kind == ThreadId::pthread ? kRobustListReach : 1) {
  const InnerIds inner(pid);
  for (const std::string& name : names_in(fmt::format("/proc/{}/task", pid))) {
    const pid_t thread = parse_number<pid_t>(name).value_or(0);
    const uint64_t key = kind == ThreadId::pthread ? robust_list_of(thread) : inner(thread);
    if (key != 0) threads_[key] = thread;
  }
}

pid_t ThreadIds::operator()(uint64_t id) const {
  const auto next = threads_.lower_bound(id);
  return next != threads_.end() && next->first - id < reach_ ? next->second : 0;
}

}  // namespace minimpi
