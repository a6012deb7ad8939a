// What a blocked rank tells its agent, from which the head can prove a deadlock.
#include <dlfcn.h>
#include <link.h>

#include "runtime/communicator.hpp"
#include "runtime/messaging/collective_kind.hpp"
#include "runtime/messaging/engine.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostUnreceivedShown = 3;
constexpr size_t kMostPeersCounted = 256;

uint64_t weight_of_link(int from, int to) {
  return odd_hash(static_cast<uint64_t>(from) << 32 | static_cast<uint32_t>(to));
}

void locate_caller(uint64_t return_address, BlockedReport& blocked) {
  const uint64_t address = return_address - 1;  // within the call
  Dl_info ignored{};
  link_map* module = nullptr;
  if (dladdr1(reinterpret_cast<void*>(address), &ignored, reinterpret_cast<void**>(&module),
              RTLD_DL_LINKMAP) == 0) {
    return;
  }
  std::error_code unknown;
  blocked.module = std::filesystem::canonical(
      *module->l_name != '\0' ? module->l_name : "/proc/self/exe", unknown);
  blocked.offset = address - module->l_addr;
}

bool is_of_collective(const Unexpected& message) { return message.match_bits.context % 2 == 1; }

WaitingMessage describe_unreceived(const Unexpected& message, const Contexts& contexts) {
  WaitingMessage waiting{
      .sender = message.sender, .tag = message.match_bits.tag, .bytes = message.size};
  if (is_of_collective(message)) {
    waiting.collective = "MPI_" + std::string(kCollectiveNames.at(message.match_bits.tag));
  } else if (const Communicator* on = contexts.owner_of(message.match_bits.context)) {
    waiting.communicator = on->id;
    waiting.communicator_name = on->name;
  }
  return waiting;
}

// A collective's first, then those of the rank that is waited for, then those with the tag.
std::vector<WaitingMessage> likeliest_of(const Unexpected* first, const CallRecord& call,
                                         const Contexts& contexts) {
  std::array<std::vector<WaitingMessage>, 3> by_likelihood;
  for (const Unexpected* message = first; message != nullptr; message = message->among_all.next) {
    const bool collective = is_of_collective(*message);
    const bool from_peer = call.peer == message->sender || call.peer == MPI_ANY_SOURCE;
    if (!collective && !from_peer && call.tag != message->match_bits.tag) continue;
    auto& kept = by_likelihood[collective ? 0 : from_peer ? 1 : 2];
    if (kept.size() == kMostUnreceivedShown) continue;
    kept.push_back(describe_unreceived(*message, contexts));
  }
  std::vector<WaitingMessage> all;
  for (const auto& kept : by_likelihood) all.insert(all.end(), kept.begin(), kept.end());
  return all;
}

}  // namespace

std::optional<BlockedReport> Engine::blocked_report() const {
  BlockedReport blocked{.balance = local_.barrier().balance() *
                                   weight_of_link(-1, job_.node_of_rank[job_.rank])};
  std::vector<PacketCount> packets;
  for (const Peer& other : peers_) {
    if (other.has_work()) return std::nullopt;
    blocked.balance += other.packets_sent() * weight_of_link(job_.rank, other.rank()) -
                       other.packets_received() * weight_of_link(other.rank(), job_.rank);
    if (other.packets_sent() + other.packets_received() > 0) {
      packets.push_back({other.rank(), other.packets_sent(), other.packets_received()});
    }
  }
  if (packets.size() <= kMostPeersCounted) blocked.packets = std::move(packets);
  const CallRecord call = bootstrap_.board().call().value_or(CallRecord{});
  if (call.direction != Direction::none && call.peer >= 0) blocked.awaited = call.peer;
  locate_caller(call.caller, blocked);
  if (const Communicator* on = contexts_.owner_with_id(call.communicator)) {
    blocked.communicator_name = on->name;
  }
  blocked.unreceived = likeliest_of(matcher_.earliest_message(), call, contexts_);
  return blocked;
}

}  // namespace minimpi
