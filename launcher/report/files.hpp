// The files that --report names.
#pragma once

#include <string>

namespace minimpi {

// Before the job, so that a long run does not end with nowhere to put its report. Throws
// UsageError.
void check_writable(const std::string& path);

// Throws FailureError.
void save_file(const std::string& path, std::string_view content);

}  // namespace minimpi
