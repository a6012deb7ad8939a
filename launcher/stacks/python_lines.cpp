#include "launcher/stacks/python_lines.hpp"

#include <utility>

namespace minimpi {
namespace {

// 3.9: pairs of bytes, each the distance to where another line starts, and the change of line.
int64_t line_from_starts(std::string_view table, int64_t line, int64_t offset) {
  for (; table.size() >= 2; table.remove_prefix(2)) {
    offset -= static_cast<uint8_t>(table[0]);
    if (offset < 0) break;
    line += static_cast<int8_t>(table[1]);
  }
  return line;
}

// 3.10: pairs of bytes, each the length of a range of bytecode, and the change of line.
std::optional<int64_t> line_from_ranges(std::string_view table, int64_t line, int64_t offset) {
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const bool has_line = static_cast<uint8_t>(table[1]) != 0x80;
    if (has_line) line += static_cast<int8_t>(table[1]);
    offset -= static_cast<uint8_t>(table[0]);
    if (offset < 0) return has_line ? line : 0;
  }
  return std::nullopt;
}

// Six bits a byte, lowest first, with 0x40 set if more follow. The number's lowest bit is its sign.
int64_t change_of_line(std::string_view bytes) {
  int64_t number = 0;
  int shift = 0;
  for (const char byte : bytes.substr(0, 6)) {
    number |= static_cast<int64_t>(byte & 0x3f) << shift;
    shift += 6;
    if ((byte & 0x40) == 0) break;
  }
  return (number & 1) != 0 ? -(number >> 1) : number >> 1;
}

// From 3.11: only an entry's first byte has its top bit set. Four bits of that byte give the
// entry's form, and three give how many two-byte units it covers, less one.
std::optional<int64_t> line_from_locations(std::string_view table, int64_t line, int64_t offset) {
  constexpr int kSameLine = 10;  // as are the forms below; the next two are one and two lines on
  constexpr int kNoColumns = 13;
  constexpr int kLong = 14;
  constexpr int kNoLine = 15;
  for (size_t index = 0; index < table.size(); ++index) {
    const auto first = static_cast<uint8_t>(table[index]);
    if (first < 0x80) continue;
    const int form = first >> 3 & 15;
    if (form == kNoColumns || form == kLong) line += change_of_line(table.substr(index + 1));
    if (form > kSameLine && form < kNoColumns) line += form - kSameLine;
    offset -= 2 * ((first & 7) + 1);
    if (offset < 0) return form == kNoLine ? 0 : line;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> python_line(int minor, std::string_view table, int first_line, int64_t offset) {
  // A frame that has not started points just before its first instruction.
  if (offset < 0) return offset >= -2 && first_line >= 0 ? std::optional(first_line) : std::nullopt;
  const std::optional<int64_t> line = minor == 9 ? line_from_starts(table, first_line, offset)
                                      : minor == 10
                                          ? line_from_ranges(table, first_line, offset)
                                          : line_from_locations(table, first_line, offset);
  if (!line || *line < 0 || !std::in_range<int>(*line)) return std::nullopt;
  return static_cast<int>(*line);
}

}  // namespace minimpi
