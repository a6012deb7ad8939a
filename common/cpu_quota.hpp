// How much processor time the cgroup of this process may use.
#pragma once

#include <filesystem>

namespace minimpi {

// In processors: the least of any ancestor's, under cgroup v1 or v2. Infinite if there is no limit.
double cpu_quota(const std::filesystem::path& root = "/");

}  // namespace minimpi
