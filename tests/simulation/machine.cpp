#include "tests/simulation/machine.hpp"

#include <utility>

#include "common/board_layout.h"

namespace minimpi::simulation {
namespace {

constexpr int64_t kCopiedPerTick = 50'000'000;
constexpr int64_t kHeaderBytes = 32;
constexpr Ticks kInputEvery = 150;

// As recorder/messages.c does: sends as they start, and receives as their calls return them.
void count_message(Process& process, const Transfer& transfer, int peer, int tag) {
  if (transfer.of_collective) return;
  const uint64_t key = board_key(id_of(transfer.communicator), tag);
  const std::pair wanted(peer, static_cast<int>(key % kBoardLanes));
  const auto name = [](const LedgerAccount& each) { return std::pair(each.peer, each.lane); };
  auto account = std::ranges::lower_bound(process.ledger, wanted, {}, name);
  if (account == process.ledger.end() || name(*account) != wanted) {
    account = process.ledger.insert(account, {wanted.first, wanted.second});
  }
  ++(transfer.sends ? account->sent : account->received);
  (transfer.sends ? account->sent_keys : account->received_keys) += key;
}

}  // namespace

Machine::Machine(const Cluster& where, const std::vector<RankProgram>& what)
    : cluster(where), program(what), processes(what.size()) {
  for (int rank = 0; rank < cluster.ranks(); ++rank) {
    processes[rank].threads[0].steps = program[rank].main;
    for (int peer = 0; peer < cluster.ranks(); ++peer) processes[rank].packets.push_back({peer});
  }
}

void Machine::tick() {
  ++now;
  budgets_.clear();
  for (const int from : cluster.node_of_rank) {
    for (const int to : cluster.node_of_rank) {
      budgets_.push_back(from == to ? kCopiedPerTick : cluster.bytes_per_tick);
    }
  }
  for (int rank = 0; rank < cluster.ranks(); ++rank) {
    if (!cluster.runs(rank, now)) continue;
    Process& process = processes[rank];
    ++process.idle_for;
    process.polls += process.does(Action::test_all);
    process.computed_for += process.does(Action::compute) || process.does(Action::run_child);
    process.file_bytes += process.does(Action::read) && now % kInputEvery == 0;
    for (Thread& thread : process.threads) ++thread.worked;
    const auto works = [](const Thread& each) {
      return each.entered && each.steps[0].action < Action::block;
    };
    if (std::ranges::any_of(process.threads, works)) moved_at = now;
  }
  for (bool moved = true; moved;) {
    moved = carry_packets();
    for (int rank = 0; rank < cluster.ranks(); ++rank) moved |= run(rank);
    if (moved) moved_at = now;
  }
}

bool Machine::all_are_finalizing() const {
  return std::ranges::count(processes, Phase::ready, &Process::phase) == 0;
}

bool Machine::all_have_exited() const {
  return std::ranges::all_of(processes, &Process::has_exited);
}

bool Machine::attends(int rank) const {
  const Process& process = processes[rank];
  return (process.waits() || process.does(Action::test_all)) && cluster.runs(rank, now);
}

bool Machine::goes_by_tcp(const Packet& packet) const {
  return !cluster.rdma && cluster.node_of_rank[packet.from] != cluster.node_of_rank[packet.to];
}

bool Machine::carry_packets() {
  bool arrived = false;
  for (auto packet = in_flight.begin(); packet != in_flight.end();) {
    int64_t& budget = budgets_[packet->from * cluster.ranks() + packet->to];
    if (!carry(*packet, budget)) {
      ++packet;
      continue;
    }
    if (packet->kind == Packet::data) {
      processes[packet->from].requests[packet->send].done = true;
      processes[packet->from].idle_for = 0;
    }
    processes[packet->to].inbox.push_back(*packet);
    packet = in_flight.erase(packet);
    arrived = true;
  }
  return arrived;
}

// True once all of it has arrived. Until then it holds up those behind it.
bool Machine::carry(Packet& packet, int64_t& budget) {
  const int node = cluster.node_of_rank[packet.to];
  const bool is_remote = node != cluster.node_of_rank[packet.from];
  // Only an adapter moves much without the processors at both ends.
  const bool is_tended = packet.kind != Packet::data || (is_remote && cluster.rdma) ||
                         (attends(packet.from) && attends(packet.to));
  if (now < packet.arrives_at || !is_tended ||
      (is_remote && cluster.suffers(Mishap::lossy_node, node, now))) {
    budget = 0;
  }
  const int64_t bytes = std::min(budget, packet.bytes_left);
  budget -= bytes;
  packet.bytes_left -= bytes;
  if (bytes > 0) moved_at = now;
  if (goes_by_tcp(packet)) {
    processes[packet.from].tcp_bytes += bytes;
    processes[packet.to].tcp_bytes += bytes;
  }
  return packet.bytes_left == 0;
}

bool Machine::run(int rank) {
  Process& process = processes[rank];
  if (!cluster.runs(rank, now)) return false;
  bool moved = !process.inbox.empty() && attends(rank);
  if (moved) {
    for (const Packet& packet : std::exchange(process.inbox, {})) take(packet);
  }
  for (Thread& thread : process.threads) {
    while (!thread.steps.empty()) {
      if (!thread.entered) {
        enter(rank, thread);
        moved = true;
      }
      if (!try_to_finish(rank, thread)) break;
      process.calls_left += !thread.steps[0].name.empty();
      thread.steps = thread.steps.subspan(1);
      thread.entered = false;
      moved = true;
    }
  }
  if (moved) process.idle_for = 0;
  return moved;
}

void Machine::enter(int rank, Thread& thread) {
  Process& process = processes[rank];
  const Step& step = thread.steps[0];
  thread.entered = true;
  thread.worked = 0;
  thread.transfers_started = 0;
  has_reached_bug |= step.is_bug;
  if (step.is_bug) guilty = rank;
  process.calls_entered += !step.name.empty();
  switch (step.action) {
    case Action::spawn: process.threads[1].steps = program[rank].helpers[process.spawned++]; break;
    case Action::lose_track: process.has_gap = true; break;
    case Action::start: thread.pending.push_back(start(rank, step.transfers[0], step.name)); break;
    case Action::transfer:
      for (const auto& each : step.transfers) thread.own.push_back(start(rank, each, step.name));
      break;
    case Action::collective:
      process.collectives[step.transfers[0].communicator].push_back(
          {std::string(step.name), step.root});
      break;
    case Action::finalize: process.phase = Phase::finalize; break;
    default: break;
  }
}

bool Machine::try_to_finish(int rank, Thread& thread) {
  Process& process = processes[rank];
  const Step& step = thread.steps[0];
  switch (step.action) {
    case Action::block: return false;
    case Action::join: return process.threads[1].steps.empty();
    case Action::transfer: return reap(rank, thread.own, false);
    case Action::test_all:
    case Action::wait_all: return reap(rank, thread.pending, false);
    case Action::wait_any: return reap(rank, thread.pending, true);
    case Action::collective:
      while (reap(rank, thread.own, false)) {
        if (thread.transfers_started == step.transfers.size()) return true;
        thread.own.push_back(start(rank, step.transfers[thread.transfers_started++], step.name));
      }
      return false;
    case Action::finalize:
      if (cluster.finalize_waits && !all_are_finalizing()) return false;
      process.phase = Phase::finished;
      return true;
    default: return thread.worked >= step.ticks;
  }
}

// Takes out one of the requests or all of them, if that many are done.
bool Machine::reap(int rank, std::vector<int>& requests, bool one) {
  Process& process = processes[rank];
  const auto is_done = [&](int request) { return process.requests[request].done; };
  const auto first = one ? std::ranges::find_if(requests, is_done) : requests.begin();
  if (one ? first == requests.end() : !std::ranges::all_of(requests, is_done)) return false;
  const auto last = one ? first + 1 : requests.end();
  for (auto each = first; each != last; ++each) {
    const Request& request = process.requests[*each];
    if (request.transfer.sends) continue;
    count_message(process, request.transfer, request.source, request.source_tag);
  }
  requests.erase(first, last);
  return true;
}

int Machine::start(int rank, const Transfer& transfer, std::string_view name) {
  Process& process = processes[rank];
  const int request = static_cast<int>(process.requests.size());
  const bool is_eager =
      transfer.sends && !transfer.synchronous && transfer.bytes <= cluster.eager_limit;
  process.requests.push_back({.transfer = transfer, .name = name, .done = is_eager});
  if (transfer.sends) {
    count_message(process, transfer, transfer.peer, transfer.tag);
    emit({is_eager ? Packet::eager : Packet::ready_to_send, rank, transfer.peer, request, -1,
          is_eager ? transfer.bytes : 0});
    return request;
  }
  for (auto packet = process.unexpected.begin(); packet != process.unexpected.end(); ++packet) {
    if (!match(*packet, request)) continue;
    process.unexpected.erase(packet);
    break;
  }
  return request;
}

void Machine::emit(Packet packet) {
  const bool is_remote = cluster.node_of_rank[packet.from] != cluster.node_of_rank[packet.to];
  packet.bytes_left += kHeaderBytes;
  packet.arrives_at = now + (is_remote ? cluster.latency : 0);
  ++processes[packet.from].packets[packet.to].sent;
  in_flight.push_back(packet);
}

void Machine::take(const Packet& packet) {
  Process& process = processes[packet.to];
  ++process.packets[packet.from].received;
  if (packet.kind == Packet::data) {
    process.requests[packet.receive].done = true;
  } else if (packet.kind == Packet::clear_to_send) {
    emit({Packet::data, packet.to, packet.from, packet.send, packet.receive,
          process.requests[packet.send].transfer.bytes});
  } else {
    for (int request = 0; request < std::ssize(process.requests); ++request) {
      if (match(packet, request)) return;
    }
    process.unexpected.push_back(packet);
  }
}

bool Machine::match(const Packet& packet, int receive) {
  const Transfer& sent = processes[packet.from].requests[packet.send].transfer;
  Request& request = processes[packet.to].requests[receive];
  const Transfer& wanted = request.transfer;
  if (wanted.sends || request.matched || wanted.communicator != sent.communicator ||
      wanted.of_collective != sent.of_collective ||
      (wanted.peer != kAny && wanted.peer != packet.from) ||
      (wanted.tag != kAny && wanted.tag != sent.tag)) {
    return false;
  }
  request.matched = true;
  request.source = packet.from;
  request.source_tag = sent.tag;
  request.done = packet.kind == Packet::eager;
  if (!request.done) emit({Packet::clear_to_send, packet.to, packet.from, packet.send, receive});
  return true;
}

}  // namespace minimpi::simulation
