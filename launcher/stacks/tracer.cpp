#include "launcher/stacks/tracer.hpp"

#include <sys/ptrace.h>

#include <csignal>

#include "launcher/stacks/symbols.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostFrames = 48;
// Runtimes with a garbage collector fault as a matter of course.
constexpr int kMostCrashes = 8;

// Patient, because permission may be on its way, or an earlier tracer on its way out.
std::optional<Failure> seize(pid_t pid, long options) {
  for (int attempt = 0; ptrace(PTRACE_SEIZE, pid, nullptr, options) != 0; ++attempt) {
    if (errno != EPERM || attempt == 20) return Failure{"ptrace", errno};
    usleep(10'000);
  }
  return std::nullopt;
}

int collect_frame(Dwfl_Frame* frame, void* data) {
  auto& addresses = *static_cast<std::vector<Dwarf_Addr>*>(data);
  Dwarf_Addr address = 0;
  bool exact = false;
  if (!dwfl_frame_pc(frame, &address, &exact)) return DWARF_CB_ABORT;
  addresses.push_back(exact ? address : address - 1);  // a return address is past its call
  return addresses.size() < kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

Stack unwind_stopped(pid_t thread) {
  const DwflSession session = begin_dwfl();
  dwfl_linux_proc_report(session.get(), thread);
  dwfl_report_end(session.get(), nullptr, nullptr);
  std::vector<Dwarf_Addr> addresses;
  if (dwfl_linux_proc_attach(session.get(), thread, true) == 0) {
    dwfl_getthread_frames(session.get(), thread, collect_frame, &addresses);
  }
  Stack stack;
  if (addresses.empty()) stack.failure = {"libdw", 0, dwfl_errmsg(-1)};
  for (const Dwarf_Addr address : addresses) {
    add_frame(stack, dwfl_addrmodule(session.get(), address), address);
  }
  return stack;
}

bool is_crash(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT;
}

// The signal that a stopped tracee was about to get, if that is why it stopped.
long pending_signal(int status) { return status >> 16 == 0 ? WSTOPSIG(status) : 0; }

}  // namespace

Stack take_stack(pid_t pid) {
  if (auto failure = seize(pid, 0)) return {.failure = failure};
  int status = 0;
  ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr);
  waitpid(pid, &status, __WALL);
  Stack stack = unwind_stopped(pid);
  ptrace(PTRACE_DETACH, pid, nullptr, pending_signal(status));
  return stack;
}

void trace_crashes(pid_t pid, const std::function<void(const Stack&)>& on_stack) {
  on_stack({.failure = seize(pid, PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE)});
  int status = 0;
  int crashes = 0;
  pid_t last_crashed = 0;
  for (pid_t thread = 0; (thread = waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) continue;
    const long signal = pending_signal(status);
    // A handler that raises the signal again would replace the fault's stack with its own.
    if (is_crash(static_cast<int>(signal)) && std::exchange(last_crashed, thread) != thread &&
        ++crashes <= kMostCrashes) {
      Stack stack = unwind_stopped(thread);
      stack.signal = static_cast<int>(signal);
      on_stack(stack);
    }
    const bool job_control = status >> 16 == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP;
    ptrace(job_control ? PTRACE_LISTEN : PTRACE_CONT, thread, nullptr, signal);
  }
}

}  // namespace minimpi
