// The ranks that take part in one collective call, and the messages between them.
#pragma once

#include "runtime/collectives/scratch.hpp"
#include "runtime/communicator.hpp"
#include "runtime/messaging/collective_kind.hpp"
#include "runtime/messaging/engine.hpp"

namespace minimpi {

class Team {
 public:
  static constexpr int kNobody = -1;

  struct Part {
    int rank;
    MutableBytes bytes;  // if sent, never written
  };

  // Puts `call` on the board, and adds to it whichever message it then waits for.
  // `leaders` is Communicator::leaders, or empty to take no notice of nodes.
  Team(Engine& engine, Board& board, std::span<const Member> members, std::span<const int> leaders,
       int rank, CollectiveKind kind, const CallRecord& call);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  // The rank that many places further round the ring, or back if negative.
  [[nodiscard]] int ahead(int distance) const {
    const int place = rank_ + distance;
    return place < 0 ? place + size_ : place >= size_ ? place - size_ : place;
  }

  // Not so for a team of leaders, or one that was given none.
  [[nodiscard]] bool knows_nodes() const { return !leaders_.empty(); }
  [[nodiscard]] bool shares_memory() const { return leaders_.size() == 1; }
  // Only if it shares memory. A rank's bounce buffer is its own again when the call returns.
  [[nodiscard]] MutableBytes bounce_buffer_of(int rank) const {
    return engine_.node().bounce_buffer_of(member(rank).in_world);
  }
  // `room` is in our own.
  void fill_bounce_buffer(Bytes data, MutableBytes room) const {
    engine_.node().bounce_writer().copy(data, room);
  }

  // The team is all the ranks of an oversubscribed node.
  [[nodiscard]] bool has_shm_barrier() const {
    return size_ > 2 && shares_memory() && engine_.progress().oversubscribed() &&
           std::cmp_equal(size_, engine_.node().ranks());
  }
  // Only if it has one. The last to arrive has conclude() fill in the result, for all to
  // read. Throws if the ranks do not agree on the total.
  Bytes shm_barrier(const std::function<void(MutableBytes result)>& conclude);

  // It spans nodes, and has more ranks than leaders.
  [[nodiscard]] bool has_tiers() const {
    return leaders_.size() > 1 && std::ssize(leaders_) < size_;
  }
  // Only if it knows nodes: our run of ranks on this node, and the runs' leaders. `root` leads its
  // run, and the first rank any other.
  struct Tiers;
  [[nodiscard]] Tiers tiers(int root = 0) const;
  // Of something that has an item for each rank: those of one run.
  template <class Item>
  [[nodiscard]] std::span<Item> of_run(size_t run, std::span<Item> items) const {
    return items.first(run + 1 < leaders_.size() ? leaders_[run + 1] : size_)
        .subspan(leaders_[run]);
  }

  // Where size picks the algorithm, ranks that differ on it may still swap pieces of equal length.
  // So each message carries the whole size as its source, which matching ignores.
  void agree_on(size_t total);

  // Every other rank's block, going round the ring in the direction of `step`. Each rank starts
  // with its neighbour, so that they do not all call on the same one at once.
  [[nodiscard]] ScratchArray<Part> parts_of_others(std::span<const MutableBytes> blocks,
                                                   int step) const;

  // All these throw if a message is not of the size that it should be.
  void exchange(Bytes outgoing, int to, MutableBytes incoming, int from);
  void send(Bytes data, int to) { exchange(data, to, {}, kNobody); }
  void receive(MutableBytes data, int from) { exchange({}, kNobody, data, from); }
  // If given, on_arrival(i) is called for each incoming part in turn, while the later ones travel.
  void exchange_all(std::span<const Part> outgoing, std::span<const Part> incoming,
                    const std::function<void(size_t)>& on_arrival = {});
  void send_to_self(Bytes data, MutableBytes room) const;
  void check_size(size_t room, size_t sent, int from) const;
  // In place of a message that we failed to get: its receiver then fails too, instead of waiting.
  void send_failure(int to);

 private:
  static constexpr int kFailed = -1;

  // As the communicator numbers it.
  [[nodiscard]] int number_of(int rank) const {
    if (picked_.empty()) return first_ + rank;
    return rank == stand_in_.place ? stand_in_.number : picked_[rank];
  }
  [[nodiscard]] const Member& member(int rank) const { return members_[number_of(rank)]; }

  void start_send(Request& request, Bytes data, int to);
  void start_receive(Request& request, MutableBytes room, int from);
  void await(const Request& request, Direction direction, int other);
  void check_size(const Request& receive, int from) const;
  void await_release(int missing);
  // The next rank round the ring whose entry at the barrier passes the test; or nobody.
  template <class Test>
  int find_entry(Test test) const;

  Engine& engine_;
  Board& board_;
  std::span<const Member> members_;
  std::span<const int> leaders_;
  // Which of the members take part: a run from the first, or those picked, but for one stand-in.
  int first_ = 0;
  std::span<const int> picked_;
  struct {
    int place = kNobody;
    int number = kNobody;
  } stand_in_;
  int size_;
  int rank_;
  int tag_;
  int total_ = 0;
  CallRecord call_;
};

struct Team::Tiers {
  Team node;
  int leader;    // within `node`
  Team leaders;  // ours to use only if we lead
  int root;      // within `leaders`

  [[nodiscard]] bool leads() const { return node.rank() == leader; }
};

}  // namespace minimpi
