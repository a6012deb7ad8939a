// Every rule, with its code and what its claims mean unless they say otherwise.
#pragma once

#include <span>

#include "common/finding.hpp"
#include "diagnosis/model/comparison.hpp"

namespace minimpi {

class Case;

// What a claim means for the job. The policy has a row for each.
enum class Effect {
  failure,          // it cannot go on
  failed_start,     // nor could it get going: its first traffic does not get through
  slow_login,       // an agent has yet to start
  late_rank,        // others wait for a rank to call MPI_Init
  stalled_start,    // MPI_Init does not return
  slow_start,       // nobody has come as far as to wait for anybody
  paused_start,     // others wait in start-up for a rank that something has stopped
  idle_launch,      // another launcher has no rank running, and does nothing
  held_launch,      // one of its processes is blocked on something that should not take time
  outage,           // a path is out, and may return
  silence,          // a node or a link has gone quiet, and nothing shows why
  pause,            // something has stopped a rank
  delay,            // ranks, or their output, are waited for
  kernel_wait,      // a rank is blocked in the kernel
  blocked_rank,     // others wait for a rank that is outside MPI, and does nothing
  busy_rank,        // or for one that computes, or is in a timed sleep
  likely_deadlock,  // every rank waits, and the record shows why but proves nothing
  stall,            // every rank waits
  overrun,          // it is still running
  slowdown,         // it runs, but on a lesser network than it might
  oddity,           // it runs, but something is not as it should be
  notice,           // nothing is wrong, but the user must know
  remark,           // worth knowing, for whoever asks
};

// Where a rule applies.
enum class Scope {
  always,
  own_agent,   // it is about our agent, which a job of another launcher's can do without
  own_login,   // the same, but it may show why that launcher's own logins are stuck
  own_node,    // it is about our line to a node, which such a job can do without too
  aside,       // it does not bear on how the job runs, so miniwatch says it only beside a fault
  of_a_stall,  // the same, or beside a stall
  followed,    // by minirun or miniwatch
  watch,
  attach,
  doctor,
};

// What trials could add to an error.
enum class TrialNeed {
  none,
  in_case,  // the job's MPI may well be innocent, so only a cure is worth telling
  to_find_the_cause,
  to_go_round,    // a setting may avoid the faulty path
  if_inside_mpi,  // to find the cause, if the rank ended in there
};

struct RuleEntry {
  std::string_view code;  // stable: scripts depend on it
  void (*rule)(Case&);
  Effect effect;
  Grounds grounds;
  Scope scope = Scope::always;
  Blame blame = Blame::nobody;  // if the finding alone proves it
  TrialNeed trials = TrialNeed::none;
};

// Causes come before their effects, and specific rules before vague ones.
std::span<const RuleEntry> all_rules();
// Null for a code that no rule has.
const RuleEntry* rule_with_code(std::string_view code);
// Whose fault an error with this code is; nobody, if that takes a comparison to tell.
Blame blame_for(std::string_view code);

}  // namespace minimpi
