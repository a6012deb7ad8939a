// The collectives that move a block to or from each rank.
#include <numeric>

#include "runtime/collectives/collectives.hpp"

namespace minimpi {
namespace {

// Below this size the number of steps is what counts, and above it the bytes that a rank sends.
constexpr size_t kLongAllgather = 64 << 10;

// Every other rank's block. Each rank starts with its neighbour, so that they do not all call on
// the same one at once.
std::vector<Team::Part> parts_of_others(const Team& team, Blocks blocks, int step) {
  std::vector<Team::Part> parts;
  parts.reserve(team.size() - 1);
  for (int i = 1; i < team.size(); ++i) {
    const int other = team.ahead(i * step);
    parts.push_back({other, blocks[other]});
  }
  return parts;
}

// Bruck's algorithm: a rank lines up the blocks of those behind it, and each step doubles the line.
void allgather_by_doubling(Team& team, Blocks all, size_t total) {
  const Scratch scratch(total);
  const MutableBytes line = scratch.bytes();
  std::vector<size_t> starts(team.size() + 1);
  for (int i = 0; i < team.size(); ++i) starts[i + 1] = starts[i] + all[team.ahead(-i)].size();
  const auto stretch = [&](int first, int count) {
    return line.subspan(starts[first], starts[first + count] - starts[first]);
  };

  copy_bytes(all[team.rank()], line);
  for (int known = 1; known < team.size(); known *= 2) {
    const int count = std::min(known, team.size() - known);
    team.exchange(stretch(0, count), team.ahead(known), stretch(known, count), team.ahead(-known));
  }
  for (int i = 1; i < team.size(); ++i) copy_bytes(stretch(i, 1), all[team.ahead(-i)]);
}

}  // namespace

void gather(Team& team, Bytes mine, Blocks all, int root) {
  if (team.rank() != root) return team.send(mine, root);
  team.exchange_all({}, parts_of_others(team, all, 1));
  team.send_to_self(mine, all[root]);
}

void scatter(Team& team, Blocks all, MutableBytes mine, int root) {
  if (team.rank() != root) return team.receive(mine, root);
  team.exchange_all(parts_of_others(team, all, 1), {});
  team.send_to_self(all[root], mine);
}

void allgather(Team& team, Bytes mine, Blocks all) {
  const size_t total = std::transform_reduce(all.begin(), all.end(), size_t{0}, std::plus(),
                                             [](MutableBytes block) { return block.size(); });
  team.agree_on(total);
  team.send_to_self(mine, all[team.rank()]);
  if (total < kLongAllgather && team.size() > 3) return allgather_by_doubling(team, all, total);
  // Round a ring, each rank passing on the block that it got in the step before.
  for (int step = 0; step < team.size() - 1; ++step) {
    team.exchange(all[team.ahead(-step)], team.ahead(1), all[team.ahead(-step - 1)],
                  team.ahead(-1));
  }
}

void alltoall(Team& team, Blocks outgoing, Blocks incoming) {
  team.exchange_all(parts_of_others(team, outgoing, 1), parts_of_others(team, incoming, -1));
  team.send_to_self(outgoing[team.rank()], incoming[team.rank()]);
}

}  // namespace minimpi
