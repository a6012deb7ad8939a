// What minirun can be asked to do. It returns the exit status.
#pragma once

#include "launcher/cli/options.hpp"

namespace minimpi {

int run_command(const Options& options);

}  // namespace minimpi
