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
    {"shell-blocked", rules::shell_blocked},
    {"login-stalled", rules::login_stalled},
    {"agent-lost", rules::agent_lost},
    {"node-silent", rules::node_silent},
    // Ranks that ended
    {"directory-missing", rules::directory_missing},
    {"program-missing", rules::program_missing},
    {"rank-crashed", rules::rank_crashed},
    {"mpi-error", rules::mpi_error},
    {"mpi-abort", rules::mpi_abort},
    {"rank-failed", rules::rank_failed},
    {"rank-left-early", rules::rank_left_early},
    // The network
    {"no-common-transport", rules::no_common_transport},
    {"link-failed", rules::link_failed},
    // Waiting
    {"rank-stopped", rules::rank_stopped},
    {"rank-late", rules::rank_late},
    {"start-up-stalled", rules::start_up_stalled},
    {"timeout", rules::timeout},
    // Worth knowing
    {"left-behind", rules::left_behind},
    {"no-rdma", rules::no_rdma},
    {"shell-noise", rules::shell_noise},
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
