#include "launcher/agent/found_ranks.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include "launcher/agent/procfs.hpp"
#include "launcher/agent/resources.hpp"

namespace minimpi {
namespace {

// A rank that waits for its launcher's answer is at a barrier: nothing else takes time there.
bool reads_from(pid_t pid, int descriptor) {
  return proc_file(pid, "syscall").starts_with(fmt::format("{} {:#x} ", SYS_read, descriptor));
}

}  // namespace

FoundRanks::FoundRanks(Channel& head, EventLoop& loop, Workers& workers,
                       StackSampler::Manner manner)
    : head_(head),
      stacks_(head, workers),
      sampler_(loop, stacks_, manner),
      libraries_(workers, [] {}) {}

void FoundRanks::add(const FollowRanks& order) {
  node_of_rank_ = order.node_of_rank;
  for (const FoundProcess& process : order.processes) {
    // A wrapper may have become the rank by exec.
    for (Followed& earlier : ranks_) earlier.superseded |= earlier.process.pid == process.pid;
    if (process.is_wrapper) {
      ranks_.push_back(
          {process,
           {.rank = process.rank.value_or(0), .phase = Phase::load, .process = {process.pid}}});
      continue;
    }
    // The recorder makes its board in MPI_Init. Without it, only a stack can tell how far a rank
    // is.
    Followed& rank =
        ranks_.emplace_back(Followed{process,
                                     {.rank = process.rank.value_or(0),
                                      .phase = process.recorded ? Phase::reach_init : Phase::ready,
                                      .has_recorder = process.recorded,
                                      .process = {process.pid},
                                      .mpi = MpiLibrary{},
                                      .mpi_unread = true}});
    read_board(rank);
    libraries_.list_files(process.pid, [this, &rank](const LibraryReader::Files& files) {
      libraries_.identify(rank.state, rank.process.pid, files);
    });
    sampler_.add(rank.state);
  }
}

void FoundRanks::read_board(Followed& rank) {
  RankState& state = rank.state;
  if (!rank.board) rank.board = BoardReader::of_process(rank.process.pid);
  state.unrecorded = !rank.board && !rank.process.recorded;
  if (!rank.board || rank.board->phase() <= Phase::reach_init) return;
  state.phase = rank.board->phase();
  state.timeline = rank.board->timeline();
  for (PhaseEntry& entry : state.timeline) entry.at = std::max(entry.at - began_at_, 0.0);
  rank.board->read(state, rank.process.pid);
  rank.board->read_ending(state, state.departed);
  if (!node_of_rank_.empty()) rank.board->note_nodes_reached(state, node_of_rank_);
}

void FoundRanks::observe(Followed& rank) {
  RankState& state = rank.state;
  const auto process = describe_process(rank.process.pid);
  state.departed = !process || process->state == "Z";
  if (!rank.process.is_wrapper) read_board(rank);
  if (state.departed) {
    note_resources_at_end(state);
    return rank.board.reset();
  }
  state.process = *process;
  const std::optional<int> socket = rank.process.pmi_descriptor;
  state.at_barrier = socket && reads_from(rank.process.pid, *socket);
  state.waiting = state.at_barrier || state.in_call();
}

void FoundRanks::sweep() {
  Status status;
  for (Followed& rank : ranks_) {
    if (rank.superseded) continue;
    if (!rank.state.departed) observe(rank);
    std::string encoded = encode(rank.state);
    if (encoded == rank.published) continue;
    rank.published = std::move(encoded);
    status.ranks.push_back(rank.state);
  }
  head_.send<FromAgent>(std::move(status));
}

Seconds FoundRanks::watch() {
  libraries_.watch();
  return sampler_.watch();
}

void FoundRanks::take_stack(const TakeStack& request) {
  // A later program of the same command uses the same numbers.
  const auto latest = std::find_if(ranks_.rbegin(), ranks_.rend(), [&](const Followed& rank) {
    return rank.state.rank == request.rank;
  });
  if (latest != ranks_.rend()) stacks_.send_to_head(latest->state, request);
}

}  // namespace minimpi
