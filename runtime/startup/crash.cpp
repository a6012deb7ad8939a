#include "runtime/startup/crash.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <csignal>

namespace minimpi {
namespace {

BoardSlot* board_slot = nullptr;
pid_t recording_process = 0;
// Of its own, because the crash may be a stack overflow.
std::array<std::byte, 128 << 10> handler_stack;

struct Unwinding {
  CrashRecord& record;
  std::array<const link_map*, std::tuple_size_v<decltype(record.modules)>> modules{};
  bool past_handler = false;
};

// Only files and offsets are recorded here. The agent finds the names, in safety.
_Unwind_Reason_Code record_frame(_Unwind_Context* context, void* data) {
  auto& [record, modules, past_handler] = *static_cast<Unwinding*>(data);
  int interrupted = 0;
  uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (interrupted == 0) --address;  // a return address is past its call
  past_handler |= interrupted != 0;
  Dl_info ignored{};
  link_map* module = nullptr;
  if (!past_handler || dladdr1(reinterpret_cast<void*>(address), &ignored,
                               reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) {
    return _URC_NO_REASON;
  }
  size_t index = 0;
  while (index < modules.size() && modules[index] != nullptr && modules[index] != module) ++index;
  if (index == modules.size()) return _URC_END_OF_STACK;
  modules[index] = module;
  std::string_view(module->l_name)
      .copy(record.modules[index].data(), record.modules[index].size() - 1);
  record.frames[record.frame_count++] = {address - module->l_addr, index};
  return record.frame_count < record.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  static std::atomic_flag crashing;
  if (getpid() == recording_process && !crashing.test_and_set()) {
    const bool from_fault = info->si_code > 0;
    board_slot->crash.address = from_fault ? reinterpret_cast<uint64_t>(info->si_addr) : 0;
    board_slot->crash_signal = signal;
    // The loader's lock may be held by a thread that will never release it.
    alarm(2);
    Unwinding unwinding{board_slot->crash};
    _Unwind_Backtrace(record_frame, &unwinding);
  }
  raise(signal);  // the default action is back, and takes effect when we return
}

}  // namespace

void record_crashes_in(BoardSlot& slot) {
  board_slot = &slot;
  recording_process = getpid();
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
