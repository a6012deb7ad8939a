#include "diagnosis/rules/describe_stacks.hpp"

#include <fmt/format.h>

#include "common/text.hpp"

namespace minimpi {
namespace {

constexpr size_t kFramesShown = 8;

// Python's line says more than its function, which is often "<module>".
std::string describe_briefly(const Frame& frame) {
  if (!frame.module.empty()) return describe_frame(frame);
  return fmt::format("{}:{}", base_name(frame.file), frame.line);
}

// Of `inner`, which the user's frame has called. With no line to show, it is the function by which
// the user knows that library.
std::string librarys_line(std::span<const Frame> inner) {
  const Frame* shown = nullptr;
  for (const Frame& frame : inner) {
    if (frame.package.empty()) continue;
    if (!frame.file.empty()) {
      return fmt::format(", in {}'s {}", frame.package, describe_briefly(frame));
    }
    if (!frame.function.empty() && !contains(frame.module, "-packages/")) shown = &frame;
  }
  return shown != nullptr ? fmt::format(", in {}'s {}", shown->package, shown->function) : "";
}

// What it was doing, and where the program asked for it.
std::vector<bool> frames_to_show(std::span<const Frame> frames) {
  std::vector<bool> shown(frames.size(), frames.size() <= kFramesShown);
  if (frames.size() <= kFramesShown) return shown;
  size_t room = kFramesShown - 1;
  const auto show = [&](size_t index) {
    room -= shown[index] ? 0 : 1;
    shown[index] = true;
  };
  for (size_t index = 0; index < frames.size() && room > kFramesShown / 2 - 1; ++index) {
    if (frames[index].is_users) show(index);
  }
  if (room == kFramesShown - 1) {
    show(frames.size() - 1);
    show(frames.size() - 2);
  }
  for (size_t index = 0; index < frames.size() && room > 0; ++index) show(index);
  return shown;
}

}  // namespace

const Stack* present_stack(const RankRecord& rank) {
  const bool stale = rank.stack_age > std::max(kStaleAfter, rank.still_for) &&
                     !rank.state.ended() && !rank.state.stopped();
  return rank.stack && !stale ? &*rank.stack : nullptr;
}

const Stack* latest_stack(const RankRecord& rank) {
  const Stack* stack = present_stack(rank);
  return (stack == nullptr || stack->failure) && rank.kept_stack ? &*rank.kept_stack : stack;
}

std::string describe_frame(const Frame& frame) {
  const std::string function =
      frame.function.empty() ? fmt::format("{:#x}", frame.offset) : frame.function;
  return frame.file.empty()
             ? fmt::format("{} in {}", function, base_name(frame.module))
             : fmt::format("{} at {}:{}", function, base_name(frame.file), frame.line);
}

std::string users_line(std::span<const Frame> frames) {
  const auto users = std::ranges::find_if(frames, &Frame::is_users);
  if (users == frames.end()) return {};
  return describe_briefly(*users) + librarys_line({frames.begin(), users});
}

std::string users_line(const RankRecord& rank) {
  if (const Stack* stack = latest_stack(rank)) {
    const auto frames = std::span(stack->frames);
    std::string line =
        users_line(frames.subspan(std::min<size_t>(stack->frames_in_call, frames.size())));
    if (!line.empty()) return line;
  }
  const std::optional<CallSite> site = rank.state.call_site();
  return site && site->line > 0 ? fmt::format("{}:{}", site->script, site->line) : "";
}

std::string called_from(const Frame& site) {
  const bool is_telling = site.is_users || !site.package.empty();
  return is_telling && !site.function.empty() ? ", called from " + describe_frame(site) : "";
}

std::string describe_stack(const Stack& stack, size_t innermost) {
  if (stack.failure) {
    return "no stack could be taken, so the above is from /proc: " + stack.failure->text();
  }
  std::string text = "stack:";
  const auto frames = std::span(stack.frames).subspan(std::min(innermost, stack.frames.size()));
  const std::vector<bool> shown = frames_to_show(frames);
  for (size_t index = 0; index < frames.size(); ++index) {
    if (shown[index]) text += "\n  " + describe_frame(frames[index]);
    if (!shown[index] && index > 0 && shown[index - 1]) text += "\n  ...";
  }
  return text;
}

std::string describe_kept_stack(const Snapshot& job, const RankRecord& rank) {
  const std::optional<Stack>& stack = rank.kept_stack;
  if (!stack) return {};
  return fmt::format("\n{:.0f} s before, its {}{}", job.elapsed - rank.kept_at,
                     describe_stack(*stack, std::max(stack->frames_in_call - 1, 0)),
                     describe_other_threads(rank, *stack));
}

std::string describe_other_threads(const RankRecord& rank, const Stack& stack) {
  const std::optional<WaitRecord>& wait = rank.state.wait;
  std::string text;
  for (const ThreadStack& other : stack.other_threads) {
    std::string line = users_line(other.frames);
    if (line.empty() && wait && std::ranges::count(other.threads, wait->free_thread) > 0) {
      const auto known = std::ranges::find_if(
          other.frames, [](const Frame& frame) { return !frame.package.empty(); });
      if (known != other.frames.end()) line = describe_frame(*known);
    }
    if (line.empty()) continue;
    const std::string blockage = describe_blockage(other.blockage);
    text += fmt::format("\n{}: {}{}in {}",
                        other.threads.size() == 1
                            ? "another thread"
                            : fmt::format("{} other threads", other.threads.size()),
                        blockage, blockage.empty() ? "" : ", ", line);
  }
  return text;
}

std::string describe_blockage(const Blockage& blockage) {
  const std::string object = printable(blockage.object);
  const std::string holder =
      fmt::format("{} (pid {})", printable(blockage.holder_name), blockage.holder);
  switch (blockage.kind) {
    case BlockedOn::input: return "waiting for standard input";
    case BlockedOn::terminal: return "waiting for a terminal";
    case BlockedOn::output: return "waiting for its output to be read";
    case BlockedOn::timer: return "in a timed sleep";
    case BlockedOn::pipe: return "blocked on a pipe";
    case BlockedOn::fifo: return "waiting for the other end of the FIFO " + object;
    case BlockedOn::file:
      return fmt::format(
          "blocked on {}{}", object.empty() ? "a file" : object,
          blockage.mount.empty() ? "" : ", on the mount " + printable(blockage.mount));
    case BlockedOn::lock:
      return "waiting for a lock on " + object +
             (blockage.holder != 0 ? ", which " + holder + " holds" : "");
    case BlockedOn::child:
      return "waiting for its child" + (blockage.holder != 0 ? " " + holder : "");
    case BlockedOn::socket: return "blocked on a socket" + (object.empty() ? "" : " " + object);
    case BlockedOn::unanswered_call: return "calling " + object + ", which does not answer";
    case BlockedOn::mutex:
      return fmt::format("waiting for a mutex that thread {} holds", blockage.holder);
    case BlockedOn::thread: return "waiting for another thread";
    default: return {};
  }
}

}  // namespace minimpi
