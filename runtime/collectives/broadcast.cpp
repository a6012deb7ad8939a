// Barriers and broadcasts within one tier.
#include <bit>

#include "runtime/collectives/flat.hpp"

namespace minimpi::flat {
namespace {

// Below these sizes the number of steps is what counts, and above them the bytes that are copied.
constexpr size_t kLongOnNode = 16 << 10;
constexpr size_t kLongBetweenNodes = 256 << 10;

// A binomial tree. Places count from the root, and a place's parent is that place without its
// lowest set bit.
class Tree {
 public:
  Tree(Team& team, int root)
      : team_(team),
        place_(team.ahead(-root)),
        span_(place_ == 0 ? static_cast<int>(std::bit_ceil<unsigned>(team.size()))
                          : place_ & -place_) {}

  // wanted_by(first, last) is the data for the subtree of those places.
  template <class Wanted>
  void send_down(Wanted wanted_by) {
    try {
      if (place_ != 0) team_.receive(wanted_by(place_, place_ + span_), parent());
    } catch (const MpiError&) {
      send_failure();
      throw;
    }
    for_each_child([&](int step) {
      team_.send(wanted_by(place_ + step, place_ + 2 * step), team_.ahead(step));
    });
  }

  void send_failure() {
    for_each_child([&](int step) { team_.send_failure(team_.ahead(step)); });
  }

  void signal_up() {
    for_each_child([&](int step) { team_.receive({}, team_.ahead(step)); });
    if (place_ != 0) team_.send({}, parent());
  }

 private:
  [[nodiscard]] int parent() const { return team_.ahead(-span_); }

  template <class Act>
  void for_each_child(Act act) const {
    for (int step = span_ / 2; step > 0; step /= 2) {
      if (place_ + step < team_.size()) act(step);
    }
  }

  Team& team_;
  int place_;
  int span_;  // the places in our subtree
};

// The root copies each piece once, and the others copy it out while the next goes in.
void broadcast_by_bounce_buffer(Team& team, MutableBytes data, int root) {
  constexpr size_t kBroadcastSlots = 12;
  const MutableBytes bounce = team.bounce_buffer_of(root);
  const size_t slot_size = bounce.size() / kBroadcastSlots;
  const size_t pieces = (data.size() + slot_size - 1) / slot_size;
  const auto await_readers = [&] {
    for (int step = 1; step < team.size(); ++step) team.receive({}, team.ahead(step));
  };
  for (size_t i = 0; i < pieces; ++i) {
    const MutableBytes piece =
        data.subspan(i * slot_size, std::min(slot_size, data.size() - i * slot_size));
    const MutableBytes slot = bounce.subspan(i % kBroadcastSlots * slot_size, piece.size());
    if (team.rank() == root) {
      if (i >= kBroadcastSlots) await_readers();
      team.fill_bounce_buffer(piece, slot);
      release(team, root);
    } else {
      release(team, root);
      copy_bytes(slot, piece);
      team.send({}, root);
    }
  }
  for (size_t i = 0; team.rank() == root && i < std::min(pieces, kBroadcastSlots); ++i) {
    await_readers();
  }
}

// In a tree the root sends the data once a level, and in slices less than twice in all.
void broadcast_in_slices(Team& team, MutableBytes data, int root) {
  const auto slices = [&](int first, int last) {
    const auto start = [&](int place) {
      return data.size() * std::min(place, team.size()) / team.size();
    };
    return data.subspan(start(first), start(last) - start(first));
  };
  Tree(team, root).send_down(slices);

  // Round the ring, but not into the root, whose buffer may be read-only.
  const int place = team.ahead(-root);
  const int next = team.ahead(1) == root ? Team::kNobody : team.ahead(1);
  const int previous = place == 0 ? Team::kNobody : team.ahead(-1);
  for (int step = 0, sent = place; step < team.size() - 1; ++step) {
    const int received = (sent + team.size() - 1) % team.size();
    team.exchange(slices(sent, sent + 1), next, slices(received, received + 1), previous);
    sent = received;
  }
}

}  // namespace

void check_in(Team& team, int root) { Tree(team, root).signal_up(); }

void release(Team& team, int root) {
  Tree(team, root).send_down([](int, int) { return MutableBytes{}; });
}

void barrier(Team& team) {
  if (team.has_shm_barrier()) {
    team.shm_barrier([](MutableBytes /*result*/) {});
    return;
  }
  // Dissemination: after each round, a rank has heard from twice as many.
  for (int distance = 1; distance < team.size(); distance *= 2) {
    team.exchange({}, team.ahead(distance), {}, team.ahead(-distance));
  }
}

void broadcast(Team& team, MutableBytes data, int root) {
  team.agree_on(data.size());
  if (team.shares_memory()) {
    if (data.size() >= kLongOnNode && team.size() > 2) {
      return broadcast_by_bounce_buffer(team, data, root);
    }
  } else if (data.size() >= kLongBetweenNodes && team.size() > 4) {
    return broadcast_in_slices(team, data, root);
  }
  Tree(team, root).send_down([&](int, int) { return data; });
}

void broadcast_failure(Team& team, int root) { Tree(team, root).send_failure(); }

}  // namespace minimpi::flat
