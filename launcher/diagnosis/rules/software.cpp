// Files that are missing, or that differ from node to node.
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/rules/rules.hpp"

namespace minimpi::rules {
namespace {

std::string identify(const LibraryIdentity& software) {
  return fmt::format("{}, minimpi {} (protocol {})", software.path, software.version, software.protocol);
}

// Where the same step went well, which shows that the command line is not at fault.
std::vector<Seen> failure_and_contrast(const Case& c, const Failure& failure) {
  std::vector<Seen> seen{{failure.text()}};
  const auto started = std::ranges::find_if(c.job.ranks, [](const RankRecord& rank) { return rank.state.library.has_value(); });
  if (started != c.job.ranks.end()) seen.push_back({"the program started", started->node});
  return seen;
}

}  // namespace

void version_mismatch(Case& c) {
  const LibraryIdentity& ours = c.job.launcher;
  for (const int node : c.open_nodes()) {
    const auto& agent = c.job.nodes[node].agent;
    if (!agent || agent->protocol == ours.protocol) continue;
    c.claim_node(node, {.summary = "minirun on <hosts> is of another release than this one",
                        .seen = {{"there it is " + identify(*agent)}, {"here it is " + identify(ours)}},
                        .fix = "install the same release on every node"});
  }
  for (const RankRecord& rank : c.job.ranks) {
    const auto& library = rank.state.library;
    if (!library || library->protocol == ours.protocol) continue;
    c.claim_rank(rank.state.rank, {.summary = "<ranks> on <hosts> loaded the library of another release than minirun's",
                                   .seen = {{"the library is " + identify(*library)}, {"minirun is " + identify(ours)}},
                                   .fix = "use the minirun that came with that library, or check LD_LIBRARY_PATH and rebuild with this minicc"});
  }
}

void directory_missing(Case& c) {
  for (const int rank : c.open_casualties()) {
    const auto& failure = c.state(rank).exec_failure;
    if (!failure || failure->operation != "chdir") continue;
    c.claim_rank(rank, {.summary = fmt::format("the working directory {} cannot be entered on <hosts>", failure->detail),
                        .seen = {{failure->text()}},
                        .fix = "start from a directory that every node has, or pass -wdir DIR"});
  }
}

void program_missing(Case& c) {
  for (const int rank : c.open_casualties()) {
    const auto& failure = c.state(rank).exec_failure;
    if (!failure) continue;
    c.claim_rank(rank, {.summary = "the program cannot be started on <hosts>",
                        .seen = failure_and_contrast(c, *failure),
                        .fix = "put it at the same path on every node, and make it executable"});
  }
}

}  // namespace minimpi::rules
