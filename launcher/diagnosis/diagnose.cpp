#include "launcher/diagnosis/diagnose.hpp"

#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi {
namespace {

struct Entry {
  std::string_view code;  // stable: scripts depend on it
  rules::Rule* rule;
};

// Causes come before their effects, and specific rules before vague ones.
constexpr Entry kRules[] = {
    // Reaching the nodes
    {"version-mismatch", rules::version_mismatch},
    {"host-unresolved", rules::host_unresolved},
    {"host-key-changed", rules::host_key_changed},
    {"host-key-unknown", rules::host_key_unknown},
    {"login-denied", rules::login_denied},
    {"ssh-unreachable", rules::ssh_unreachable},
    {"agent-missing", rules::agent_missing},
    {"shell-exited", rules::shell_exited},
    {"login-failed", rules::login_failed},
    {"descriptor-limit", rules::descriptor_limit},
    {"agent-lost", rules::agent_lost},
    // Ranks that ended
    {"foreign-mpi", rules::foreign_mpi},
    {"directory-missing", rules::directory_missing},
    {"program-missing", rules::program_missing},
    {"library-missing", rules::library_missing},
    {"rank-crashed", rules::rank_crashed},
    {"mpi-error", rules::mpi_error},
    {"mpi-abort", rules::mpi_abort},
    {"memlock-too-low", rules::memlock_too_low},
    {"rank-failed", rules::rank_failed},
    {"rank-left-early", rules::rank_left_early},
    // Devices
    {"driver-hung", rules::driver_hung},
    {"no-rdma-device", rules::no_rdma_device},
    {"no-such-device", rules::no_such_device},
    {"verbs-library-missing", rules::verbs_library_missing},
    {"device-node-missing", rules::device_node_missing},
    {"provider-missing", rules::provider_missing},
    {"device-unusable", rules::device_unusable},
    {"no-subnet-manager", rules::no_subnet_manager},
    {"port-down", rules::port_down},
    {"rdma-cm-unusable", rules::rdma_cm_unusable},
    {"wrong-gid", rules::wrong_gid},
    {"mixed-fabrics", rules::mixed_fabrics},
    {"mtu-too-large", rules::mtu_too_large},
    {"pkey-mismatch", rules::pkey_mismatch},
    {"no-such-interface", rules::no_such_interface},
    {"network-unusable", rules::network_unusable},
    // Paths
    {"large-packets-lost", rules::large_packets_lost},
    {"route-mismatch", rules::route_mismatch},
    {"gid-unreachable", rules::gid_unreachable},
    {"rdma-blocked", rules::rdma_blocked},
    {"wrong-interface", rules::wrong_interface},
    {"firewall", rules::firewall},
    {"nodes-unreachable", rules::nodes_unreachable},
    {"link-failed", rules::link_failed},
    // Waiting
    {"shell-blocked", rules::shell_blocked},
    {"login-stalled", rules::login_stalled},
    {"node-silent", rules::node_silent},
    {"rank-stopped", rules::rank_stopped},
    {"rank-late", rules::rank_late},
    {"start-up-stalled", rules::start_up_stalled},
    {"timeout", rules::timeout},
    // Worth knowing
    {"left-behind", rules::left_behind},
    {"build-mismatch", rules::build_mismatch},
    {"same-machine", rules::same_machine},
    {"duplicate-hostname", rules::duplicate_hostname},
    {"slow-link", rules::slow_link},
    {"ranks-unbound", rules::ranks_unbound},
    {"not-checked", rules::not_checked},
    {"no-rdma", rules::no_rdma},
    {"provider-warnings", rules::provider_warnings},
    {"interposed-calls", rules::interposed_calls},
    {"shell-noise", rules::shell_noise},
    {"name-resolves-wrong", rules::name_resolves_wrong},
    {"duplicate-address", rules::duplicate_address},
    {"address-unreachable", rules::address_unreachable},
    {"address-translated", rules::address_translated},
    {"mtu-differs", rules::mtu_differs},
    {"memlock-low", rules::memlock_low},
    {"single-copy-denied", rules::single_copy_denied},
    {"differs-from-majority", rules::differs_from_majority},
};

}  // namespace

std::vector<Finding> diagnose(const Snapshot& snapshot) {
  Case inquiry(snapshot);
  for (const Entry& entry : kRules) {
    inquiry.begin_rule(entry.code);
    entry.rule(inquiry);
  }
  return inquiry.findings();
}

std::vector<std::string_view> finding_codes() {
  std::vector<std::string_view> codes;
  for (const Entry& entry : kRules) codes.push_back(entry.code);
  return codes;
}

}  // namespace minimpi
