// The collectives that combine data.
#include <bit>

#include "runtime/collectives/collectives.hpp"

namespace minimpi {
namespace {

// From here on, it pays to have each rank combine only a share of the elements.
constexpr size_t kLongReduction = 32 << 10;

struct Range {
  size_t begin;
  size_t end;

  [[nodiscard]] Range within(Range other) const {
    return {std::clamp(begin, other.begin, other.end), std::clamp(end, other.begin, other.end)};
  }
  [[nodiscard]] bool empty() const { return begin == end; }
  template <class Span>
  [[nodiscard]] Span of(Span whole) const {
    return whole.subspan(begin, end - begin);
  }
};

// A reduction on a hypercube. To leave a power of two, each of the first few odd ranks hands its
// operand to the rank before it, and has no corner. Corners then pair off with the nearest first,
// which keeps the ranks' order, and makes one tree of all the algorithms here.
class Cube {
 public:
  // `room` is optional memory of the input's size to work in. It may be the input.
  Cube(Team& team, Bytes input, MutableBytes room, const Reduction& reduction)
      : team_(team),
        reduction_(reduction),
        corners_(static_cast<int>(std::bit_floor<unsigned>(team.size()))),
        pairs_(team.size() - corners_),
        corner_(corner_of(team.rank())),
        first_(room.empty() ? input.size() : 0),
        second_(input.size()),
        ours_(room.empty() ? first_.bytes() : room),
        spare_(second_.bytes()),
        partial_(input) {
    team.agree_on(input.size());
    if (!has_corner()) {
      team.send(input, team.rank() - 1);
    } else if (has_partner()) {
      absorb(team.rank() + 1, everything());
    }
  }

  [[nodiscard]] bool has_partner() const { return team_.rank() < 2 * pairs_; }
  [[nodiscard]] bool has_corner() const { return rank_at(corner_) == team_.rank(); }

  // Leaves the result at every corner.
  Bytes double_up() {
    for (int step = 1; step < corners_; step *= 2) absorb(across(step), everything(), everything());
    return partial_;
  }

  // Leaves the result in `output` at one rank.
  void funnel_to(int root, MutableBytes output) {
    const int goal = corner_of(root);
    for (int step = 1; step < corners_ && has_corner(); step *= 2) {
      if (((corner_ ^ goal) & step) != 0) return team_.send(partial_, across(step));
      absorb(across(step), everything());
    }
    if (team_.rank() == root) {
      has_corner() ? copy_bytes(partial_, output) : team_.receive(output, rank_at(goal));
    } else if (has_corner()) {
      team_.send(partial_, root);
    }
  }

  // Leaves each corner with its share of the result.
  void halve() {
    for (int step = 1; step < corners_ && has_corner(); step *= 2) {
      absorb(across(step), share(corner_, 2 * step), share(corner_ ^ step, 2 * step));
    }
  }

  // After halve(): takes the same steps back, to leave the result in `output` at every corner.
  void join_shares(MutableBytes output) {
    const Range mine = share(corner_, corners_);
    copy_bytes(mine.of(partial_), mine.of(output));
    for (int step = corners_ / 2; step > 0; step /= 2) {
      team_.exchange(share(corner_, 2 * step).of(output), across(step),
                     share(corner_ ^ step, 2 * step).of(output), across(step));
    }
  }

  // After halve(): gives each rank the range of the result that it wants.
  void deal_shares(std::span<const Range> wanted, MutableBytes output) {
    const Range held = has_corner() ? share(corner_, corners_) : Range{};
    const Range asked = wanted[team_.rank()];
    const auto in_output = [&](Range range) {
      return Range{range.begin - asked.begin, range.end - asked.begin}.of(output);
    };
    settle(held);
    std::vector<Team::Part> outgoing;
    std::vector<Team::Part> incoming;
    for (int rank = 0; rank < team_.size(); ++rank) {
      const Range part = wanted[rank].within(held);
      if (rank != team_.rank() && !part.empty()) outgoing.push_back({rank, part.of(ours_)});
    }
    for (int corner = 0; corner < corners_ && !asked.empty(); ++corner) {
      const Range part = share(corner, corners_).within(asked);
      if (rank_at(corner) == team_.rank()) {
        copy_bytes(part.of(ours_), in_output(part));
      } else if (!part.empty()) {
        incoming.push_back({rank_at(corner), in_output(part)});
      }
    }
    team_.exchange_all(outgoing, incoming);
  }

