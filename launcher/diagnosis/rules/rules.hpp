// One rule per cause. diagnose.cpp gives each its code and its place in the order.
#pragma once

#include "launcher/diagnosis/case.hpp"

namespace minimpi::rules {

using Rule = void(Case&);

// login.cpp
Rule host_unresolved, host_key_changed, host_key_unknown, login_denied, ssh_unreachable, agent_missing, shell_exited, login_failed, shell_blocked, login_stalled, agent_lost, node_silent, shell_noise;
// paths.cpp
Rule no_common_transport, link_failed, no_rdma;
// ranks.cpp
Rule rank_crashed, mpi_error, mpi_abort, rank_failed, rank_left_early;
// software.cpp
Rule version_mismatch, directory_missing, program_missing;
// stalls.cpp
Rule rank_stopped, rank_late, start_up_stalled, timeout, left_behind;

}  // namespace minimpi::rules
