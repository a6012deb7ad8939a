// A job that Slurm has ended, or is about to.
#include "diagnosis/rules/describe.hpp"
#include "diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

// slurmstepd prints this before it signals the step:
// *** STEP 3.0 ON node1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***
std::string_view cancellation(const NodeRecord& node) {
  if (!node.login.by_slurm) return {};
  for (const std::string_view line : split(node.login.said, "\n")) {
    if (contains(line, "*** STEP ") && contains(line, " CANCELLED AT ")) return line;
  }
  return {};
}

// Without how each ended, which is Slurm's doing.
std::vector<Seen> last_seen(const Snapshot& job) {
  std::vector<Seen> seen;
  for (const RankRecord& rank : job.ranks) {
    if (rank.unseen) continue;
    seen.push_back(
        {.text = last_whereabouts(rank) + describe_kept_stack(job, rank), .rank = rank.state.rank});
  }
  return seen;
}

}  // namespace

void time_limit(Case& c) {
  const Snapshot& job = c.job;
  const bool has_succeeded = job.launcher_exit && !job.launcher_has_failed() && job.signal == 0;
  if (!job.nears_time_limit() || has_succeeded || c.open_nodes().empty()) return;
  c.claim({.summary = job.elapsed < *job.time_limit
                          ? fmt::format("the job was within {:g} s of its time limit", kLastMoments)
                          : "the job had reached its time limit",
           .seen = last_seen(job),
           .fix = "if the ranks were getting on, ask for more with --time"});
}

void slurm_ended(Case& c) {
  // It may have cancelled only our agents, which another launcher's job can do without.
  if (c.job.has_launcher() && !c.job.stopping && c.job.signal == 0) return;
  const auto node = std::ranges::find_if(
      c.job.nodes, [](const NodeRecord& each) { return !cancellation(each).empty(); });
  if (node == c.job.nodes.end()) return;
  const std::string_view line = cancellation(*node);
  const bool out_of_time = contains(line, "DUE TO TIME LIMIT");
  // An srun that has made its own job ends that too, whenever it is done.
  if (c.job.launch.has_own_job && !contains(line, "DUE TO")) return;

  std::vector<Seen> seen = quote_last_lines("srun said", line.substr(line.find("***")));
  std::ranges::move(last_seen(c.job), std::back_inserter(seen));
  c.claim({.summary = out_of_time ? "Slurm ended the job at its time limit" : "Slurm ended the job",
           .seen = seen,
           .fix = out_of_time ? "if the ranks were getting on, ask for more with --time"
                              : "sacct says who or what cancelled it"});
  c.excuse_everyone();
}

}  // namespace minimpi::rules
