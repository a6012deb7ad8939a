#include "launcher/agent/found_ranks.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <filesystem>
#include <set>

#include "common/text.hpp"
#include "launcher/agent/procfs.hpp"
#include "launcher/stacks/mpi_library.hpp"

namespace minimpi {
namespace {

constexpr std::string_view kNul{"\0", 1};
// The innermost launcher's come first.
constexpr std::pair<std::string_view, std::string_view> kRankAndSizeVariables[] = {
    {"PMI_RANK", "PMI_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
    {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    {"PMI_ID", "PMI_SIZE"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};

std::string link_of(pid_t pid, std::string_view name) {
  std::error_code unknown;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/{}", pid, name), unknown);
}

// Nodes that are containers can see each other's processes.
bool is_on_this_node(pid_t pid) {
  return link_of(pid, "ns/net") == link_of(getpid(), "ns/net") ||
         link_of(pid, "ns/uts") == link_of(getpid(), "ns/uts");
}

bool has_mpi(pid_t pid) { return std::ranges::any_of(mapped_code(pid), is_mpi_library); }

bool runs(pid_t pid, std::string_view program) {
  const std::string command = proc_file(pid, "cmdline");
  const auto words = split(command, kNul);
  if (words.empty()) return false;
  const auto is_it = [&](std::string_view path) { return base_name(path) == base_name(program); };
  if (is_it(words[0]) || is_it(link_of(pid, "exe")) || is_it(trim(proc_file(pid, "comm")))) {
    return true;
  }
  // An interpreter's script; but a launcher names the program too.
  return std::ranges::any_of(words, is_it) && has_mpi(pid);
}

FoundProcess describe_rank(pid_t pid) {
  const std::string environment = proc_file(pid, "environ");
  const auto number = [&](std::string_view name) -> std::optional<int> {
    for (const std::string_view entry : split(environment, kNul)) {
      if (split_once(entry, '=').first == name) {
        return parse_number<int>(split_once(entry, '=').second);
      }
    }
    return std::nullopt;
  };
  FoundProcess found{.pid = pid, .pmi_descriptor = number("PMI_FD")};
  for (const auto& [rank, size] : kRankAndSizeVariables) {
    found.rank = number(rank);
    found.size = number(size);
    if (found.rank) break;
  }
  const std::optional<BoardReader> board = BoardReader::of_process(pid);
  if (const auto place = board ? board->place() : std::nullopt)
    std::tie(found.rank, found.size) = *place;
  return found;
}

// A rank that waits for its launcher's answer is at a barrier: nothing else takes time there.
bool reads_from(pid_t pid, int descriptor) {
  return proc_file(pid, "syscall").starts_with(fmt::format("{} {:#x} ", SYS_read, descriptor));
}

}  // namespace

std::vector<FoundProcess> find_ranks(const std::string& program) {
  const ProcessTree tree;
  std::set<pid_t> matches;
  // Another user's processes cannot be read, and so fail the first test.
  for (const pid_t pid : tree.descendants(0)) {
    if (is_on_this_node(pid) && runs(pid, program)) matches.insert(pid);
  }
  // A wrapper of the same name, and a child that a rank has forked, are not further ranks.
  std::set<pid_t> others;
  for (const pid_t pid : matches) {
    for (const pid_t below : tree.descendants(pid)) {
      if (matches.contains(below)) others.insert(has_mpi(pid) || !has_mpi(below) ? below : pid);
    }
  }
  std::vector<FoundProcess> found;
  for (const pid_t pid : matches) {
    if (!others.contains(pid)) found.push_back(describe_rank(pid));
  }
  return found;
}

FoundRanks::FoundRanks(const std::vector<FoundProcess>& processes, Channel& head, EventLoop& loop,
                       Workers& workers)
    : processes_(processes),
      head_(head),
      stacks_(head, workers),
      sampler_(loop, stacks_, StackSampler::Manner::thorough),
      libraries_(workers, [] {}) {
  for (const FoundProcess& process : processes) {
    ranks_.push_back({.rank = process.rank.value_or(0),
                      .phase = Phase::ready,
                      .process = {process.pid},
                      .mpi = MpiLibrary{},
                      .mpi_unread = true});
  }
  boards_.resize(ranks_.size());
  for (size_t index = 0; index < ranks_.size(); ++index) read_board(index);
  for (RankState& rank : ranks_) {
    libraries_.list_files(rank.process.pid, [this, &rank](const LibraryReader::Files& files) {
      libraries_.identify(rank, rank.process.pid, files);
    });
    sampler_.add(rank);
  }
}

void FoundRanks::read_board(size_t index) {
  RankState& rank = ranks_[index];
  std::optional<BoardReader>& board = boards_[index];
  if (!board) board = BoardReader::of_process(processes_[index].pid);
  if (!board || board->phase() <= Phase::reach_init) return;
  rank.phase = board->phase();
  board->read(rank, processes_[index].pid);
}

void FoundRanks::sweep() {
  for (size_t index = 0; index < ranks_.size(); ++index) {
    RankState& rank = ranks_[index];
    const FoundProcess& found = processes_[index];
    const auto process = describe_process(found.pid);
    rank.departed = !process || process->state == "Z";
    if (rank.departed) continue;
    rank.process = *process;
    rank.at_barrier = found.pmi_descriptor && reads_from(found.pid, *found.pmi_descriptor);
    read_board(index);
    rank.waiting = rank.at_barrier || rank.in_call();
  }
  head_.send<FromAgent>(Status{ranks_});
}

Seconds FoundRanks::watch() {
  libraries_.watch();
  return sampler_.watch();
}

void FoundRanks::take_stack(const TakeStack& request) {
  const auto found = std::ranges::find(ranks_, request.rank, &RankState::rank);
  if (found != ranks_.end()) stacks_.send_to_head(*found, request);
}

}  // namespace minimpi
