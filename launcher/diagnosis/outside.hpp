// What can be told of a job whose ranks write no board.
#pragma once

#include <set>

#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

// Every living rank has been in one MPI call for that long, or waits at the launcher's barrier.
bool everyone_is_held(const Snapshot& job);
// How long stacks have shown some rank in MPI_Init, with no progress anywhere in the job.
Seconds stalled_in_init_for(const Snapshot& job);

// How a rank of another MPI gave up, if it did. MPICH reports the program's mistakes and its own
// failures in the same way, and only the words differ.
std::optional<AbortCause> how_it_gave_up(const RankRecord& rank);
bool complained_of(const RankRecord& rank, std::string_view words);

// A path between nodes that the job is waiting for, or has failed on.
struct AwaitedPath {
  int caller;
  int answerer;
  std::string address;  // empty for RDMA, whose connections cannot be seen from outside
  auto operator<=>(const AwaitedPath&) const = default;
  [[nodiscard]] NodePair pair() const { return std::minmax(caller, answerer); }
};

// It takes the nodes' inventories to tell whose an address is.
std::set<AwaitedPath> awaited_paths(const Snapshot& job);
bool wants_experiments(const Snapshot& job);

}  // namespace minimpi
