// How an agent sees one rank. It follows BoardReader and ActivityMeter, in launcher/agent, and must
// change when they do.
#pragma once

#include "tests/simulation/machine.hpp"

namespace minimpi::simulation {

inline int pid_of(int rank) { return 100 + rank; }

class Observer {
 public:
  Observer(const Machine& machine, int rank);

  const RankState& observe();

 private:
  struct Reading {
    Ticks computed_for;
    std::optional<uint64_t> bytes;
  };

  void read_board();
  void read_recorded_wait(Seconds step);
  void read_standstill(Seconds step);
  void measure_activity();

  const Machine& machine_;
  const Process& process_;
  RankState state_;
  Ticks read_at_ = 0;
  std::pair<const Thread*, uint64_t> call_seen_;
  Seconds call_unchanged_for_ = 0;
  uint64_t traffic_seen_ = 0;
  Seconds traffic_unchanged_for_ = 0;
  Seconds unmoved_for_ = 0;
  uint64_t standing_at_ = 0;
  std::optional<uint64_t> progress_seen_;
  std::optional<Reading> last_;
};

}  // namespace minimpi::simulation
