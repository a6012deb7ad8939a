// What a snapshot says the head should still wait for, or go and get.
#pragma once

#include "common/finding.hpp"
#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

// Some node that was reached has yet to show whether it can load the program and open its devices.
bool still_settling(const Snapshot& job);

// Something has ended, so the failure cannot turn out to have been mere slowness.
bool has_definite_failure(const Snapshot& job);

// Some agent has yet to say which MPI a rank has loaded.
bool libraries_unread(const Snapshot& job);
// Ranks that write no board may yet fail in MPI_Init.
bool outsiders_are_starting(const Snapshot& job);
// Ranks that write no board are about to be warned of, and the warning wants their stacks.
bool outsiders_are_stalled(const Snapshot& job);

std::vector<int> everyone_alive(const Snapshot& job);
// As many of `ranks` as it is worth waiting for: a few on each node, the odd ones out first.
std::vector<int> sample_for_stacks(const Snapshot& job, const std::vector<int>& ranks);
// The accused that have crashed or are alive; or, if the cause is unknown, everyone.
std::vector<int> ranks_worth_a_stack(const Snapshot& job, const std::vector<Finding>& findings);

// Those that are about to be warned of, which after start-up is all that a stopped rank ever gets.
std::vector<int> stopped_without_a_stack(const Snapshot& job);

}  // namespace minimpi
