#include "diagnosis/rules/catalogue.hpp"

#include "diagnosis/rules/rules.hpp"

namespace minimpi {
namespace rules::table {

using enum Effect;
using enum Grounds;
using enum Scope;
using enum Blame;
using enum TrialNeed;

// clang-format off
constexpr RuleEntry kRules[] = {
    // Reaching the nodes
    {"slurm-ended",            slurm_ended,            failure,       certain},
    {"version-mismatch",       version_mismatch,       failure,       certain,   own_agent},
    {"host-unresolved",        host_unresolved,        failure,       certain,   own_login, cluster},
    {"host-key-changed",       host_key_changed,       failure,       certain,   own_login, cluster},
    {"host-key-unknown",       host_key_unknown,       failure,       certain,   own_login, cluster},
    {"login-denied",           login_denied,           failure,       certain,   own_login, cluster},
    {"ssh-unreachable",        ssh_unreachable,        failure,       certain,   own_login, cluster},
    {"agent-missing",          agent_missing,          failure,       certain,   own_agent, cluster},
    {"srun-failed",            srun_failed,            failure,       certain,   own_login, cluster},
    {"shell-exited",           shell_exited,           failure,       certain,   own_login, cluster},
    {"login-failed",           login_failed,           failure,       certain,   own_login, cluster},
    {"descriptor-limit",       descriptor_limit,       failure,       certain,   own_agent, cluster},
    {"file-size-limit",        file_size_limit,        failure,       certain,   own_agent, cluster},
    {"callback-unresolved",    callback_unresolved,    failure,       deduced,   watch,     cluster},
    {"daemon-missing",         daemon_missing,         failure,       deduced,   watch,     cluster},
    {"pmix-failed",            pmix_failed,            failure,       certain},
    {"agent-lost",             agent_lost,             failure,       certain,   own_agent, cluster},
    // Ranks that ended
    {"option-refused",         option_refused,         failure,       certain},
    {"foreign-mpi",            foreign_mpi,            failure,       certain},
    {"directory-missing",      directory_missing,      failure,       certain,   always,    cluster},
    {"program-missing",        program_missing,        failure,       certain},
    {"library-missing",        library_missing,        failure,       certain,   always,    nobody,  in_case},
    {"environment-cleared",    environment_cleared,    failure,       certain},
    {"library-not-swapped",    library_not_swapped,    failure,       certain},
    {"two-mpis",               two_mpis,               remark,        certain,   always,    program},
    {"mpi-mismatch",           mpi_mismatch,           oddity,        suspected, always,    nobody,  in_case},
    {"memlock-too-low",        memlock_too_low,        failure,       certain,   always,    cluster},
    {"shm-too-small",          shm_too_small,          failure,       deduced,   always,    cluster},
    {"rank-crashed",           rank_crashed,           failure,       certain,   always,    nobody,  if_inside_mpi},
    {"mpi-error",              mpi_error,              failure,       certain},
    {"mpi-abort",              mpi_abort,              failure,       certain},
    {"rank-failed",            rank_failed,            failure,       certain},
    {"rank-left-early",        rank_left_early,        failure,       certain,   always,    nobody,  if_inside_mpi},
    {"hostname-clash",         hostname_clash,         failure,       deduced,   watch,     cluster},
    // Devices
    {"driver-hung",            driver_hung,            failure,       certain,   always,    cluster},
    {"no-rdma-device",         no_rdma_device,         failure,       certain,   always,    cluster},
    {"no-such-device",         no_such_device,         failure,       certain,   always,    cluster},
    {"verbs-library-missing",  verbs_library_missing,  failure,       certain,   always,    cluster},
    {"device-node-missing",    device_node_missing,    failure,       certain,   always,    cluster},
    {"provider-missing",       provider_missing,       failure,       certain,   always,    cluster},
    {"no-rc",                  no_rc,                  failure,       certain},
    {"device-unusable",        device_unusable,        failure,       certain,   always,    cluster},
    {"no-subnet-manager",      no_subnet_manager,      failure,       certain,   always,    cluster},
    {"port-down",              port_down,              failure,       certain,   always,    cluster},
    {"rdma-cm-unusable",       rdma_cm_unusable,       failure,       certain,   always,    cluster},
    {"wrong-gid",              wrong_gid,              failure,       certain,   always,    cluster},
    {"mixed-fabrics",          mixed_fabrics,          failure,       certain,   always,    cluster},
    {"mtu-too-large",          mtu_too_large,          failure,       certain,   always,    cluster},
    {"pkey-mismatch",          pkey_mismatch,          failure,       certain,   always,    cluster},
    {"no-such-interface",      no_such_interface,      failure,       certain,   always,    cluster},
    {"network-unusable",       network_unusable,       failure,       certain,   always,    cluster},
    // Paths
    {"rdma-reads-fail",        rdma_reads_fail,        failure,       deduced,   always,    cluster},
    {"large-packets-lost",     large_packets_lost,     failure,       deduced,   always,    cluster},
    {"route-mismatch",         route_mismatch,         failure,       deduced,   always,    cluster, to_go_round},
    {"rdma-cm-unanswered",     rdma_cm_unanswered,     failure,       deduced,   always,    cluster, to_go_round},
    {"gid-unreachable",        gid_unreachable,        failure,       deduced,   always,    cluster, to_go_round},
    {"rdma-blocked",           rdma_blocked,           failure,       deduced,   always,    cluster, to_go_round},
    {"wrong-interface",        wrong_interface,        failure,       deduced,   always,    cluster, to_go_round},
    {"firewall",               firewall,               failure,       deduced,   always,    cluster},
    {"nodes-unreachable",      nodes_unreachable,      failure,       deduced,   always,    cluster},
    {"one-way-path",           one_way_path,           failure,       certain,   doctor,    cluster},
    {"packets-lost",           packets_lost,           failure,       certain,   always,    cluster},
    {"below-min-bandwidth",    below_min_bandwidth,    failure,       certain,   always,    cluster},
    {"slow-link",              slow_link,              failure,       deduced},
    {"link-failed",            link_failed,            silence,       suspected},
    {"mpi-failed",             mpi_failed,             failure,       certain,   always,    nobody,  to_find_the_cause},
    // The program
    {"uncaught-exception",     uncaught_exception,     failure,       deduced,   always,    program},
    {"collective-failed",      collective_failed,      failure,       deduced},
    {"collective-mismatch",    collective_mismatch,    failure,       deduced,   always,    program},
    {"deadlock",               deadlock,               failure,       deduced,   always,    program},
    {"finalized-early",        finalized_early,        failure,       deduced,   always,    program},
    // Waiting
    {"shell-blocked",          shell_blocked,          slow_login,    suspected, own_login, cluster},
    {"login-stalled",          login_stalled,          slow_login,    suspected, own_login, cluster},
    {"node-silent",            node_silent,            silence,       suspected, own_node,  cluster},
    {"rank-stopped",           rank_stopped,           pause,         certain},
    {"launcher-stalled",       launcher_stalled,       idle_launch,   suspected, watch,     nobody,  to_find_the_cause},
    {"rank-late",              rank_late,              late_rank,     suspected},
    {"start-up-stalled",       start_up_stalled,       stalled_start, suspected, always,    nobody,  to_find_the_cause},
    {"rank-in-kernel",         rank_in_kernel,         kernel_wait,   suspected},
    {"mpi-stalled",            mpi_stalled,            stall,         suspected, always,    nobody,  to_find_the_cause},
    {"rank-outside-mpi",       rank_outside_mpi,       blocked_rank,  suspected},
    {"rank-died",              rank_died,              oddity,        suspected, watch},
    {"output-held",            output_held,            delay,         certain},
    {"several-jobs",           several_jobs,           failure,       certain},
    {"no-such-job",            no_such_job,            failure,       certain,   attach},
    {"timeout",                timeout,                overrun,       certain,   followed},
    {"hello-failed",           hello_failed,           failure,       certain},
    {"slower-fabric",          slower_fabric,          slowdown,      certain},
    {"rail-dead",              rail_dead,              slowdown,      certain},
    {"link-moved",             link_moved,             slowdown,      certain},
    // What is out of sight
    {"not-watched",            not_watched,            delay,         certain,   watch},
    {"ranks-missing",          ranks_missing,          oddity,        suspected},
    // Worth knowing
    {"left-behind",            left_behind,            oddity,        certain,   aside},
    {"nested-mpi",             nested_mpi,             oddity,        certain,   aside},
    {"hello-passed",           hello_passed,           remark,        certain,   doctor},
    {"ranks-unnumbered",       ranks_unnumbered,       oddity,        certain,   attach},
    {"status",                 where_ranks_are,        remark,        certain,   attach},
    {"time-limit",             time_limit,             remark,        certain,   watch},
    {"imbalance",              imbalance,              remark,        suspected},
    {"not-recorded",           not_recorded,           remark,        certain,   of_a_stall},
    {"library-swapped",        library_swapped,        notice,        certain,   aside},
    {"calls-missing",          calls_missing,          remark,        certain,   aside},
    {"thread-level",           thread_level,           notice,        certain,   aside},
    {"mca-unused",             mca_unused,             notice,        certain,   aside},
    {"option-unused",          option_unused,          notice,        certain,   aside},
    {"build-mismatch",         build_mismatch,         oddity,        certain,   aside},
    {"same-machine",           same_machine,           oddity,        certain,   aside},
    {"duplicate-hostname",     duplicate_hostname,     oddity,        certain,   aside},
    {"ranks-unbound",          ranks_unbound,          oddity,        certain,   aside},
    {"not-checked",            not_checked,            oddity,        certain,   doctor},
    {"no-rdma",                no_rdma,                notice,        certain,   aside},
    {"provider-warnings",      provider_warnings,      notice,        certain,   aside},
    {"interposed-calls",       interposed_calls,       remark,        certain,   aside},
    {"shell-noise",            shell_noise,            remark,        certain,   aside},
    {"name-resolves-wrong",    name_resolves_wrong,    remark,        certain,   aside},
    {"duplicate-address",      duplicate_address,      remark,        certain,   aside},
    {"address-unreachable",    address_unreachable,    remark,        certain,   aside},
    {"address-translated",     address_translated,     remark,        certain,   aside},
    {"mtu-differs",            mtu_differs,            remark,        certain,   aside},
    {"memlock-low",            memlock_low,            remark,        certain,   aside},
    {"no-registration-cache",  no_registration_cache,  remark,        certain,   aside},
    {"single-copy-denied",     single_copy_denied,     remark,        certain,   aside},
    {"differs-from-majority",  differs_from_majority,  remark,        certain,   doctor},
};
// clang-format on

}  // namespace rules::table

std::span<const RuleEntry> all_rules() { return rules::table::kRules; }

const RuleEntry* rule_with_code(std::string_view code) {
  const auto found = std::ranges::find(all_rules(), code, &RuleEntry::code);
  return found == all_rules().end() ? nullptr : &*found;
}

Blame blame_for(std::string_view code) {
  const RuleEntry* entry = rule_with_code(code);
  return entry == nullptr ? Blame::nobody : entry->blame;
}

}  // namespace minimpi
