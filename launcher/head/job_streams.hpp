// The head's end of the ranks' standard streams: output to the console, and input to rank 0.
#pragma once

#include "launcher/head/cluster.hpp"
#include "launcher/head/console.hpp"

namespace minimpi {

class JobStreams {
 public:
  JobStreams(Cluster& cluster, Console& console, EventLoop& loop)
      : cluster_(cluster), console_(console), loop_(loop) {}

  // Call before each turn.
  void watch(bool with_input);
  // `size` is what the node sent, of which some may have been taken out.
  void on_output(int node, const StreamData& output, size_t size);
  // Also how input begins, once rank 0's node has been launched.
  void allow_input(uint64_t bytes) { input_credit_ += bytes; }
  void close_input() { input_open_ = false; }

 private:
  void read_input();

  Cluster& cluster_;
  Console& console_;
  EventLoop& loop_;
  std::map<std::pair<int, Stream>, uint64_t> credit_owed_;  // by node
  uint64_t input_credit_ = 0;
  bool input_open_ = true;
};

}  // namespace minimpi
