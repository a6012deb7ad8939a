#include "launcher/stacks/python.hpp"

#include <algorithm>
#include <set>

#include "launcher/stacks/python_layout.hpp"
#include "launcher/stacks/python_lines.hpp"
#include "launcher/stacks/thread_ids.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostPythonThreads = 256;
constexpr size_t kMostPythonFrames = 256;
constexpr uint64_t kLongestPythonName = 4096;
constexpr int kPythonReadAttempts = 4;

// Python holds each byte of a path that it could not decode as a surrogate, which UTF-8 cannot
// hold.
void append_code_point(std::string& text, uint32_t point) {
  if ((point >= 0xd800 && point < 0xe000) || point > 0x10ffff) point = 0xfffd;
  const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  constexpr std::array<uint32_t, 4> kLeads{0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(kLeads[more] | point >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3f));
}

class PythonReader {
 public:
  PythonReader(ProcessMemory& memory, const PythonRuntime& python)
      : memory_(memory), python_(python), at_(python.layout) {}

  // Each thread's id and the address of its state, in each interpreter; the oldest first.
  std::vector<std::pair<uint64_t, uint64_t>> threads() {
    std::vector<std::pair<uint64_t, uint64_t>> found;
    for (const uint64_t interpreter :
         list(word(python_.state, Field::first_interpreter), Field::next_interpreter)) {
      for (const uint64_t state :
           list(word(interpreter, Field::first_thread), Field::next_thread)) {
        found.emplace_back(word(state, Field::thread_id), state);
      }
    }
    return found;
  }

  std::vector<Frame> stack_of(uint64_t thread) {
    for (int attempt = 0; attempt < kPythonReadAttempts; ++attempt) {
      const std::optional<Walk> calls = steady_calls(thread);
      if (auto frames = calls ? name_all(*calls) : std::nullopt) return std::move(*frames);
    }
    return {};
  }

 private:
  using Field = PythonLayout::Field;

  struct Call {
    uint64_t frame;
    uint64_t code_object;
    int64_t offset;  // in bytes, into the bytecode
  };
  using Walk = std::vector<Call>;

  // How many outer frames two walks share. The innermost of those may have moved to another line.
  static size_t shared_depth(const Walk& one, const Walk& other) {
    size_t depth = 0;
    for (auto a = one.rbegin(), b = other.rbegin(); a != one.rend() && b != other.rend();
         ++a, ++b) {
      if (a->frame != b->frame || a->code_object != b->code_object) break;
      ++depth;
      if (a->offset != b->offset) break;
    }
    return depth;
  }

  // A running thread can call and return many times during one walk, which then joins frames that
  // never called each other. So only the outer frames that stay the same over several walks count.
  std::optional<Walk> steady_calls(uint64_t thread) {
    constexpr size_t kWalksIfStill = 4;
    constexpr size_t kMostWalks = 16;
    std::vector<Walk> walks;
    bool still = true;
    for (size_t count = 0; count < (still ? kWalksIfStill : kMostWalks); ++count) {
      std::optional<Walk> next = walk(thread);
      still = still && next &&
              (count == 0 ||
               (next->size() == walks[0].size() && shared_depth(*next, walks[0]) == next->size()));
      if (next) walks.push_back(std::move(*next));
    }
    if (walks.size() < kWalksIfStill) return std::nullopt;
    // A walk can end at a false root: a generator that has just yielded, or a list of freed frames.
    // The root that has the most frames above it, over all the walks, is taken for the true one.
    const Walk& best = *std::ranges::max_element(walks, {}, [&](const Walk& one) {
      size_t frames = 0;
      for (const Walk& other : walks) frames += shared_depth(one, other) > 0 ? other.size() : 0;
      return frames;
    });
    size_t depth = best.size();
    for (const Walk& other : walks) {
      if (const size_t shared = shared_depth(best, other)) depth = std::min(depth, shared);
    }
    return Walk(best.end() - depth, best.end());
  }

  uint64_t word(uint64_t object, Field field) { return memory_.number_at(object + at_[field]); }

  // Its oldest members, oldest first. CPython's lists begin with the newest.
  std::vector<uint64_t> list(uint64_t first, Field next) {
    constexpr size_t kLongestList = 1 << 14;
    std::vector<uint64_t> members;
    std::set<uint64_t> seen;
    for (uint64_t member = first; member != 0 && seen.size() < kLongestList;
         member = word(member, next)) {
      if (!seen.insert(member).second) break;
      members.push_back(member);
    }
    std::reverse(members.begin(), members.end());
    members.resize(std::min(members.size(), kMostPythonThreads));
    return members;
  }

