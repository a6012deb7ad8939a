// The system call that a thread is asleep in, as /proc shows it. For workers: reading a process's
// memory can hang.
#pragma once

#include <sys/types.h>

#include <array>

#include "diagnosis/model/stack.hpp"

namespace minimpi {

struct SystemCall {
  // What its arguments say of what it waits for. Those from `socket` on are of the kind that
  // blockage() leaves unknown.
  enum class Awaits {
    child,
    timer,
    input,
    output,
    lock,
    first_path,
    second_path,
    socket,
    futex,
    poll,
    ppoll,
    select,
    epoll
  };

  // Nothing if it runs, or is in a call that is not known. Yama hides this from all but the
  // process's ancestors.
  static std::optional<SystemCall> of(pid_t pid, pid_t thread);

  // By this call alone.
  [[nodiscard]] Blockage blockage(bool is_uninterruptible) const;
  // What a descriptor of the process's leads to.
  [[nodiscard]] std::string file(uint64_t descriptor) const;
  // Fewer bytes if there are no more.
  [[nodiscard]] std::string memory_at(uint64_t address, size_t size) const;

  pid_t pid;
  Awaits awaits;
  std::array<uint64_t, 6> arguments;
};

}  // namespace minimpi
