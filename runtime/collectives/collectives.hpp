// The collectives, on runs of bytes. Datatypes and argument checks stop short of here, and each
// function picks its own algorithm.
#pragma once

#include <numeric>

#include "runtime/collectives/team.hpp"
#include "runtime/datatypes/reduction.hpp"

namespace minimpi {

// One run of bytes for each rank of the team. Those that are sent are never written.
using Blocks = std::span<const MutableBytes>;

inline size_t size_of(Blocks blocks) {
  return std::transform_reduce(blocks.begin(), blocks.end(), size_t{0}, std::plus(),
                               [](MutableBytes block) { return block.size(); });
}

void barrier(Team& team);
void broadcast(Team& team, MutableBytes data, int root);

// `mine` may be this rank's block of `all`. In the first two, `all` counts only at the root.
void gather(Team& team, Bytes mine, Blocks all, int root);
void scatter(Team& team, Blocks all, MutableBytes mine, int root);
void allgather(Team& team, Bytes mine, Blocks all);

void alltoall(Team& team, Blocks outgoing, Blocks incoming);
// Every block, on every rank, is of one size.
void uniform_alltoall(Team& team, Blocks outgoing, Blocks incoming);

// Operands always combine in rank order, along a tree that depends only on the team's size and
// which ranks share a node. So an operation need not commute, and a result has the same bits on
// every rank and in every run. `output` may start where `input` does.

// `output` counts only at the root.
void reduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction, int root);
void allreduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction);
// Rank r gets the next sizes[r] bytes of the result.
void reduce_scatter(Team& team, Bytes input, MutableBytes output, const Reduction& reduction,
                    std::span<const size_t> sizes);
void scan(Team& team, Bytes input, MutableBytes output, const Reduction& reduction);
// `output` does not count at rank 0.
void exclusive_scan(Team& team, Bytes input, MutableBytes output, const Reduction& reduction);

}  // namespace minimpi
