// Agents on every node, with no job of ours to run: what doctor and attach have in common.
#pragma once

#include "launcher/head/investigation.hpp"

namespace minimpi {

class Visit {
 public:
  // `on_message` sees each message after the investigation has.
  Visit(const JobSpec& spec, Mode mode, Cluster::OnMessage on_message);

  // Until every login has ended, and no node that still answers is `busy`.
  void log_in(std::string_view doing, const std::function<bool(int node)>& busy);
  // Until `left`, which is shown on a terminal, is 0; or time is up.
  void run_while(std::string_view doing, const std::function<size_t()>& left);
  // Logs out, and returns the snapshot as it was before that.
  Snapshot leave();

  Snapshot snapshot;
  EventLoop loop;
  Cluster cluster;
  Investigation investigation;

 private:
  void turn();

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
};

}  // namespace minimpi
