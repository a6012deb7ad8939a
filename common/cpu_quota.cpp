#include "common/cpu_quota.hpp"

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

double cpu_quota(const std::filesystem::path& root) {
  double least = kNoQuota;
  const std::string memberships = read_file(root / "proc/self/cgroup").value_or("");
  for (const std::string_view line : split(memberships, "\n")) {
    const auto [controllers, path] = split_once(split_once(line, ':').second, ':');
    if (!controllers.empty() && std::ranges::count(split(controllers, ","), "cpu") == 0) continue;
    // A container may see its own group at the top, and none of the path below it.
    std::filesystem::path group = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    least = std::min(least, quota_of_group(group));
    for (const std::string_view name : split(path, "/")) {
      least = std::min(least, quota_of_group(group /= name));
    }
  }
  return least;
}

}  // namespace minimpi
