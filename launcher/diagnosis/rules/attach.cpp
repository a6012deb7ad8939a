// What attach found, and did not.
#include <fmt/core.h>

#include "common/text.hpp"
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {

void no_such_job(Case& c) {
  if (c.job.mode != Mode::attach || !c.job.ranks.empty() || c.has_error() ||
      c.job.programs.empty()) {
    return;
  }
  c.claim({.summary = fmt::format("no process of {} was found",
                                  shell_command(c.job.programs.at(0).arguments)),
           .seen = {{"searched " + name_nodes(c.job, c.open_nodes())}},
           .fix = "give the program's name as ps shows it, and the hosts that it runs on, as the "
                  "user who started it"});
}

void ranks_missing(Case& c) {
  std::vector<int> missing;
  for (const RankRecord& rank : c.job.ranks) {
    if (rank.unseen) missing.push_back(rank.state.rank);
  }
  if (missing.empty()) return;
  c.claim({Severity::warning,
           fmt::format("{} of {} could not be found", name_ranks(missing), c.job.ranks.size()),
           {},
           {},
           {{"searched " + name_nodes(c.job, c.open_nodes())}},
           "if those are all the job's hosts and it is one program, they have ended or never "
           "started, and the rest wait for them"});
}

void ranks_unnumbered(Case& c) {
  if (!c.job.renumbered) return;
  c.claim({Severity::warning,
           "ranks are numbered in the order in which they were found",
           {},
           {},
           {{"some processes have no rank in their environment, or two have the same"}},
           "if several jobs run this program, name only the hosts of one"});
}

void where_ranks_are(Case& c) {
  if (c.job.mode != Mode::attach || c.job.ranks.empty() || c.has_shown_everyone()) return;
  c.claim({Severity::note, "where the ranks are", {}, {}, merged_stacks(c.job)});
}

}  // namespace minimpi::rules
