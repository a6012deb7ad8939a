// Pairs messages with receives, in MPI's order and in constant time.
//
// A receive is filed under its own pattern, so a message looks under each shape that would accept
// it. A message is filed under each such shape, so a receive looks once. Shapes that the program
// does not use cost nothing.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <unordered_map>

#include "runtime/messaging/request.hpp"

namespace minimpi {

// A message that came before its receive.
struct Unexpected {
  int sender;  // in the world
  MatchBits match_bits;
  size_t size;
  std::optional<Transfer> rts;
  std::unique_ptr<std::byte[]> payload;  // if it is eager
  Hook<Unexpected> among_all;
  std::array<Entry<Unexpected>, Pattern::kShapes> by_shape;
};

class Matcher {
 public:
  Matcher() = default;
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher();

  [[gnu::always_inline]] void post(Request& receive, Pattern wanted) {
    receive.posted_at = ++posts_;
    receives_.add(receive.posted, receive, wanted);
    if (wanted.shape() != 0) ++wild_receives_;
  }
  // It must still wait for a match.
  [[gnu::always_inline]] void withdraw(Request& receive) {
    receive.posted_at = 0;
    receives_.remove(receive.posted);
    if (receive.posted.pattern.shape() != 0) --wild_receives_;
  }
  // Removes the earliest receive that accepts a message.
  [[gnu::always_inline]] Request* take_receive(Pattern message) {
    Request* receive = receives_.find(message);
    if (wild_receives_ != 0) receive = earliest_receive(receive, message);
    if (receive != nullptr) withdraw(*receive);
    return receive;
  }

  Unexpected& keep(std::unique_ptr<Unexpected> message);
  [[gnu::always_inline]] Unexpected* find_message(Pattern wanted) {
    if (arrivals_.front() == nullptr) return nullptr;
    if (!filed_by_[wanted.shape()]) file_all_by(wanted.shape());
    return messages_.find(wanted);
  }
  [[nodiscard]] Unexpected* find_rts(int sender, uint32_t id) const;
  [[nodiscard]] const Unexpected* earliest_message() const { return arrivals_.front(); }
  std::unique_ptr<Unexpected> take_message(Unexpected& message);

 private:
  Request* earliest_receive(Request* exact, Pattern message) const;
  void file(Unexpected& message, int shape);
  void file_all_by(int shape);

  Index<Request> receives_;
  size_t wild_receives_ = 0;
  uint64_t posts_ = 0;

  Index<Unexpected> messages_;
  List<Unexpected, &Unexpected::among_all> arrivals_;  // owns them
  std::array<bool, Pattern::kShapes> filed_by_{};
  std::unordered_map<uint64_t, Unexpected*> by_transfer_;  // those that their senders may cancel
};

}  // namespace minimpi
