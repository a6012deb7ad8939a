// Every time constant of the policy on hangs, which docs/my-job-hangs.md describes. The user's own
// are --init-timeout, --link-timeout and --timeout.
#pragma once

#include <cstdint>

#include "common/clock.hpp"

namespace minimpi {

// A start-up that makes no progress is warned about after this long, and ended at --init-timeout.
inline constexpr Seconds kWarnAfter = 5;
// A rank that is still working before MPI_Init gets this many times --init-timeout.
inline constexpr double kBusyPatience = 10;

// An agent reports twice in this time.
inline constexpr Seconds kHeartbeat = 1;
inline constexpr Seconds kJudgeEvery = 0.1;
// For a wrapper to pass on its program's exit status, and for a dead peer to be known as dead.
inline constexpr Seconds kNewsDelay = 0.5;
// What was seen of a rank longer ago than this is not taken for the present.
inline constexpr Seconds kStaleAfter = 8;

// Looks at a rank's stack and sockets. A short job ends before the first.
inline constexpr Seconds kFirstLook = 2;
inline constexpr Seconds kLookEvery = 1.5;
inline constexpr Seconds kLongestGapBetweenLooks = 5;
inline constexpr Seconds kTimeForStack = 4;
// A rank that has been in one call for this long, which is three looks, is held in it.
inline constexpr Seconds kHeldAfter = 1.7 * kLookEvery;
// Long enough for attach to tell a rank that is held from one that is busy.
inline constexpr Seconds kTimeToWatch = 2 * kLookEvery + kHeartbeat;

// miniwatch's searches for ranks that have yet to appear, which slow down while none does.
inline constexpr Seconds kSearchEvery = 0.25;
inline constexpr Seconds kLongestGapBetweenSearches = 2;

// A recorded rank's ledger is read once it has stood still for this long.
inline constexpr Seconds kCertainAfter = 0.9;
// That a send or a collective is what holds a rank up is known only by elimination. That takes this
// long, and as long again as its other messages would need at this rate, in bytes a second.
inline constexpr Seconds kEliminatedAfter = 2.4;
inline constexpr double kSlowestTransfer = 10e6;
inline constexpr int64_t kBytesIfUnknown = 64 << 20;
// A deadlock of some ranks is told only after this long, since the rest often follow.
inline constexpr Seconds kPartialDeadlockAfter = 3.4;

// Probes accuse nobody by themselves, so they start well before any warning.
inline constexpr Seconds kSuspectLinkAfter = 1.5;
inline constexpr Seconds kSuspectPipeAfter = 3;
// In start-up, what a rail gets once another has carried messages between the same nodes.
inline constexpr Seconds kTimeForOtherRails = 3;
// A path that the job still waits for is probed again this often.
inline constexpr Seconds kProbeAgainAfter = 8;
// An older probe says nothing about a running job.
inline constexpr Seconds kProbeLifetime = 30;
// Until then, a path that fails without ever having carried traffic stops the job.
inline constexpr Seconds kFirstMinute = 60;

// These pass by themselves often enough that a warning at kWarnAfter would be noise: a silent node,
// a link that is stalled though probes pass, and a rank that is blocked in the kernel.
inline constexpr Seconds kWarnLateAfter = 10;
// For ranks that are all in one call, though their library would report a deadlock or a dead link.
inline constexpr Seconds kLongCall = 30;

// After the first error, for others that are about to show, so that all are reported together.
inline constexpr Seconds kSettleTime = 0.7;
// Once the job has failed, what a login still gets, so that one run names every bad node.
inline constexpr Seconds kStragglerTime = 10;
// For agents to answer an Inspect, and for their sessions to close.
inline constexpr Seconds kTimeToInspect = 1;
inline constexpr Seconds kTimeToLogOut = 1;
// --timeout for doctor and attach, unless it is given.
inline constexpr Seconds kTimeToExamine = 60;

}  // namespace minimpi
