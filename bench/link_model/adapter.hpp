// Two adapters and the link between them, in place of libibverbs. Nothing is sent: each end has a
// clock of its own, and every call moves that on by what the call is taken to cost.
#pragma once

#include <array>

namespace model {

inline constexpr double kBytesPerSecond = 25e9;  // 200 Gb/s

// The end whose code is running, and each end's time in seconds.
inline int running = 0;
inline std::array<double, 2> clocks{};
inline int registrations = 0;

}  // namespace model
