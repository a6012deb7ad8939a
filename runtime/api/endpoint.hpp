// The other end of a program's send, receive or probe: checked, and in the engine's terms.
#pragma once

#include "runtime/api/call.hpp"

namespace minimpi {

struct Endpoint {
  const Communicator& communicator;
  Direction direction;
  int peer;  // in the world; or MPI_ANY_SOURCE or MPI_PROC_NULL
  MatchBits match_bits;

  [[nodiscard]] bool is_null() const { return peer == MPI_PROC_NULL; }

  [[gnu::always_inline]] void announce(const Call& call, World& world,
                                       int64_t bytes = CallRecord::kNone) const {
    world.board.announce(call.record(communicator, direction, peer, match_bits.tag, bytes));
  }
};

[[gnu::always_inline]] inline Endpoint destination_of(const Communicator& communicator, int dest,
                                                      int tag, const char* tag_name = "tag") {
  if (dest != MPI_PROC_NULL) check_member(communicator, dest, "dest");
  check_tag(tag, tag_name);
  const Member to = dest == MPI_PROC_NULL ? Member{dest} : communicator.members[dest];
  return {communicator, Direction::sending, to.in_world, {to.context, communicator.rank, tag}};
}

[[gnu::always_inline]] inline Endpoint source_of(const Communicator& communicator, int source,
                                                 int tag, const char* tag_name = "tag") {
  if (source != MPI_PROC_NULL && source != MPI_ANY_SOURCE) {
    check_member(communicator, source, "source");
  }
  if (tag != MPI_ANY_TAG) check_tag(tag, tag_name);
  return {communicator,
          Direction::receiving,
          communicator.in_world(source),
          {communicator.context, source, tag}};
}

// What MPI_PROC_NULL always has to receive.
inline constexpr MatchBits kFromNobody{.source = MPI_PROC_NULL};

// Every send that a program makes starts here.
[[gnu::always_inline]] inline void start_send(World& world, Request& request, Slice data,
                                              const Endpoint& to, SendMode mode) {
  if (mode == SendMode::standard) mode = world.engine.standard_mode;
  if (!to.is_null()) world.engine.send(request, data, to.peer, to.match_bits, mode);
}

[[gnu::always_inline]] inline void start_receive(World& world, Request& request, Slice room,
                                                 const Endpoint& from) {
  if (from.is_null()) {
    request.match_bits = kFromNobody;
  } else {
    world.engine.receive(request, room, from.peer, from.match_bits);
  }
}

}  // namespace minimpi
