// Under another launcher, nobody sees the whole job. Each rank keeps the time for itself, and says
// what it saw.
#pragma once

#include <map>

#include "common/finding.hpp"
#include "runtime/bootstrap.hpp"

namespace minimpi {

class Deadlines {
 public:
  Deadlines(const Membership& job, const Board& board, const std::vector<std::string>& hosts)
      : job_(job), board_(board), hosts_(hosts) {}

  void on_progress() { progress_at_ = clock_.read(); }
  void note(const LinkReport& report, bool of_side_channel);
  // Prints a warning when one is due, and returns the finding that ends the job when that is.
  std::optional<Finding> check(bool at_barrier);
  // There is no deadline to keep.
  [[nodiscard]] bool idle() const { return board_.phase() >= Phase::ready && links_.empty(); }

 private:
  struct Trouble {
    LinkReport report;
    Seconds since;
  };

  [[nodiscard]] std::string name(int rank) const;
  [[nodiscard]] Finding stall(Severity severity, bool at_barrier, Seconds seconds) const;
  [[nodiscard]] std::vector<std::string> attempts() const;

  const Membership& job_;
  const Board& board_;
  const std::vector<std::string>& hosts_;  // by node, once they are known
  AwakeClock clock_;
  Seconds progress_at_ = 0;
  bool warned_ = false;
  std::map<std::pair<int, bool>, Trouble> links_;  // by peer, and whether it is the side channel's
};

}  // namespace minimpi
