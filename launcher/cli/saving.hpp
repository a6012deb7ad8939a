// The reports that --report asks for.
#pragma once

#include "launcher/cli/options.hpp"
#include "launcher/diagnosis/snapshot.hpp"

namespace minimpi {

// Before the job, so that a wrong path does not cost its report. Throws UsageError.
void check_reports(const Options& options);
// The snapshot must have been anonymized already, if that is wanted.
void save_reports(const Options& options, const Snapshot& snapshot);

// Standard output then holds the JSON alone.
bool reports_to_output(const Options& options);

}  // namespace minimpi
