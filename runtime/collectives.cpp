#include "runtime/collectives.hpp"

#include <bit>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

// Uninitialised room, which is on the stack when it is small.
class Scratch {
 public:
  explicit Scratch(size_t size)
      : heap_(size > sizeof local_ ? new std::byte[size] : nullptr),
        bytes_(heap_ ? heap_.get() : local_.data(), size) {}
  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

 private:
  alignas(std::max_align_t) std::array<std::byte, 512> local_;
  std::unique_ptr<std::byte[]> heap_;
  MutableBytes bytes_;
};

void copy(Bytes from, MutableBytes to) {
  if (from.data() != to.data()) std::ranges::copy(from, to.begin());
}

}  // namespace

void Collective::exchange(Bytes outgoing, int to, MutableBytes incoming, int from) {
  const uint32_t context = comm_.context + 1;
  Request sending;
  Request receiving;
  if (to != kNobody) engine_.send(sending, outgoing, comm_.in_world(to), {context, comm_.rank, 0});
  if (from != kNobody) {
    engine_.receive(receiving, incoming, comm_.in_world(from), {context, from, 0});
  }
  engine_.wait_until([&] { return !sending.pending && !receiving.pending; });
  if (receiving.message_size != incoming.size()) {
    reject(receiving.truncated() ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER,
           "count and datatype make {} bytes here, but {} on rank {}", incoming.size(),
           receiving.message_size, from);
  }
}

// Dissemination: after each round, a rank has heard from twice as many.
void Collective::barrier() {
  for (int distance = 1; distance < comm_.size; distance *= 2) {
    exchange({}, (comm_.rank + distance) % comm_.size, {},
             (comm_.rank - distance + comm_.size) % comm_.size);
  }
}

// A binomial tree: a rank's parent is the rank without its lowest set bit.
void Collective::broadcast(MutableBytes data, int root) {
  const int place = (comm_.rank - root + comm_.size) % comm_.size;
  const int span =
      place == 0 ? static_cast<int>(std::bit_ceil<unsigned>(comm_.size)) : place & -place;
  if (place != 0) receive(data, (place - span + root) % comm_.size);
  for (int step = span / 2; step > 0; step /= 2) {
    if (place + step < comm_.size) send(data, (place + step + root) % comm_.size);
  }
}

// The same tree, upwards to rank 0 whichever the root is, to keep the order.
void Collective::reduce(Bytes input, MutableBytes output, Reduction reduction, int root) {
  const bool leaf = comm_.rank % 2 == 1;
  const Scratch first(leaf ? 0 : input.size());
  const Scratch second(leaf ? 0 : input.size());
  Bytes partial = input;
  for (int step = 1; step < comm_.size; step *= 2) {
    if ((comm_.rank & step) != 0) {
      send(partial, comm_.rank - step);
      break;
    }
    if (comm_.rank + step >= comm_.size) continue;
    const MutableBytes next = (partial.data() == first.bytes().data() ? second : first).bytes();
    receive(next, comm_.rank + step);
    reduction.combine(partial.data(), next.data(), reduction.count);
    partial = next;
  }
  if (comm_.rank == 0 && root == 0) {
    copy(partial, output);
  } else if (comm_.rank == 0) {
    send(partial, root);
  } else if (comm_.rank == root) {
    receive(output, 0);
  }
}

// Recursive doubling. To leave a power of two, the first few even ranks let a neighbour stand in.
void Collective::allreduce(Bytes input, MutableBytes output, Reduction reduction) {
  const int players = static_cast<int>(std::bit_floor<unsigned>(comm_.size));
  const int pairs = comm_.size - players;
  const bool paired = comm_.rank < 2 * pairs;
  if (paired && comm_.rank % 2 == 0) {
    send(input, comm_.rank + 1);
    receive(output, comm_.rank + 1);
    return;
  }

  const Scratch scratch(output.size());
  MutableBytes mine = output;
  MutableBytes theirs = scratch.bytes();
  copy(input, mine);
  if (paired) {
    receive(theirs, comm_.rank - 1);
    reduction.combine(theirs.data(), mine.data(), reduction.count);
  }
  const int place = paired ? comm_.rank / 2 : comm_.rank - pairs;
  for (int step = 1; step < players; step *= 2) {
    const int other = place ^ step;
    const int partner = other < pairs ? 2 * other + 1 : other + pairs;
    exchange(mine, partner, theirs, partner);
    if (partner > comm_.rank) std::swap(mine, theirs);
    reduction.combine(theirs.data(), mine.data(), reduction.count);
  }
  copy(mine, output);
  if (paired) send(output, comm_.rank - 1);
}

}  // namespace minimpi
