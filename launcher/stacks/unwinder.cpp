#include "launcher/stacks/unwinder.hpp"

#include <elfutils/version.h>
#include <sys/uio.h>
#include <cstring>

#include "common/codec.hpp"
#include "common/protocol.hpp"
#include "launcher/stacks/registers.hpp"

namespace minimpi {
namespace {

#if _ELFUTILS_PREREQ(0, 188)
// A function that calls MPI in a loop keeps its counter in a saved register or in its frame.
uint64_t fingerprint(pid_t thread, Dwfl_Frame* frame, Dwarf_Addr address) {
  std::string state(256, '\0');
  Dwarf_Word value = 0;
  if (dwfl_frame_reg(frame, kRegisters->stack_pointer, &value) == 0) {
    const iovec ours{state.data(), state.size()};
    const iovec theirs{reinterpret_cast<void*>(value), state.size()};
    process_vm_readv(thread, &ours, 1, &theirs, 1, 0);
  }
  for (const unsigned number : kRegisters->callee_saved) {
    if (dwfl_frame_reg(frame, number, &value) == 0) state += encode(value);
  }
  return std::hash<std::string>()(state + encode(address));
}
#else
// With no way to read a frame's registers, no two looks are known to be at the same call.
uint64_t fingerprint(pid_t /*thread*/, Dwfl_Frame* /*frame*/, Dwarf_Addr /*address*/) {
  return random_number();
}
#endif

}  // namespace

Unwinder::Unwinder(pid_t thread) : thread_(thread), root_(thread) {
  report_process(session_.get(), thread, root_);
}

void Unwinder::unwind() {
  if (kRegisters && dwfl_linux_proc_attach(session_.get(), thread_, true) == 0) {
    dwfl_getthread_frames(session_.get(), thread_, collect, this);
  }
}

void Unwinder::unwind(const SleeperState& sleeper) {
  static constexpr Dwfl_Thread_Callbacks kFromCopy{
      .next_thread = [](Dwfl* /*session*/, void* self, void** thread) -> pid_t {
        return std::exchange(*thread, self) == nullptr ? static_cast<Unwinder*>(self)->thread_ : 0;
      },
      .memory_read =
          [](Dwfl* /*session*/, Dwarf_Addr address, Dwarf_Word* word, void* self) {
            const SleeperState& state = *static_cast<Unwinder*>(self)->sleeper_;
            const uint64_t offset = address - state.stack_pointer;
            if (offset > state.stack.size() || state.stack.size() - offset < sizeof *word) {
              return false;
            }
            std::memcpy(word, &state.stack[offset], sizeof *word);
            return true;
          },
      .set_initial_registers =
          [](Dwfl_Thread* thread, void* self) {
            const SleeperState& state = *static_cast<Unwinder*>(self)->sleeper_;
            for (const auto& [number, value] : state.registers) {
              dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &value);
            }
            dwfl_thread_state_register_pc(thread, state.program_counter);
            return dwfl_thread_state_registers(thread, static_cast<int>(kRegisters->stack_pointer),
                                               1, &state.stack_pointer);
          }};
  sleeper_ = &sleeper;
  if (dwfl_attach_state(session_.get(), nullptr, thread_, &kFromCopy, this)) {
    dwfl_getthread_frames(session_.get(), thread_, collect, this);
  }
}

int Unwinder::collect(Dwfl_Frame* frame, void* self) {
  auto& unwinder = *static_cast<Unwinder*>(self);
  Dwarf_Addr address = 0;
  bool exact = false;
  if (!dwfl_frame_pc(frame, &address, &exact)) return DWARF_CB_ABORT;
  unwinder.addresses_.push_back(exact ? address
                                      : address - 1);  // a return address is past its call
  unwinder.fingerprints_.push_back(fingerprint(unwinder.thread_, frame, address));
  return unwinder.addresses_.size() < Stack::kMostFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

Stack Unwinder::name(Detail detail) const {
  if (!kRegisters) return {.failure = Failure{"unwinding", 0, "this processor is not known"}};
  Stack stack;
  if (addresses_.empty()) stack.failure = {"libdw", 0, dwfl_errmsg(-1)};
  // The fingerprint is that of the frame that called MPI. Not every address becomes a frame.
  for (size_t index = 0; index < addresses_.size(); ++index) {
    const Dwarf_Addr address = addresses_[index];
    const bool follows_call = stack.frames_in_call == std::ssize(stack.frames);
    add_frame(stack, dwfl_addrmodule(session_.get(), address), address, detail, root_);
    if (follows_call && stack.frames_in_call > 0) stack.fingerprint = fingerprints_[index];
  }
  attribute_frames(stack.frames);
  return stack;
}

}  // namespace minimpi
