// The collectives in which only one rank of each node uses the network.
#include <numeric>

#include "runtime/collectives/flat.hpp"

namespace minimpi {

void barrier(Team& team) {
  if (!team.has_tiers()) return flat::barrier(team);
  Team::Tiers tiers = team.tiers();
  flat::check_in(tiers.node, tiers.leader);
  if (tiers.leads()) flat::barrier(tiers.leaders);
  flat::release(tiers.node, tiers.leader);
}

void broadcast(Team& team, MutableBytes data, int root) {
  if (!team.has_tiers()) return flat::broadcast(team, data, root);
  Team::Tiers tiers = team.tiers(root);
  try {
    if (tiers.leads()) flat::broadcast(tiers.leaders, data, tiers.root);
  } catch (const MpiError&) {
    flat::broadcast_failure(tiers.node, tiers.leader);
    throw;
  }
  flat::broadcast(tiers.node, data, tiers.leader);
}

void reduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction, int root) {
  if (!team.has_tiers()) return flat::reduce(team, input, output, reduction, root);
  Team::Tiers tiers = team.tiers(root);
  const Scratch scratch(tiers.leads() && team.rank() != root ? input.size() : 0);
  const MutableBytes partial = team.rank() == root ? output : scratch.bytes();
  flat::reduce(tiers.node, input, partial, reduction, tiers.leader);
  if (tiers.leads()) flat::reduce(tiers.leaders, partial, partial, reduction, tiers.root);
}

void allreduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  if (!team.has_tiers()) return flat::allreduce(team, input, output, reduction);
  Team::Tiers tiers = team.tiers();
  flat::reduce(tiers.node, input, output, reduction, tiers.leader);
  if (tiers.leads()) flat::allreduce(tiers.leaders, output, output, reduction);
  flat::broadcast(tiers.node, output, tiers.leader);
}

void reduce_scatter(Team& team, Bytes input, MutableBytes output, const Reduction& reduction,
                    std::span<const size_t> sizes) {
  if (!team.has_tiers()) return flat::reduce_scatter(team, input, output, reduction, sizes);
  Team::Tiers tiers = team.tiers();
  const Scratch partial(tiers.leads() ? input.size() : 0);
  flat::reduce(tiers.node, input, partial.bytes(), reduction, tiers.leader);
  if (!tiers.leads()) return scatter(tiers.node, {}, output, tiers.leader);

  const std::span<const int> firsts = team.first_ranks_of_runs();
  std::vector<size_t> run_sizes;
  for (size_t run = 0; run < firsts.size(); ++run) {
    const int end = run + 1 < firsts.size() ? firsts[run + 1] : team.size();
    run_sizes.push_back(std::reduce(sizes.begin() + firsts[run], sizes.begin() + end));
  }
  MutableBytes rest = partial.bytes().first(run_sizes[tiers.leaders.rank()]);
  flat::reduce_scatter(tiers.leaders, partial.bytes(), rest, reduction, run_sizes);
  std::vector<MutableBytes> blocks;
  for (const size_t size : sizes.subspan(team.rank(), tiers.node.size())) {
    blocks.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
  scatter(tiers.node, blocks, output, tiers.leader);
}

}  // namespace minimpi
