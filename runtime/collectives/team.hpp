// The ranks that take part in one collective call, and the messages between them.
#pragma once

#include "runtime/collectives/kind.hpp"
#include "runtime/communicator.hpp"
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
  Team(Engine& engine, BoardSlot& slot, std::span<const Member> members, int rank,
       CollectiveKind kind, const CallRecord& call);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
  // The rank that many places further round the ring, or back if negative.
  [[nodiscard]] int ahead(int distance) const { return (rank_ + distance + size()) % size(); }

  // Where size picks the algorithm, ranks that differ on it may still swap pieces of equal length.
  // So each message carries the whole size as its source, which matching ignores.
  void agree_on(size_t total);

  // All these throw if a message is not of the size that it should be.
  void exchange(Bytes outgoing, int to, MutableBytes incoming, int from);
  void send(Bytes data, int to) { exchange(data, to, {}, kNobody); }
  void receive(MutableBytes data, int from) { exchange({}, kNobody, data, from); }
  void exchange_all(std::span<const Part> outgoing, std::span<const Part> incoming);
  void send_to_self(Bytes data, MutableBytes room) const;
  // In place of a message that we failed to get: its receiver then fails too, instead of waiting.
  void send_regrets(int to);

 private:
  static constexpr int kRegrets = -1;

  void start_send(Request& request, Bytes data, int to);
  void start_receive(Request& request, MutableBytes room, int from);
  void await(const Request& request, Direction direction, int other);
  void check_size(const Request& receive, int from) const;

  Engine& engine_;
  BoardSlot& slot_;
  std::span<const Member> members_;
  int rank_;
  int tag_;
  int total_ = 0;
  CallRecord call_;
};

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

inline void copy_bytes(Bytes from, MutableBytes to) {
  if (from.data() != to.data()) std::copy_n(from.data(), from.size(), to.data());
}

}  // namespace minimpi
