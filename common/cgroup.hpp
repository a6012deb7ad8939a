// A process's control groups, and the limit that they set on its processor time.
#pragma once

#include <filesystem>
#include <vector>

namespace minimpi {

// The directories of the groups that hold `process`, an id or "self", outermost first, under cgroup
// v1's `controller` and under v2. Some may not exist.
std::vector<std::filesystem::path> cgroups_of(const std::string& process,
                                              std::string_view controller,
                                              const std::filesystem::path& root = "/");

// In processors: the least of any ancestor's, under cgroup v1 or v2. Infinite if there is no limit.
double cpu_quota(const std::filesystem::path& root = "/");

}  // namespace minimpi
