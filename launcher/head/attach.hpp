// Explains a job that is already running, whoever launched it, and leaves it as it was.
#pragma once

#include "launcher/head/state_tracker.hpp"
#include "launcher/head/visit.hpp"

namespace minimpi {

class Attach {
 public:
  Attach(const JobSpec& spec, std::string program);
  Snapshot run();

 private:
  void number_ranks();
  void run_while(std::string_view doing, const std::function<size_t()>& left);
  void on_message(int node, FromAgent& message);

  std::string program_;
  Visit visit_;
  Snapshot& snapshot_ = visit_.snapshot;
  std::map<int, Found> found_;  // by node
  std::optional<StateTracker> tracker_;
  std::set<int> awaiting_stacks_;
};

}  // namespace minimpi
