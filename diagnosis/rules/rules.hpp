// One rule per cause. catalogue.cpp gives each its code and its place in the order.
#pragma once

#include "diagnosis/rules/case.hpp"

namespace minimpi::rules {

using Rule = void(Case&);

// attach.cpp
Rule several_jobs, no_such_job, ranks_missing, ranks_unnumbered, where_ranks_are;
// deadlocks.cpp
Rule collective_mismatch, deadlock, finalized_early, not_recorded;
// fallbacks.cpp
Rule address_unreachable, address_translated, mtu_differs, single_copy_denied,
    no_registration_cache, ranks_unbound, provider_warnings, no_rdma, thread_level;
// doctor.cpp
Rule differs_from_majority, not_checked;
// fabric.cpp
Rule driver_hung, no_rdma_device, no_such_device, verbs_library_missing, device_node_missing,
    provider_missing, no_rc, device_unusable, no_subnet_manager, port_down, rdma_cm_unusable,
    wrong_gid, mixed_fabrics, mtu_too_large, pkey_mismatch, no_such_interface;
// first_death.cpp
Rule rank_died;
// hello.cpp
Rule hello_failed, hello_passed;
// holders.cpp
Rule uncaught_exception, collective_failed, rank_outside_mpi;
// identity.cpp
Rule callback_unresolved, hostname_clash, same_machine, duplicate_hostname, name_resolves_wrong,
    duplicate_address;
// imbalance.cpp
Rule imbalance;
// launcher.cpp
Rule launcher_stalled;
// libraries.cpp
Rule library_not_swapped, library_swapped, calls_missing, two_mpis, mpi_mismatch, mpi_failed,
    mca_unused, option_unused;
// limits.cpp
Rule memlock_too_low, shm_too_small, descriptor_limit, file_size_limit, network_unusable,
    memlock_low;
// login.cpp
Rule host_unresolved, host_key_changed, host_key_unknown, login_denied, ssh_unreachable,
    agent_missing, srun_failed, shell_exited, login_failed, shell_blocked, login_stalled,
    agent_lost, shell_noise;
// outages.cpp
Rule link_failed, node_silent;
// path_quality.cpp
Rule one_way_path, packets_lost, below_min_bandwidth, slow_link;
// paths.cpp
Rule rdma_reads_fail, large_packets_lost, route_mismatch, rdma_cm_unanswered, gid_unreachable,
    rdma_blocked, wrong_interface, firewall, nodes_unreachable;
// provisions.cpp
Rule pmix_failed, option_refused;
// rails.cpp
Rule rail_dead, link_moved;
// ranks.cpp
Rule rank_crashed, mpi_error, mpi_abort, rank_failed, rank_left_early, nested_mpi;
// singletons.cpp
Rule environment_cleared;
// slower_fabric.cpp
Rule slower_fabric;
// slurm.cpp
Rule slurm_ended, time_limit;
// software.cpp
Rule version_mismatch, foreign_mpi, library_missing, daemon_missing, directory_missing,
    program_missing, build_mismatch, interposed_calls;
// stalls.cpp
Rule rank_in_kernel, mpi_stalled, output_held, timeout, left_behind;
// start_up.cpp
Rule rank_stopped, rank_late, start_up_stalled;
// watch.cpp
Rule not_watched;

}  // namespace minimpi::rules
