// From options to a job: who runs what, where, and with which variables. Each function reads the
// hostfiles, but looks up no name, and throws UsageError.
#pragma once

#include "launcher/cli/options.hpp"
#include "launcher/head/job_spec.hpp"

namespace minimpi {

JobSpec plan_job(const Options& options);

// By -hostfile or -hosts; none if it has neither.
std::vector<HostEntry> hosts_given_in(const Section& section);
// A job of agents alone.
JobSpec plan_agents(const Settings& settings, const std::vector<HostEntry>& hosts);

}  // namespace minimpi
