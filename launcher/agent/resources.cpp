#include "launcher/agent/resources.hpp"

#include <sys/statvfs.h>

#include "common/cgroup.hpp"
#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

// Here and below, the file of cgroup v2 comes first, and then that of v1.
uint64_t memory_limit_in(const std::filesystem::path& group) {
  // v1 has no word for none, and gives a number near 2^63.
  constexpr uint64_t kAsGoodAsNone = uint64_t{1} << 60;
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    const auto bytes = parse_number<uint64_t>(trim(read_file(group / file).value_or("")));
    if (bytes && *bytes < kAsGoodAsNone) return *bytes;
  }
  return Limit::kUnlimited;
}

std::optional<int64_t> oom_kills_in(const std::filesystem::path& group) {
  for (const char* file : {"memory.events", "memory.oom_control"}) {
    const std::string text = read_file(group / file).value_or("");
    for (const std::string_view line : split(text, "\n")) {
      const auto [name, count] = split_once(line, ' ');
      if (name == "oom_kill") return parse_number<int64_t>(count);
    }
  }
  return std::nullopt;
}

std::optional<MemoryGroup> memory_group_of(pid_t pid) {
  std::optional<MemoryGroup> innermost;
  uint64_t least = Limit::kUnlimited;
  for (const std::filesystem::path& group : cgroups_of(std::to_string(pid), "memory")) {
    least = std::min(least, memory_limit_in(group));
    if (const auto kills = oom_kills_in(group)) innermost = {group, least, *kills};
  }
  return innermost;
}

}  // namespace

std::optional<ProcessLimits> limits_of_process(pid_t pid) {
  bool known = true;
  const auto read = [&](auto resource) {
    rlimit limit{};
    known &= prlimit(pid, resource, nullptr, &limit) == 0;
    return Limit{limit.rlim_cur, limit.rlim_max};
  };
  const ProcessLimits limits{read(RLIMIT_STACK), read(RLIMIT_AS), read(RLIMIT_NPROC),
                             read(RLIMIT_FSIZE)};
  return known ? std::optional(limits) : std::nullopt;
}

std::optional<FileSystemSpace> space_in_dev_shm() {
  struct statvfs space {};
  // A tmpfs with no limit says that it has no blocks.
  if (statvfs("/dev/shm", &space) != 0 || space.f_blocks == 0) return std::nullopt;
  return FileSystemSpace{space.f_blocks * space.f_frsize, space.f_bavail * space.f_frsize};
}

void note_resources(RankState& rank, pid_t pid) {
  if (const auto limits = limits_of_process(pid)) rank.limits = limits;
  if (auto group = memory_group_of(pid)) rank.memory_group = std::move(group);
}

void note_resources_at_end(RankState& rank) {
  if (rank.phase == Phase::finished || rank.shm_at_end) return;
  rank.shm_at_end = space_in_dev_shm();
  if (rank.memory_group) rank.memory_group->kills_at_end = oom_kills_in(rank.memory_group->path);
}

}  // namespace minimpi
