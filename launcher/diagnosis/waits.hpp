// Who waits for whom, once nobody can move.
#pragma once

#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

// Every rank has reported a blocked report, and every packet that was sent has been received.
//
// The reports need not be of one moment. Only a packet can wake a rank, so the first to wake after
// its report would have needed one that its sender had counted and it had not.
bool deadlock_is_proven(const Snapshot& job);

// Nothing for a rank that is in MPI_Finalize, or would take a message from anyone.
std::optional<int> awaited_rank(const Snapshot& job, int rank);
// Each in the order of waiting, from its lowest rank.
std::vector<std::vector<int>> cycles_of_waiting(const Snapshot& job);

}  // namespace minimpi
