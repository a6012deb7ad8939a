// Finding CPython in a process, and where that release keeps what a stack is made of.
#pragma once

#include <array>

#include "launcher/stacks/process_memory.hpp"

namespace minimpi {

struct PythonLayout {
  enum Field {
    first_interpreter,  // in _PyRuntimeState
    next_interpreter,   // in PyInterpreterState
    first_thread,
    next_thread,  // in PyThreadState
    thread_id,    // the kernel's; before 3.11, a pthread_t
    top_frame,    // in 3.11 and 3.12, a _PyCFrame
    cframe_top,   // in that
    caller,       // in a frame
    code,
    instruction,  // a pointer; before 3.11, an int
    owner,
    copy_index,  // of the thread's own copy of the bytecode, in free-threaded 3.14
    copies,      // in PyCodeObject
    name,
    file,
    first_line,
    line_table,
    bytecode,
    type,         // the last word of any object's header
    ascii_start,  // sizeof(PyASCIIObject)
    field_count
  };

  int minor = 0;
  std::array<uint64_t, field_count> offsets{};
  bool free_threaded = false;

  uint64_t operator[](Field field) const { return offsets[field]; }
};

struct PythonRuntime {
  PythonLayout layout;
  uint64_t state = 0;      // the address of _PyRuntime
  uint64_t code_type = 0;  // and of PyCode_Type
};

// Nothing unless the process has a release that we know.
std::optional<PythonRuntime> find_python(pid_t pid, ProcessMemory& memory);

}  // namespace minimpi
