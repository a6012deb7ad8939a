// Where a process's threads are, and what holds them there.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "common/failure.hpp"

namespace minimpi {

struct Frame {
  std::string module;  // empty for a frame of Python's
  uint64_t offset = 0;
  std::string function;
  std::string file;
  int line = 0;
  bool is_users = false;
  std::string package;  // "libpetsc" or "h5py", if it is a library's that the user would know
  MINIMPI_FIELDS(module, offset, function, file, line, is_users, package)

  bool operator==(const Frame&) const = default;
};

// Fills in `is_users` and `package`.
void attribute_frames(std::span<Frame> frames);
inline bool has_users_frame(std::span<const Frame> frames) {
  return std::ranges::any_of(frames, &Frame::is_users);
}
// By their names alone.
bool is_python_interpreter(std::string_view module);
bool is_librarys_header(std::string_view file);

// output: it is writing, and the reader is behind. unanswered_call: to a TCP port. input: the
// standard one. mutex: one whose owner is known. thread: any other wait for another thread.
MINIMPI_ENUM(BlockedOn, unknown, child, timer, socket, pipe, output, lock, file, terminal,
             name_server, unanswered_call, input, fifo, mutex, thread)

struct Blockage {
  BlockedOn kind = BlockedOn::unknown;
  std::string object;  // a path, or an address
  std::string mount;   // of that path, with its type
  // The child, or the process or thread that has the lock.
  int holder = 0;
  std::string holder_name;
  bool is_timed = false;  // it will end by itself, or what it waits for will
  MINIMPI_FIELDS(kind, object, mount, holder, holder_name, is_timed)

  [[nodiscard]] bool is_on_another_thread() const {
    return kind == BlockedOn::thread || kind == BlockedOn::mutex;
  }
};

// Threads that are in one place.
struct ThreadStack {
  std::vector<int> threads;
  std::vector<Frame> frames;
  Blockage blockage;
  MINIMPI_FIELDS(threads, frames, blockage)
};

struct Stack {
  std::vector<Frame> frames;     // of the main thread, innermost first
  std::string innermost_module;  // but for the C library
  std::string compiler;          // that built it
  int signal = 0;                // if --trace caught one here
  std::optional<Failure> failure;
  std::string call;  // the MPI function that the program had called, if any
  int frames_in_call = 0;
  uint64_t fingerprint = 0;  // of the caller's state: it tells one long call from many short ones
  Blockage blockage;
  std::vector<ThreadStack> other_threads;
  std::vector<std::string> locked_files;  // that the process holds a lock on
  MINIMPI_FIELDS(frames, innermost_module, compiler, signal, failure, call, frames_in_call,
                 fingerprint, blockage, other_threads, locked_files)

  static constexpr size_t kMostFrames = 256;

  // A stack that breaks off early may have lost the very frames that would show an MPI call.
  [[nodiscard]] bool shows_position() const {
    constexpr size_t kDeeperThanAnyCall = 48;
    return !call.empty() || frames.size() >= kDeeperThanAnyCall ||
           std::ranges::any_of(frames, [](const Frame& frame) {
             return frame.function == "main" || frame.function.starts_with("__libc_start_main");
           });
  }
  // The main thread is in a timed sleep, or waits for one of the user's threads that is.
  [[nodiscard]] bool sleeps_on_a_timer() const {
    const auto sleeps = [](const ThreadStack& other) {
      return other.blockage.is_timed && has_users_frame(other.frames);
    };
    return blockage.is_timed ||
           (blockage.is_on_another_thread() && std::ranges::any_of(other_threads, sleeps));
  }
};

}  // namespace minimpi
