#include "launcher/stacks/python_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/text.hpp"
#include "launcher/stacks/elf_file.hpp"
#include "launcher/stacks/process_root.hpp"

namespace minimpi {
namespace {

// For 64-bit processors, in the order of PythonLayout::Field, by offsetof on CPython's headers.
// From 3.13 on, a number is the index of the word in _Py_DebugOffsets that holds the offset.
constexpr std::array<PythonLayout, 6> kPythonLayouts{{
    {9, {32, 0, 8, 8, 176, 24, 0, 24, 32, 104, 0, 0, 0, 112, 104, 40, 120, 0, 8, 48}},
    {10, {32, 0, 8, 8, 176, 24, 0, 24, 32, 96, 0, 0, 0, 112, 104, 40, 120, 0, 8, 48}},
    {11, {40, 0, 16, 8, 160, 56, 8, 48, 32, 56, 69, 0, 0, 120, 112, 72, 136, 184, 8, 48}},
    {12, {40, 0, 72, 8, 144, 56, 0, 8, 0, 56, 70, 0, 0, 120, 112, 68, 136, 192, 8, 40}},
    {13, {5, 8, 9, 21, 25, 23, 0, 29, 30, 31, 33, 0, 0, 36, 35, 39, 38, 43, 45, 70}},
    {14, {5, 8, 9, 24, 28, 26, 0, 32, 33, 34, 36, 38, 49, 41, 40, 44, 43, 48, 51, 80}},
}};

// The files that may hold an interpreter: the program, whatever its name, and those named so.
class PythonFiles {
 public:
  explicit PythonFiles(pid_t pid) {
    constexpr size_t kMostFiles = 16;
    const ProcessRoot root(pid);
    const std::string link = fmt::format("/proc/{}/exe", pid);
    std::error_code gone;
    const std::string program = std::filesystem::read_symlink(link, gone);
    const std::string maps = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
    bool seen_program = false;
    // A line has: start-end, permissions, offset, device, inode and path.
    for (const std::string_view line : split(maps, "\n")) {
      const auto words = split(line);
      if (words.size() < 6 || parse_number<uint64_t>(words[2], 16) != 0U) continue;
      const std::string path(line.substr(words[5].data() - line.data()));
      const uint64_t start = parse_number<uint64_t>(split_once(line, '-').first, 16).value_or(0);
      const std::string_view name = base_name(path);
      if (path == program) {
        // The link leads to it even if an upgrade has replaced it. Its symbols prevail.
        if (!seen_program) files_.emplace(files_.begin(), ElfFile(link), start);
        seen_program = true;
      } else if (name.starts_with("libpython") || name.starts_with("python")) {
        files_.emplace_back(ElfFile(root.reach_mapped(path)), start);
      }
      if (files_.size() == kMostFiles) break;
    }
  }

  // Zero if none of them defines it.
  [[nodiscard]] uint64_t address_of(std::string_view symbol) const {
    for (const auto& [file, start] : files_) {
      if (const auto address = file.address_of(symbol, start)) return *address;
    }
    return 0;
  }

 private:
  std::vector<std::pair<ElfFile, uint64_t>> files_;
};

// Zero for an alpha or a beta, whose layout may not be the release's.
int python_minor(const PythonFiles& files, ProcessMemory& memory) {
  if (const uint64_t address = files.address_of("Py_Version")) {
    constexpr uint64_t kReleaseCandidate = 0xc0;
    const uint64_t version = memory.number_at(address);
    return version >> 24 == 3 && (version & 0xff) >= kReleaseCandidate ? version >> 16 & 0xff : 0;
  }
  // Py_Version came with 3.11. The two releases before are known by a function that each added.
  if (files.address_of("PyFrame_GetLasti") != 0) return 0;  // later, with Py_Version hidden
  if (files.address_of("Py_NewRef") != 0) return 10;
  return files.address_of("PyThreadState_GetFrame") != 0 ? 9 : 0;
}

// _PyRuntime begins with _Py_DebugOffsets: a cookie, the version, whether the build is
// free-threaded, and then the offsets.
bool take_debug_offsets(PythonRuntime& python, ProcessMemory& memory) {
  constexpr uint64_t kLargestOffset = 1 << 20;
  auto& offsets = python.layout.offsets;
  const std::string words =
      memory.bytes_at(python.state, 8 * (std::ranges::max(offsets) + 1)).value_or("");
  for (uint64_t& offset : offsets) offset = offset == 0 ? 0 : number_in(words, 8 * offset);
  python.layout.free_threaded = number_in(words, 16) != 0;
  return words.starts_with("xdebugpy") && std::ranges::max(offsets) < kLargestOffset;
}

}  // namespace

std::optional<PythonRuntime> find_python(pid_t pid, ProcessMemory& memory) {
  const PythonFiles files(pid);
  const uint64_t state = files.address_of("_PyRuntime");
  if (state == 0) return std::nullopt;
  const auto* layout =
      std::ranges::find(kPythonLayouts, python_minor(files, memory), &PythonLayout::minor);
  if (layout == kPythonLayouts.end()) return std::nullopt;
  PythonRuntime python{*layout, state, files.address_of("PyCode_Type")};
  if (python.code_type == 0) return std::nullopt;
  if (layout->minor >= 13 && !take_debug_offsets(python, memory)) return std::nullopt;
  return python;
}

}  // namespace minimpi
