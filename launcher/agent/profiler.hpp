// Keeps a rank's Profile, in memory that does not grow.
#pragma once

#include "diagnosis/model/profile.hpp"
#include "launcher/agent/board_reader.hpp"

namespace minimpi {

void add_sample(Profile& profile, BoardReader& board, Seconds step);

}  // namespace minimpi