 private:
  [[nodiscard]] int corner_of(int rank) const {
    return rank < 2 * pairs_ ? rank / 2 : rank - pairs_;
  }
  [[nodiscard]] int rank_at(int corner) const {
    return corner < pairs_ ? 2 * corner : corner + pairs_;
  }
  [[nodiscard]] int across(int step) const { return rank_at(corner_ ^ step); }
  [[nodiscard]] Range everything() const { return {0, partial_.size()}; }

  // What a corner looks after once the elements have been halved into that many shares.
  [[nodiscard]] Range share(int corner, int shares) const {
    Range range = everything();
    const size_t element = reduction_.element_size();
    for (int step = 1; step < shares && !range.empty(); step *= 2) {
      const size_t middle = range.begin + (range.end - range.begin) / element / 2 * element;
      ((corner & step) != 0 ? range.begin : range.end) = middle;
    }
    return range;
  }

  // Combines a range of ours with the other rank's, perhaps giving it another in return.
  void absorb(int other, Range kept, std::optional<Range> given = {}) {
    team_.exchange(given ? given->of(partial_) : Bytes{}, given ? other : Team::kNobody,
                   kept.of(spare_), other);
    if (other > team_.rank()) {
      reduction_.combine(kept.of(partial_), kept.of(spare_));
      std::swap(ours_, spare_);
      partial_ = ours_;
    } else {
      settle(kept);
      reduction_.combine(kept.of(spare_), kept.of(ours_));
    }
  }

  // The input is not ours to write, and is copied only once that is needed.
  void settle(Range range) {
    copy_bytes(range.of(partial_), range.of(ours_));
    partial_ = ours_;
  }

  Team& team_;
  const Reduction& reduction_;
  int corners_;
  int pairs_;
  int corner_;
  Scratch first_;
  Scratch second_;
  MutableBytes ours_;
  MutableBytes spare_;
  Bytes partial_;  // the input, and later `ours_`
};

// Each step doubles how far back `partial` reaches, and hands what it added to also().
template <class Also>
void scan_by_doubling(Team& team, MutableBytes partial, const Reduction& reduction, Also also) {
  const Scratch earlier(partial.size());
  for (int distance = 1; distance < team.size(); distance *= 2) {
    const int to = team.rank() + distance < team.size() ? team.rank() + distance : Team::kNobody;
    const int from = team.rank() >= distance ? team.rank() - distance : Team::kNobody;
    team.exchange(partial, to, earlier.bytes(), from);
    if (from == Team::kNobody) continue;
    reduction.combine(earlier.bytes(), partial);
    also(earlier.bytes());
  }
}

}  // namespace

void reduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction, int root) {
  Cube cube(team, input, output, reduction);
  if (input.size() < kLongReduction || team.size() < 4) return cube.funnel_to(root, output);
  std::vector<Range> wanted(team.size());
  wanted[root] = {0, input.size()};
  cube.halve();
  cube.deal_shares(wanted, output);
}

void allreduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  Cube cube(team, input, output, reduction);
  if (!cube.has_corner()) return team.receive(output, team.rank() - 1);
  if (input.size() < kLongReduction) {
    copy_bytes(cube.double_up(), output);
  } else {
    cube.halve();
    cube.join_shares(output);
  }
  if (cube.has_partner()) team.send(output, team.rank() + 1);
}

void reduce_scatter(Team& team, Bytes input, MutableBytes output, const Reduction& reduction,
                    std::span<const size_t> sizes) {
  std::vector<Range> wanted;
  wanted.reserve(sizes.size());
  for (size_t start = 0; const size_t size : sizes) {
    wanted.push_back({start, start + size});
    start += size;
  }
  Cube cube(team, input, {}, reduction);
  cube.halve();
  cube.deal_shares(wanted, output);
}

void scan(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  copy_bytes(input, output);
  scan_by_doubling(team, output, reduction, [](Bytes) {});
}

void exclusive_scan(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  const Scratch inclusive(input.size());
  copy_bytes(input, inclusive.bytes());
  bool first = true;
  scan_by_doubling(team, inclusive.bytes(), reduction, [&](Bytes earlier) {
    std::exchange(first, false) ? copy_bytes(earlier, output) : reduction.combine(earlier, output);
  });
}

}  // namespace minimpi
