// How long the job waits for what, beyond the phases' own deadlines.
#pragma once

#include "common/phase.hpp"

namespace minimpi {

// Once the job has failed, what a login still gets, so that one run names every bad node.
inline constexpr Seconds kStragglerTime = 10;

// Experiments are cheap and accuse nobody by themselves, so they start well before any warning.
inline constexpr Seconds kSuspectLinkAfter = 1.5;
inline constexpr Seconds kSuspectPipeAfter = 3;

// A silent node may only be swapping or suspended.
inline constexpr Seconds kSilenceWarning = 10;
inline constexpr Seconds kSilenceLimit = 600;

// For a wrapper to pass on its program's exit status, and for a dead peer to be known as dead.
inline constexpr Seconds kNewsDelay = 0.5;

}  // namespace minimpi