  std::optional<Walk> walk(uint64_t thread) {
    // From 3.12 on, owners from this one up mark the frames by which C enters the interpreter.
    constexpr uint8_t kFirstShimOwner = 3;
    constexpr uint64_t kTagBits = 3;  // of a reference, in 3.14
    const uint64_t size = std::max({at_[Field::caller], at_[Field::code], at_[Field::instruction],
                                    at_[Field::owner], at_[Field::copy_index]}) +
                          8;
    uint64_t frame = word(thread, Field::top_frame);
    if (at_.minor == 11 || at_.minor == 12) frame = word(frame, Field::cframe_top);
    Walk calls;
    for (size_t steps = 0; frame != 0 && calls.size() < kMostPythonFrames; ++steps) {
      const auto bytes = memory_.bytes_at(frame, size);
      if (!bytes || steps > 4 * kMostPythonFrames) return std::nullopt;
      if (at_.minor < 12 || number_in<uint8_t>(*bytes, at_[Field::owner]) < kFirstShimOwner) {
        if (std::ranges::count(calls, frame, &Call::frame) > 0) return std::nullopt;
        const uint64_t code_object = number_in(*bytes, at_[Field::code]) & ~kTagBits;
        calls.push_back({frame, code_object, offset_in(*bytes, code_object)});
      }
      frame = number_in(*bytes, at_[Field::caller]);
    }
    return calls;
  }

  int64_t offset_in(std::string_view frame, uint64_t code_object) {
    if (at_.minor < 11) {
      return int64_t{number_in<int32_t>(frame, at_[Field::instruction])} * (at_.minor == 9 ? 1 : 2);
    }
    uint64_t start = code_object + at_[Field::bytecode];
    if (at_.free_threaded && at_.minor >= 14) {
      // The array's pointers follow its length.
      const uint64_t index = number_in<uint32_t>(frame, at_[Field::copy_index]);
      start = memory_.number_at(word(code_object, Field::copies) + 8 * (index + 1));
    }
    return static_cast<int64_t>(number_in(frame, at_[Field::instruction]) - start);
  }

  std::optional<std::vector<Frame>> name_all(const Walk& calls) {
    std::vector<Frame> frames;
    for (const Call& call : calls) {
      if (word(call.code_object, Field::type) != python_.code_type) return std::nullopt;
      auto function = text_at(word(call.code_object, Field::name));
      auto path = text_at(word(call.code_object, Field::file));
      const auto table = bytes_object_at(word(call.code_object, Field::line_table));
      if (!function || !path || !table) return std::nullopt;
      const auto first = memory_.number_at<int32_t>(call.code_object + at_[Field::first_line]);
      // From 3.13 on, a class that is called often runs its __init__ above a shim of this name.
      if (first == 0 && *path == "__init__") continue;
      const auto line = python_line(at_.minor, *table, first, call.offset);
      if (!line) return std::nullopt;
      frames.push_back({.function = std::move(*function), .file = std::move(*path), .line = *line});
    }
    return frames;
  }

  // In bytes and in str, the header is followed by the length, the hash, and a third field: the
  // contents, or the flags.
  [[nodiscard]] uint64_t length_field(uint64_t object) const {
    return object + at_[Field::type] + 8;
  }
  [[nodiscard]] uint64_t third_field(uint64_t object) const { return length_field(object) + 16; }

  std::optional<std::string> bytes_object_at(uint64_t object) {
    return memory_.bytes_at(third_field(object), memory_.number_at(length_field(object)));
  }

  std::optional<std::string> text_at(uint64_t object) {
    const uint64_t length = std::min(memory_.number_at(length_field(object)), kLongestPythonName);
    const int interned_bits = at_.free_threaded && at_.minor >= 14 ? 8 : 2;
    const uint32_t flags = memory_.number_at<uint32_t>(third_field(object)) >> interned_bits;
    const uint32_t width = flags & 7;
    const bool compact = (flags & 8) != 0;
    const bool ascii = (flags & 16) != 0;
    if (width != 1 && width != 2 && width != 4) return std::nullopt;

    // Other strings have more fields, and then their characters or a pointer to those.
    uint64_t start = object + at_[Field::ascii_start];
    if (!compact || !ascii) start += at_.minor < 12 ? 24 : 16;
    const auto units = memory_.bytes_at(compact ? start : memory_.number_at(start), length * width);
    if (!units) return std::nullopt;
    std::string text;
    for (size_t offset = 0; offset < units->size(); offset += width) {
      append_code_point(text, width == 1   ? number_in<uint8_t>(*units, offset)
                              : width == 2 ? number_in<uint16_t>(*units, offset)
                                           : number_in<uint32_t>(*units, offset));
    }
    return text;
  }

  ProcessMemory& memory_;
  const PythonRuntime& python_;
  const PythonLayout& at_;
};

}  // namespace

std::map<pid_t, std::vector<Frame>> python_stacks(pid_t pid) {
  ProcessMemory memory(pid);
  const std::optional<PythonRuntime> python = find_python(pid, memory);
  if (!python) return {};
  PythonReader reader(memory, *python);
  const ThreadIds our_id(pid, python->layout.minor < 11 ? ThreadId::pthread : ThreadId::kernel);
  std::map<pid_t, std::vector<Frame>> stacks;
  // Oldest first, so that the main thread is read before any limit is reached.
  for (const auto& [id, state] : reader.threads()) {
    const pid_t thread = our_id(id);
    if (thread == 0 || (stacks.size() == kMostPythonThreads && !stacks.contains(thread))) continue;
    std::vector<Frame> frames = reader.stack_of(state);
    if (frames.empty()) continue;
    // A thread that is in two interpreters is taken to have entered the newer from the older.
    std::vector<Frame>& stack = stacks[thread];
    stack.insert(stack.begin(), frames.begin(), frames.end());
    stack.resize(std::min(stack.size(), kMostPythonFrames));
  }
  return stacks;
}

}  // namespace minimpi
