#include "runtime/startup/crash.hpp"

#include <csignal>

namespace minimpi {
namespace {

BoardSlot* board_slot = nullptr;
pid_t owner = 0;
// Of its own, because the crash may be a stack overflow.
std::array<std::byte, 128 << 10> handler_stack;

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  if (getpid() == owner) {
    const bool from_fault = info->si_code > 0;
    board_slot->crash_address = from_fault ? reinterpret_cast<uint64_t>(info->si_addr) : 0;
    board_slot->crash_signal = signal;
  }
  raise(signal);  // the default action is back, and takes effect when we return
}

}  // namespace

void record_crashes_in(BoardSlot& slot) {
  board_slot = &slot;
  owner = getpid();
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = on_crash;
    action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace minimpi
