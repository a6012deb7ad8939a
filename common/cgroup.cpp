#include "common/cgroup.hpp"

#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

constexpr double kNoQuota = std::numeric_limits<double>::infinity();

// "QUOTA PERIOD", in one file or two. No limit is "max" or -1.
double quota_of_group(const std::filesystem::path& group) {
  std::string text;
  for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    text += read_file(group / file).value_or("");
  }
  const std::vector<std::string_view> words = split(text);
  if (words.size() != 2) return kNoQuota;
  const auto quota = parse_number<uint32_t>(words[0]);
  const auto period = parse_number<uint32_t>(words[1]);
  return quota && period ? static_cast<double>(*quota) / *period : kNoQuota;
}

}  // namespace

std::vector<std::filesystem::path> cgroups_of(const std::string& process,
                                              std::string_view controller,
                                              const std::filesystem::path& root) {
  std::vector<std::filesystem::path> groups;
  const std::string memberships = read_file(root / "proc" / process / "cgroup").value_or("");
  for (const std::string_view line : split(memberships, "\n")) {
    const auto [controllers, path] = split_once(split_once(line, ':').second, ':');
    if (!controllers.empty() && std::ranges::count(split(controllers, ","), controller) == 0) {
      continue;
    }
    // A container may see its own group at the top, and none of the path below it.
    groups.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
    for (const std::string_view name : split(path, "/")) groups.push_back(groups.back() / name);
  }
  return groups;
}

double cpu_quota(const std::filesystem::path& root) {
  double least = kNoQuota;
  for (const auto& group : cgroups_of("self", "cpu", root)) {
    least = std::min(least, quota_of_group(group));
  }
  return least;
}

}  // namespace minimpi
