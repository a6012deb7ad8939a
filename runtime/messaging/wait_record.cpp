// What an idle rank writes on its board, from which the head can prove a deadlock.
#include "common/text.hpp"
#include "runtime/communicator.hpp"
#include "runtime/messaging/collective_kind.hpp"
#include "runtime/messaging/engine.hpp"

namespace minimpi {
namespace {

uint64_t weight_of_link(int from, int to) {
  return odd_hash(static_cast<uint64_t>(from) << 32 | static_cast<uint32_t>(to));
}

template <size_t Size>
void copy_name(char (&field)[Size], std::string_view name) {
  field[name.copy(field, Size - 1)] = '\0';
}

bool is_of_collective(const Unexpected& message) { return message.match_bits.context % 2 == 1; }

board_message describe_unreceived(const Unexpected& message, const Contexts& contexts) {
  board_message described{message.sender, message.match_bits.tag, message.size, BOARD_NONE};
  if (is_of_collective(message)) {
    copy_name(described.collective, kCollectiveNames.at(message.match_bits.tag));
  } else if (const Communicator* on = contexts.owner_of(message.match_bits.context)) {
    described.communicator = on->id;
    copy_name(described.communicator_name, on->name);
  }
  return described;
}

// A few of each: a collective's, then those of the rank that is waited for, then those with the
// tag.
void note_likeliest(const Unexpected* first, const CallRecord& call, const Contexts& contexts,
                    board_exact& record) {
  enum Likelihood { of_collective, from_peer, with_tag, unlikely };
  const auto likelihood_of = [&](const Unexpected& message) {
    if (is_of_collective(message)) return of_collective;
    if (call.peer == message.sender || call.peer == MPI_ANY_SOURCE) return from_peer;
    return call.tag == message.match_bits.tag ? with_tag : unlikely;
  };
  record.unreceived_count = 0;
  for (const Likelihood wanted : {of_collective, from_peer, with_tag}) {
    int room = kBoardUnreceived / 3;
    for (auto* message = first; message != nullptr && room > 0; message = message->among_all.next) {
      if (likelihood_of(*message) != wanted) continue;
      record.unreceived[record.unreceived_count++] = describe_unreceived(*message, contexts);
      --room;
    }
  }
}

}  // namespace

void Engine::write_wait_record() const {
  if (std::ranges::any_of(peers_, &Peer::has_work)) return;
  Board& board = bootstrap_.board();
  board_traffic& traffic = board.traffic();
  board_exact& exact = board.exact();
  traffic.closed = board.phase() >= Phase::finalize;
  traffic.incomplete = peers_.size() > kBoardAccounts;
  exact.balance = local_.barrier().balance() * weight_of_link(-1, job_.node_of_rank[job_.rank]);
  size_t place = 0;
  for (const Peer& other : peers_) {
    exact.balance += other.packets_sent() * weight_of_link(job_.rank, other.rank()) -
                     other.packets_received() * weight_of_link(other.rank(), job_.rank);
    if (place == kBoardAccounts) continue;
    traffic.ledger[place++] = {static_cast<uint32_t>(1 + other.rank() * kBoardLanes),
                               static_cast<uint32_t>(other.packets_sent()),
                               static_cast<uint32_t>(other.packets_received())};
  }
  const CallRecord call = board.call().value_or(CallRecord{});
  const Communicator* on = contexts_.owner_with_id(call.communicator);
  copy_name(exact.communicator_name, on != nullptr ? std::string_view(on->name) : "");
  copy_name(exact.communicator_members,
            on != nullptr && on->id != 0 ? name_ranks(on->group()) : "");
  note_likeliest(matcher_.earliest_message(), call, contexts_, exact);
  board.publish_wait();
}

}  // namespace minimpi
