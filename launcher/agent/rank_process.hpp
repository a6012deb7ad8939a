// One rank as its agent knows it: from its process, its slot on the board, and what it has said.
#pragma once

#include <list>

#include "common/board.hpp"
#include "launcher/agent/procfs.hpp"
#include "launcher/spawn/event_loop.hpp"
#include "launcher/spawn/process.hpp"

namespace minimpi {

class RankProcess {
 public:
  // What the rank says that is not about itself.
  struct Listener {
    std::function<void(const OobMessage&)> on_oob_message;
    std::function<void(FenceEntry)> on_contribution;
    std::function<void()> on_end;
    // A process of another MPI has turned out to be the rank.
    std::function<void(RankState&, pid_t)> on_other_mpi;
  };

  RankProcess(int rank, BoardSlot& slot, Listener listener);

  void start(const Command& command, EventLoop& loop);
  // Records who is calling. False if it cannot be this rank.
  bool introduce(const Hello& hello);
  void attach(Channel connection);

  void watch(EventLoop& loop);
  void send(const ToRank& message);
  void signal(int number) const;

  // For a rank of another MPI, what the PMI server learns takes the place of the board.
  OutsideView& speaks_pmi(pid_t speaker);
  OutsideView* outside() { return state_.outside ? &*state_.outside : nullptr; }
  void enter(Phase phase);
  void abort(Abort abort);
  void refuse(const std::string& wanted);

  // Reads the board and /proc.
  const RankState& observe();
  [[nodiscard]] const RankState& state() const { return state_; }
  RankState& state() { return state_; }
  // It has news that should not wait for the next sweep.
  bool take_urgency() { return std::exchange(urgent_, false); }

 private:
  struct Connection {
    Channel channel;
    pid_t pid;
    bool open = true;
    Software software;
  };

  void read_exec_result();
  void read_from(Connection& connection);
  void note(LinkReport report);
  void on_exit(Exit exit);
  void read_board();
  void read_processes();
  void recognise(pid_t pid);

  BoardSlot& slot_;
  Listener listener_;
  RankState state_;
  Seconds launched_at_ = now();
  pid_t pid_ = 0;
  Fd exec_result_;
  std::string exec_said_;
  pid_t pmi_speaker_ = 0;
  pid_t recognised_ = 0;  // the latest process that was seen to have loaded another MPI
  // Until MPI_Init, any process under a wrapper that loads the library may turn out to be the rank.
  std::list<Connection> connections_;
  Connection* speaker_ = nullptr;
  bool urgent_ = false;
};

}  // namespace minimpi
