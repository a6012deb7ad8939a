#include "runtime/collectives/team.hpp"

#include <climits>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

int size_error(size_t room, size_t sent) { return sent > room ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER; }

}  // namespace

Team::Team(Engine& engine, BoardSlot& slot, std::span<const Member> members, int rank,
           CollectiveKind kind, const CallRecord& call)
    : engine_(engine),
      slot_(slot),
      members_(members),
      rank_(rank),
      tag_(static_cast<int>(kind)),
      call_(call) {
  slot_.call.store(call_);
}

void Team::agree_on(size_t total) { total_ = static_cast<int>(std::min<size_t>(total, INT_MAX)); }

void Team::exchange(Bytes outgoing, int to, MutableBytes incoming, int from) {
  Request sending;
  Request receiving;
  if (from != kNobody) start_receive(receiving, incoming, from);
  if (to != kNobody) start_send(sending, outgoing, to);
  await(receiving, Direction::receiving, from);
  if (sending.pending && from != kNobody && receiving.label.source != total_) {
    // In another algorithm, the receive for this might never come.
    engine_.cancel_send(sending, members_[to].in_world);
  }
  await(sending, Direction::sending, to);
  if (sending.cancelled) --engine_.collective_messages_owed;
  if (from != kNobody) check_size(receiving, from);
}

void Team::exchange_all(std::span<const Part> outgoing, std::span<const Part> incoming) {
  std::vector<Request> sends(outgoing.size());
  std::vector<Request> receives(incoming.size());
  for (size_t i = 0; i < incoming.size(); ++i) {
    start_receive(receives[i], incoming[i].bytes, incoming[i].rank);
  }
  for (size_t i = 0; i < outgoing.size(); ++i) {
    start_send(sends[i], outgoing[i].bytes, outgoing[i].rank);
  }
  for (size_t i = 0; i < incoming.size(); ++i) {
    await(receives[i], Direction::receiving, incoming[i].rank);
  }
  for (size_t i = 0; i < outgoing.size(); ++i) {
    await(sends[i], Direction::sending, outgoing[i].rank);
  }
  for (size_t i = 0; i < incoming.size(); ++i) check_size(receives[i], incoming[i].rank);
}

void Team::send_to_self(Bytes data, MutableBytes room) const {
  if (data.size() != room.size()) {
    reject(size_error(room.size(), data.size()),
           "this rank sends itself {} bytes, but its count and datatype for receiving make {}",
           data.size(), room.size());
  }
  copy_bytes(data, room);
}

void Team::send_regrets(int to) {
  total_ = kRegrets;
  send({}, to);
}

void Team::start_send(Request& request, Bytes data, int to) {
  const Member& member = members_[to];
  ++engine_.collective_messages_owed;
  engine_.send(request, data, member.in_world, {member.collective_context(), total_, tag_});
}

void Team::start_receive(Request& request, MutableBytes room, int from) {
  --engine_.collective_messages_owed;
  engine_.receive(request, room, members_[from].in_world,
                  {members_[rank_].collective_context(), from, tag_});
}

void Team::await(const Request& request, Direction direction, int other) {
  if (!request.pending) return;
  call_.peer = members_[other].in_world;
  call_.bytes = std::ssize(request.buffer);
  call_.direction = direction;
  slot_.call.store(call_);
  engine_.wait(request);
}

void Team::check_size(const Request& receive, int from) const {
  if (receive.label.source == kRegrets) {
    reject(MPI_ERR_OTHER, "the data was to come through rank {}, where the call failed", from);
  }
  const bool same_total = receive.label.source == total_;
  const size_t here = same_total ? receive.buffer.size() : total_;
  const size_t there = same_total ? receive.message_size : receive.label.source;
  if (here == there) return;
  reject(size_error(here, there), "count and datatype make {} bytes here, but {} on rank {}", here,
         there, from);
}

}  // namespace minimpi
