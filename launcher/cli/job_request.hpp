// From options to a job: who runs what, where, and with which variables.
#pragma once

#include "launcher/cli/options.hpp"
#include "launcher/head/job_spec.hpp"

namespace minimpi {

// Reads the hostfiles, but looks up no name. Throws UsageError.
JobSpec plan_job(const Options& options);

}  // namespace minimpi
