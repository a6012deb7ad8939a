// For --stage: all that a bare node needs, sent over the login's pipe ahead of the first frame.
#pragma once

#include "launcher/head/job_spec.hpp"

namespace minimpi {

// What a node says in place of the agent's marker line, when it is ready for the archive.
inline constexpr std::string_view kArchiveWanted = "stage";

// A tar archive in the shape of a prefix. Throws UsageError if a program cannot be read.
std::string pack_stage_archive(const JobSpec& job);
// Unpacks that many bytes of it, runs the agent, and removes everything when that ends.
std::vector<std::string> unpacking_command(size_t size);

}  // namespace minimpi
