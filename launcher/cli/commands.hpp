// What minirun can be asked to do. Each returns the exit status.
#pragma once

#include "launcher/cli/options.hpp"

namespace minimpi {

int run_job(const Options& options);
int run_doctor(const Options& options);
int run_explain(const Options& options);

}  // namespace minimpi
