// Where the ranks are to run, in the form that an option asks for.
#pragma once

#include "launcher/cli/options.hpp"

namespace minimpi {

// For -dry-run, -display-map and -print-rank-map; empty without any of them.
std::string format_rank_map(const Options& options, const JobSpec& job);

}  // namespace minimpi
