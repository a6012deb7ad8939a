// The reductions that give each rank a prefix.
#include "runtime/collectives/collectives.hpp"

namespace minimpi {
namespace {

// Each step doubles how far back `partial` reaches, and hands what it added to also().
template <class Also>
void scan_by_doubling(Team& team, MutableBytes partial, const Reduction& reduction, Also also) {
  const Scratch earlier(partial.size());
  for (int distance = 1; distance < team.size(); distance *= 2) {
    const int to = team.rank() + distance < team.size() ? team.rank() + distance : Team::kNobody;
    const int from = team.rank() >= distance ? team.rank() - distance : Team::kNobody;
    team.exchange(partial, to, earlier.bytes(), from);
    if (from == Team::kNobody) continue;
    reduction.combine(earlier.bytes(), partial, partial);
    also(earlier.bytes());
  }
}

}  // namespace

void scan(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  copy_bytes(input, output);
  scan_by_doubling(team, output, reduction, [](Bytes) {});
}

void exclusive_scan(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  const Scratch inclusive(input.size());
  copy_bytes(input, inclusive.bytes());
  bool first = true;
  scan_by_doubling(team, inclusive.bytes(), reduction, [&](Bytes earlier) {
    std::exchange(first, false) ? copy_bytes(earlier, output)
                                : reduction.combine(earlier, output, output);
  });
}

}  // namespace minimpi
