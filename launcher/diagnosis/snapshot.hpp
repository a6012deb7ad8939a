// Everything known about a job at one moment, as plain data. Findings are a pure function of it,
// so a saved snapshot can be judged again anywhere. Times are durations, by the head's clock.
#pragma once

#include "launcher/control/messages.hpp"
#include "transport/agreement.hpp"

namespace minimpi {

// queued: waiting its turn. greeted: the agent's marker has come. joined: so have its facts.
MINIMPI_ENUM(LoginStage, queued, started, connected, authenticated, greeted, joined)

struct LoginState {
  std::vector<std::string> command;
  bool local = false;
  LoginStage stage = LoginStage::queued;
  Seconds seconds = 0;  // that it took, or has taken so far
  std::string noise;    // standard output before the marker
  std::string said;     // standard error
  std::optional<Failure> exec_failure;
  std::optional<Exit> exit;
  MINIMPI_FIELDS(command, local, stage, seconds, noise, said, exec_failure, exit)
};

struct NodeRecord {
  std::string name;
  std::string device;  // if the hostfile names one
  LoginState login;
  std::optional<LibraryIdentity> agent;
  NodeFacts facts;
  std::optional<Inventory> inventory;
  std::optional<Failure> failure;  // the agent's own
  std::vector<Failure> detours;
  Seconds silent_for = 0;
  std::vector<ProcessState> survivors;  // of the attempt to kill everything
  MINIMPI_FIELDS(name, device, login, agent, facts, inventory, failure, detours, silent_for, survivors)

  [[nodiscard]] bool joined() const { return login.stage == LoginStage::joined; }
  [[nodiscard]] bool lost() const { return login.exit || failure; }
};

struct RankRecord {
  int node = 0;
  RankState state;
  std::string last_output;
  Seconds idle_for = 0;     // since it last used the processor or read anything
  Seconds stopped_for = 0;  // by a signal or a debugger
  Seconds ended_for = 0;
  MINIMPI_FIELDS(node, state, last_output, idle_for, stopped_for, ended_for)
};

// A link that is not up, and for how long both ends have been inside MPI without getting it up.
struct PendingLink {
  int lower = 0;
  int higher = 0;
  Seconds attended_for = 0;
  MINIMPI_FIELDS(lower, higher, attended_for)
};

struct Snapshot {
  LibraryIdentity launcher;
  Settings settings;
  std::vector<Program> programs;  // without their environments
  std::vector<NodeRecord> nodes;
  std::vector<RankRecord> ranks;
  std::optional<Agreement> agreement;
  std::vector<PendingLink> pending_links;

  Seconds elapsed = 0;
  Seconds stalled_for = 0;  // since any node or rank last moved on a phase
  bool finalized = false;   // every rank has reached MPI_Finalize
  bool failed = false;      // an error has been found, so stragglers get less time
  int signal = 0;           // that told minirun to end the job
  MINIMPI_FIELDS(launcher, settings, programs, nodes, ranks, agreement, pending_links, elapsed,
                 stalled_for, finalized, failed, signal)

  [[nodiscard]] const NodeRecord& node_of(int rank) const { return nodes.at(ranks.at(rank).node); }
  [[nodiscard]] std::vector<Party> parties() const {
    static const Inventory nothing;
    std::vector<Party> all;
    for (const NodeRecord& node : nodes) all.push_back({node.inventory ? &*node.inventory : &nothing, node.device});
    return all;
  }
  [[nodiscard]] bool all_exited() const {
    return std::ranges::all_of(ranks, [](const RankRecord& rank) { return rank.state.exit.has_value(); });
  }
};

}  // namespace minimpi
