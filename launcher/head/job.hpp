// One run of a job, from the logins to the last process gone. This is where the policy on hangs is
// carried out; the rules decide what is wrong.
#pragma once

#include "launcher/head/fences.hpp"
#include "launcher/head/investigation.hpp"
#include "launcher/head/job_spec.hpp"
#include "launcher/head/job_streams.hpp"
#include "launcher/head/state_tracker.hpp"
#include "launcher/report/text.hpp"

namespace minimpi {

class Job {
 public:
  explicit Job(const JobSpec& spec);

  // Returns the job as it was just before minirun began to stop it.
  Snapshot run();

 private:
  void supervise();
  void gather_evidence();
  void wait_for_stragglers();
  void obey_signal();
  void stop();

  // Keeps everything moving until `done`, or for `limit`.
  void run_until(const std::function<bool()>& done, Seconds limit = kForever);
  void inspect();
  void take_stacks(const std::vector<int>& ranks);
  void announce_closing();
  void on_message(int node, FromAgent& message);
  void launch_on(int node);
  void on_signal(int signal);
  void on_write_error(int error);
  void suspend();

  const JobSpec& spec_;
  Secret secret_ = make_secret();
  std::string name_ = "minimpi_" + std::to_string(random_number());
  Snapshot snapshot_;
  // What the job is judged by. Whatever happens to ranks after it is taken is our own doing.
  Snapshot record_;
  EventLoop loop_;
  Console console_;
  Cluster cluster_;
  StateTracker tracker_;
  Fences fences_;
  JobStreams streams_;
  Investigation investigation_;
  Announcer announcer_;

  std::map<std::string, int> ranks_on_machine_;  // by boot id
  std::set<int> awaiting_inspection_;
  std::set<int> awaiting_stacks_;
  bool status_wanted_ = false;
  bool output_lost_ = false;
  int ending_signals_ = 0;
  Seconds heard_at_ = 0;
};

}  // namespace minimpi
