// Prints the Python stacks of a process, a frame a line: THREAD, FUNCTION, FILE and LINE, with
// tabs.
#include <fmt/format.h>

#include "common/text.hpp"
#include "launcher/stacks/python.hpp"

int main(int argc, char** argv) {
  const auto pid = minimpi::parse_number<pid_t>(argc == 2 ? argv[1] : "");
  if (!pid) {
    fmt::print(stderr, "usage: python_stacks PID\n");
    return 2;
  }
  for (const auto& [thread, frames] : minimpi::python_stacks(*pid)) {
    for (const minimpi::Frame& frame : frames) {
      fmt::print("{}\t{}\t{}\t{}\n", thread, frame.function, frame.file, frame.line);
    }
  }
}
