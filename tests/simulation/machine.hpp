// Runs a program on a model of MPI. A small message goes at once, and a large one by rendezvous.
// Packets between two ranks keep their order, and a rank attends to them only inside a call.
#pragma once

#include <span>

#include "tests/simulation/program.hpp"

namespace minimpi::simulation {

struct Request {
  Transfer transfer;  // a receive keeps its wildcards
  std::string_view name;
  bool matched = false;
  bool done = false;
  int source = 0;  // of the message that a receive has matched
  int source_tag = 0;
};

struct Packet {
  enum Kind { eager, ready_to_send, clear_to_send, data } kind;
  int from;
  int to;
  int send;  // the requests at its two ends
  int receive = -1;
  int64_t bytes_left = 0;
  Ticks arrives_at = 0;
};

struct Thread {
  std::span<const Step> steps;  // from the present one on
  bool entered = false;
  Ticks worked = 0;
  size_t transfers_started = 0;
  std::vector<int> pending;  // requests of nonblocking calls, until a wait has returned them
  std::vector<int> own;      // those of the present blocking call

  [[nodiscard]] bool does(Action action) const { return entered && steps[0].action == action; }
  [[nodiscard]] bool waits() const { return entered && steps[0].action >= Action::transfer; }
};

struct Process {
  std::array<Thread, 2> threads;
  size_t spawned = 0;
  Phase phase = Phase::ready;
  std::vector<Request> requests;
  std::vector<Packet> inbox;
  std::vector<Packet> unexpected;

  // What the recorder counts.
  uint64_t calls_entered = 0;
  uint64_t calls_left = 0;
  uint64_t polls = 0;
  bool has_gap = false;
  std::vector<LedgerAccount> ledger;
  std::array<std::vector<EnteredCollective>, kCommunicators> collectives;

  // What minimpi's library counts: packets, by peer.
  std::vector<LedgerAccount> packets;
  Ticks idle_for = 0;

  // What the kernel counts.
  Ticks computed_for = 0;  // outside MPI
  uint64_t tcp_bytes = 0;
  uint64_t file_bytes = 0;

  [[nodiscard]] bool waits() const { return threads[0].waits() || threads[1].waits(); }
  [[nodiscard]] bool does(Action action) const {
    return threads[0].does(action) || threads[1].does(action);
  }
  [[nodiscard]] bool has_exited() const { return threads[0].steps.empty(); }
};

// The same at all its members, and as unlike the others' as the recorder's hashes are.
inline int64_t id_of(int communicator) { return static_cast<int64_t>(mix(communicator) >> 1); }

class Machine {
 public:
  Machine(const Cluster& where, const std::vector<RankProgram>& what);

  void tick();
  [[nodiscard]] bool all_are_finalizing() const;
  [[nodiscard]] bool all_have_exited() const;
  [[nodiscard]] bool attends(int rank) const;
  [[nodiscard]] bool goes_by_tcp(const Packet& packet) const;

  const Cluster& cluster;
  const std::vector<RankProgram>& program;
  std::vector<Process> processes;
  std::vector<Packet> in_flight;
  Ticks now = 0;
  Ticks moved_at = 0;  // when a thread last worked or took a step, or a packet moved
  bool has_reached_bug = false;
  int guilty = -1;  // the last rank to have reached it

 private:
  bool carry_packets();
  bool carry(Packet& packet, int64_t& budget);
  bool run(int rank);
  void enter(int rank, Thread& thread);
  bool try_to_finish(int rank, Thread& thread);
  bool reap(int rank, std::vector<int>& requests, bool one);
  int start(int rank, const Transfer& transfer, std::string_view name);
  void emit(Packet packet);
  void take(const Packet& packet);
  bool match(const Packet& packet, int receive);

  std::vector<int64_t> budgets_;  // the bytes that each link can still carry in this tick
};

}  // namespace minimpi::simulation
