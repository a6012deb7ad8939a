// Pairs messages with receives, in MPI's order. Each source has its own queues, so a flood from
// one does not slow the matching of another.
#pragma once

#include <memory>
#include <optional>

#include "runtime/messaging/request.hpp"

namespace minimpi {

// A message that came before its receive.
struct Unexpected {
  int sender;  // in the world
  Label label;
  size_t size;
  std::optional<Transfer> offer;
  std::unique_ptr<std::byte[]> payload;  // if it is eager
  Hook<Unexpected> among_all;
  Hook<Unexpected> among_senders;
};

struct SourceQueues {
  List<Request, &Request::hook> posted;
  List<Unexpected, &Unexpected::among_senders> unexpected;
};

// Throughout, null queues stand for MPI_ANY_SOURCE.
class Matcher {
 public:
  Matcher() = default;
  Matcher(const Matcher&) = delete;
  Matcher& operator=(const Matcher&) = delete;
  ~Matcher();

  void post(Request& receive, SourceQueues* source);
  // False if a message has matched it already.
  bool withdraw(Request& receive, SourceQueues* source);
  // Removes the earliest receive that accepts a message.
  Request* take_receive(const Label& message, SourceQueues& source);

  Unexpected& keep(std::unique_ptr<Unexpected> message, SourceQueues& source);
  [[nodiscard]] Unexpected* find_message(const Label& wanted, const SourceQueues* source) const;
  [[nodiscard]] const Unexpected* earliest_message() const { return arrivals_.front(); }
  std::unique_ptr<Unexpected> take_message(Unexpected& message, SourceQueues& source);

 private:
  List<Request, &Request::hook> from_anyone_;
  List<Unexpected, &Unexpected::among_all> arrivals_;  // owns them
  uint64_t posts_ = 0;
};

}  // namespace minimpi
