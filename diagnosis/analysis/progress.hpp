// Whether a job is getting on, from whatever is known of its ranks.
#pragma once

#include "common/finding.hpp"
#include "diagnosis/model/snapshot.hpp"

namespace minimpi {

// When a rank must also be still, to count as held in its call.
enum class Stillness { always, unless_on_rdma };

// It has neither ended nor left MPI for good, and its node's news is current.
bool is_active(const Snapshot& job, const RankRecord& rank);

template <class Predicate>
std::vector<int> active_ranks(const Snapshot& job, Predicate wanted) {
  std::vector<int> found;
  for (const RankRecord& rank : job.ranks) {
    if (is_active(job, rank) && wanted(rank)) found.push_back(rank.state.rank);
  }
  return found;
}

// How long every rank that is left has been seen to be still: see RankRecord::still_for.
Seconds job_still_for(const Snapshot& job);
// How long each of them has been still: in one MPI call, polling, or at the launcher's barrier.
Seconds everyone_held_for(const Snapshot& job, Stillness stillness = Stillness::always);
// Each rank in sight that goes on has been in one call for this long. True if there is none.
bool ranks_in_sight_are_held(const Snapshot& job, Seconds time);
// How long some rank has been in MPI_Init, with no progress anywhere in the job.
Seconds stalled_in_init_for(const Snapshot& job);

// Whatever goes wrong from here on is not a failure of start-up: messages have reached every node,
// or the program itself has ended a rank.
bool has_got_going(const Snapshot& job);
// No rank of a watched job has come through MPI_Init, and that is overdue or the launcher has
// failed.
bool launcher_is_stuck(const Snapshot& job);
// Such as a pager. Meanwhile it serves none of its ranks.
bool launcher_waits_for_reader(const Snapshot& job);
// How long no node has had a task, and the command's own processes have done nothing.
Seconds launcher_idle_for(const Snapshot& job);

// Some rank that the finding is about has got on since the job was `since` old, and no path of its
// hosts is still awaited. A finding that only loses its evidence has not been seen to end.
bool has_moved_on(const Snapshot& job, const Finding& finding, Seconds since);

}  // namespace minimpi
