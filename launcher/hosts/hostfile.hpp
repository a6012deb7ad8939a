// Whole lists of hosts. Each function throws UsageError, saying where and what would be accepted.
#pragma once

#include <vector>

#include "launcher/hosts/host.hpp"

namespace minimpi {

inline constexpr size_t kLargestHostfile = 16 << 20;

std::vector<HostEntry> read_hostfile(const std::string& path);
// `source` names the text in errors.
std::vector<HostEntry> parse_hosts(std::string_view text, std::string_view source);

}  // namespace minimpi
