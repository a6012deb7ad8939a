// Reductions within one tier.
#include "runtime/collectives/cube.hpp"
#include "runtime/collectives/flat.hpp"

namespace minimpi::flat {
namespace {

// From here on, it pays to have each rank combine only a share of the elements.
constexpr size_t kLongReduction = 32 << 10;
static_assert(kLongReduction < ShmBarrier::kResultSize);

// Combines operands that are all within reach, in the order that Cube would.
template <class OperandOf>
class Fold {
 public:
  Fold(int ranks, const Reduction& reduction, OperandOf operand_of)
      : corners_(ranks), reduction_(reduction), operand_of_(operand_of) {}

  // It must overlap no operand.
  void into(MutableBytes result) const {
    const Scratch spare(result.size() * std::countr_zero<unsigned>(corners_.count));
    copy_bytes(subtree(0, corners_.count, result, spare.bytes()), result);
  }

 private:
  // The answer is in `room`, unless it is a bare operand.
  [[nodiscard]] Bytes subtree(int corner, int count, MutableBytes room, MutableBytes spare) const {
    if (count > 1) {
      const MutableBytes deeper = spare.subspan(room.size());
      const Bytes left = subtree(corner, count / 2, spare.first(room.size()), deeper);
      reduction_.combine(left, subtree(corner + count / 2, count / 2, room, deeper), room);
      return room;
    }
    const int rank = corners_.rank_at(corner);
    if (corner >= corners_.pairs) return operand_of_(rank);
    reduction_.combine(operand_of_(rank), operand_of_(rank + 1), room);
    return room;
  }

  Corners corners_;
  const Reduction& reduction_;
  OperandOf operand_of_;
};

void allreduce_by_shm_barrier(Team& team, Bytes input, MutableBytes output,
                              const Reduction& reduction) {
  team.agree_on(input.size());
  copy_bytes(input, team.bounce_buffer_of(team.rank()));
  const Fold fold(team.size(), reduction,
                  [&](int rank) { return team.bounce_buffer_of(rank).first(input.size()); });
  const Bytes result =
      team.shm_barrier([&](MutableBytes room) { fold.into(room.first(input.size())); });
  copy_bytes(result.first(input.size()), output);
}

bool suits_bounce_buffers(const Team& team, Bytes input, const Reduction& reduction) {
  return input.size() >= kLongReduction && team.shares_memory() && team.size() > 1 &&
         reduction.element_size() <= Segment::kBounceBufferSize / team.size();
}

// A bounce buffer's worth at a time. Each rank puts out the shares that others will combine,
// combines its own into the gap, and then takes every share of the result, unless `output` is
// empty.
void reduce_on_bounce_buffers(Team& team, Bytes input, MutableBytes output,
                              const Reduction& reduction) {
  team.agree_on(input.size());
  const size_t element = reduction.element_size();
  const MutableBytes bounce = team.bounce_buffer_of(team.rank());
  const size_t most = bounce.size() / element * element;
  for (size_t start = 0; start < input.size(); start += most) {
    const Bytes block = input.subspan(start, std::min(most, input.size() - start));
    const auto share_of = [&](int rank) {
      const size_t count = block.size() / element;
      return Range{count * rank / team.size() * element,
                   count * (rank + 1) / team.size() * element};
    };
    const Range own = share_of(team.rank());
    for (const Range others : {Range{0, own.begin}, Range{own.end, block.size()}}) {
      copy_bytes(others.of(block), others.of(bounce));
    }
    flat::barrier(team);
    Fold(team.size(), reduction, [&](int rank) {
      return own.of(rank == team.rank() ? block : Bytes(team.bounce_buffer_of(rank)));
    }).into(own.of(bounce));
    flat::barrier(team);
    for (int step = 0; !output.empty() && step < team.size(); ++step) {
      const Range share = share_of(team.ahead(step));
      copy_bytes(share.of(team.bounce_buffer_of(team.ahead(step))),
                 share.of(output.subspan(start)));
    }
    // A shorter block has other shares, so nobody may still be reading this one.
    if (input.size() - start < 2 * most) flat::barrier(team);
  }
}

}  // namespace

void reduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction, int root) {
  if (suits_bounce_buffers(team, input, reduction)) {
    return reduce_on_bounce_buffers(team, input, team.rank() == root ? output : MutableBytes{},
                                    reduction);
  }
  const bool is_short = input.size() < kLongReduction;
  Cube cube(team, input, output, reduction);
  if (is_short || team.size() < 4) return cube.funnel_to(root, output);
  std::vector<Range> wanted(team.size());
  wanted[root] = {0, input.size()};
  cube.halve();
  cube.deal_shares(wanted, output);
}

void allreduce(Team& team, Bytes input, MutableBytes output, const Reduction& reduction) {
  if (suits_bounce_buffers(team, input, reduction)) {
    return reduce_on_bounce_buffers(team, input, output, reduction);
  }
  const bool is_short = input.size() < kLongReduction;
  if (is_short && team.has_shm_barrier()) {
    return allreduce_by_shm_barrier(team, input, output, reduction);
  }
  Cube cube(team, input, output, reduction);
  if (!cube.has_corner()) return team.receive(output, team.rank() - 1);
  if (is_short) {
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

}  // namespace minimpi::flat
