// One message of PMI-1, the protocol between MPICH's relatives and their launchers: a line of
// key=value words, in any order.
#pragma once

#include <string_view>

#include "common/text.hpp"

namespace minimpi {

// Slurm reads no more than this as one command, and MPICH writes no more.
inline constexpr size_t kLongestPmiLine = 1024;
// Leaves room in a line for the rest of a put.
inline constexpr size_t kLongestPmiValue = 768;

// Empty if the line has no such key.
inline std::string_view pmi_field(std::string_view line, std::string_view key) {
  for (const std::string_view word : split(line, " \n")) {
    const auto [name, value] = split_once(word, '=');
    if (name != key) continue;
    // MVAPICH leaves the spaces of an abort's message as they are.
    return key == "message" && !value.empty() ? trim(line.substr(value.data() - line.data()))
                                              : value;
  }
  return {};
}

}  // namespace minimpi
