// The order in which a reduction combines its operands, and the algorithms that keep to it by
// passing messages.
#pragma once

#include <bit>

#include "runtime/collectives/collectives.hpp"

namespace minimpi {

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

// A team as a hypercube. To leave a power of two, each of the first few odd ranks hands its operand
// to the rank before it, and has no corner. Corners then pair off with the nearest first, which
// keeps the ranks' order.
struct Corners {
  explicit Corners(int ranks)
      : count(static_cast<int>(std::bit_floor<unsigned>(ranks))), pairs(ranks - count) {}

  [[nodiscard]] int corner_of(int rank) const { return rank < 2 * pairs ? rank / 2 : rank - pairs; }
  [[nodiscard]] int rank_at(int corner) const {
    return corner < pairs ? 2 * corner : corner + pairs;
  }

  int count;
  int pairs;
};

class Cube {
 public:
  // `room` is optional memory of the input's size to work in. It may be the input.
  Cube(Team& team, Bytes input, MutableBytes room, const Reduction& reduction)
      : team_(team),
        reduction_(reduction),
        corners_(team.size()),
        corner_(corners_.corner_of(team.rank())),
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

  [[nodiscard]] bool has_partner() const { return team_.rank() < 2 * corners_.pairs; }
  [[nodiscard]] bool has_corner() const { return corners_.rank_at(corner_) == team_.rank(); }

  // Leaves the result at every corner.
  Bytes double_up() {
    for (int step = 1; step < corners_.count; step *= 2) {
      absorb(across(step), everything(), everything());
    }
    return partial_;
  }

  // Leaves the result in `output` at one rank.
  void funnel_to(int root, MutableBytes output) {
    const int goal = corners_.corner_of(root);
    for (int step = 1; step < corners_.count && has_corner(); step *= 2) {
      if (((corner_ ^ goal) & step) != 0) return team_.send(partial_, across(step));
      absorb(across(step), everything());
    }
    if (team_.rank() == root) {
      has_corner() ? copy_bytes(partial_, output) : team_.receive(output, corners_.rank_at(goal));
    } else if (has_corner()) {
      team_.send(partial_, root);
    }
  }

  // Leaves each corner with its share of the result.
  void halve() {
    for (int step = 1; step < corners_.count && has_corner(); step *= 2) {
      const Range kept = share(corner_, 2 * step);
      const Range given = share(corner_ ^ step, 2 * step);
      const size_t pieces = std::min(partial_.size() / step / 2 / kShortestPiece, kMostPieces);
      pieces < 2 ? absorb(across(step), kept, given)
                 : absorb_in_pieces(across(step), kept, given, pieces);
    }
  }

  // After halve(): takes the same steps back, to leave the result in `output` at every corner.
  void join_shares(MutableBytes output) {
    const Range mine = share(corner_, corners_.count);
    copy_bytes(mine.of(partial_), mine.of(output));
    for (int step = corners_.count / 2; step > 0; step /= 2) {
      team_.exchange(share(corner_, 2 * step).of(output), across(step),
                     share(corner_ ^ step, 2 * step).of(output), across(step));
    }
  }

  // After halve(): gives each rank the range of the result that it wants.
  void deal_shares(std::span<const Range> wanted, MutableBytes output) {
    const Range held = has_corner() ? share(corner_, corners_.count) : Range{};
    const Range asked = wanted[team_.rank()];
    const auto in_output = [&](Range range) {
      return Range{range.begin - asked.begin, range.end - asked.begin}.of(output);
    };
    copy_bytes(held.of(partial_), held.of(ours_));
    std::vector<Team::Part> outgoing;
    std::vector<Team::Part> incoming;
    for (int rank = 0; rank < team_.size(); ++rank) {
      const Range part = wanted[rank].within(held);
      if (rank != team_.rank() && !part.empty()) outgoing.push_back({rank, part.of(ours_)});
    }
    for (int corner = 0; corner < corners_.count && !asked.empty(); ++corner) {
      const Range part = share(corner, corners_.count).within(asked);
      if (corners_.rank_at(corner) == team_.rank()) {
        copy_bytes(part.of(ours_), in_output(part));
      } else if (!part.empty()) {
        incoming.push_back({corners_.rank_at(corner), in_output(part)});
      }
    }
    team_.exchange_all(outgoing, incoming);
  }

 private:
  static constexpr size_t kShortestPiece = 256 << 10;
  static constexpr size_t kMostPieces = 8;

  [[nodiscard]] int across(int step) const { return corners_.rank_at(corner_ ^ step); }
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
    combine_with(other, kept);
    partial_ = ours_;
  }

  // Combines each piece while the next ones travel.
  void absorb_in_pieces(int other, Range kept, Range given, size_t count) {
    // Ranks that disagree on the size would also cut it differently, and wait for ever.
    team_.exchange({}, other, {}, other);
    const auto piece = [&](Range range, size_t index) {
      const size_t element = reduction_.element_size();
      const size_t elements = (range.end - range.begin) / element;
      return Range{range.begin + elements * index / count * element,
                   range.begin + elements * (index + 1) / count * element};
    };
    const MutableBytes sent(const_cast<std::byte*>(partial_.data()), partial_.size());
    std::vector<Team::Part> outgoing;
    std::vector<Team::Part> incoming;
    for (size_t index = 0; index < count; ++index) {
      outgoing.push_back({other, piece(given, index).of(sent)});
      incoming.push_back({other, piece(kept, index).of(spare_)});
    }
    team_.exchange_all(outgoing, incoming,
                       [&](size_t index) { combine_with(other, piece(kept, index)); });
    partial_ = ours_;
  }

  void combine_with(int other, Range range) {
    const Bytes own = range.of(partial_);
    const Bytes theirs = range.of(spare_);
    const bool own_first = team_.rank() < other;
    reduction_.combine(own_first ? own : theirs, own_first ? theirs : own, range.of(ours_));
  }

  Team& team_;
  const Reduction& reduction_;
  Corners corners_;
  int corner_;
  Scratch first_;
  Scratch second_;
  MutableBytes ours_;
  MutableBytes spare_;
  Bytes partial_;  // the input, and later `ours_`
};

}  // namespace minimpi
