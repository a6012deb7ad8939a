#include "launcher/agent/rank_examination.hpp"

#include "launcher/agent/thread_blockage.hpp"
#include "launcher/stacks/python.hpp"
#include "launcher/stacks/tracer.hpp"

namespace minimpi {
namespace {

constexpr Seconds kTimeForThreads = 1.5;
constexpr size_t kMostPlaces = 8;
// Each is paused for a moment, and the job may be healthy.
constexpr int kMostRunningThreads = 4;

// Python's frames take the place of the interpreter's own, and of all that lies beyond those.
void splice_in(std::vector<Frame>& frames, const std::vector<Frame>& of_python) {
  if (of_python.empty()) return;
  frames.erase(std::ranges::find_if(frames, is_python_interpreter, &Frame::module), frames.end());
  frames.insert(frames.end(), of_python.begin(), of_python.end());
  attribute_frames(frames);
}

}  // namespace

void examine_rank(pid_t pid, Stack stack, const std::function<void(const Stack&)>& give) {
  const Seconds deadline = now() + kTimeForThreads;
  std::vector<ThreadState> threads = threads_of(pid);
  auto python = python_stacks(pid);
  SocketTable sockets;
  splice_in(stack.frames, python[pid]);
  if (!stack.frames.empty()) stack.failure.reset();
  stack.frames_in_call = std::min(stack.frames_in_call, static_cast<int>(stack.frames.size()));
  stack.blockage = what_blocks(pid, pid, sockets);
  stack.locked_files = files_locked_by(pid);
  give(stack);

  // Those that sleep are quicker to read, and likelier to be stuck.
  std::ranges::stable_sort(threads, {}, [](const ThreadState& each) { return each.state == "R"; });
  std::vector<ThreadStack>& places = stack.other_threads;
  int running = 0;
  for (const ThreadState& thread : threads) {
    if (thread.id == pid) continue;
    if (now() > deadline || (thread.state == "R" && ++running > kMostRunningThreads)) break;
    auto frames = take_stack(thread.id, Detail::functions, Interrupt::only_if_harmless).frames;
    splice_in(frames, python[thread.id]);
    if (frames.empty()) continue;
    auto same = std::ranges::find(places, frames, &ThreadStack::frames);
    if (same == places.end()) {
      same = places.insert(same, {{}, std::move(frames), what_blocks(pid, thread.id, sockets)});
    }
    same->threads.push_back(thread.id);
  }
  if (places.empty()) return;
  const auto is_users = [](const ThreadStack& place) { return has_users_frame(place.frames); };
  std::stable_partition(places.begin(), places.end(), is_users);
  places.resize(std::min(places.size(), kMostPlaces));
  const ProcessRoot root(pid);
  for (ThreadStack& place : places) {
    if (is_users(place)) place.frames = name_frames(place.frames, root).frames;
  }
  give(stack);
}

}  // namespace minimpi
