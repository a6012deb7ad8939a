// Source lines from the tables of CPython's code objects, which have had three formats.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace minimpi {

// The line of the instruction that is `offset` bytes into the bytecode, in Python 3.`minor`.
// Zero if the compiler gave it no line; nothing if the table shows that there is no such
// instruction.
std::optional<int> python_line(int minor, std::string_view table, int first_line, int64_t offset);

}  // namespace minimpi
