// Words for stacks, and for what they show of the user's own code.
#pragma once

#include "diagnosis/model/snapshot.hpp"

namespace minimpi {

// Null if it was taken a while ago, and the rank may have moved since.
const Stack* present_stack(const RankRecord& rank);
// That one, or else the one that was kept.
const Stack* latest_stack(const RankRecord& rank);

// "main at hello.c:10"
std::string describe_frame(const Frame& frame);
// The innermost frame that is the user's, with the library's beside it:
// "solver.py:12, in h5py's dataset.py:1110". Empty if there is none.
std::string users_line(std::span<const Frame> frames);
// The same for a rank, or else the line that its board has.
std::string users_line(const RankRecord& rank);
// ", called from main at hello.c:10", or nothing if it has no name.
std::string called_from(const Frame& site);

// In several lines, from the frame `innermost` outwards.
std::string describe_stack(const Stack& stack, size_t innermost = 0);
// "\n12 s before, its stack: ...", or nothing if none was kept.
std::string describe_kept_stack(const Snapshot& job, const RankRecord& rank);
// A line for each place in the user's code that has some, and for a thread that might yet send.
std::string describe_other_threads(const RankRecord& rank, const Stack& stack);
// "waiting for standard input". Empty if nothing is known.
std::string describe_blockage(const Blockage& blockage);

}  // namespace minimpi
