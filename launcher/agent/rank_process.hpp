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
    std::function<void(const Relay&)> on_relay;
    std::function<void(Contribution)> on_contribution;
    std::function<void()> on_end;
  };

  RankProcess(int rank, BoardSlot& slot, Listener listener);

  void start(const Command& command, Fd pmi_socket, EventLoop& loop);
  // Records who is calling. False if it cannot be this rank.
  bool introduce(const Hello& hello);
  void attach(Channel connection);

  void watch(EventLoop& loop);
  void send(const ToRank& message);
  void signal(int number) const;

  // Reads the board and /proc. `tree` is made only if some rank needs it.
  const RankState& observe(std::optional<ProcessTree>& tree);
  [[nodiscard]] const RankState& state() const { return state_; }
  // It has news that should not wait for the next sweep.
  bool take_urgency() { return std::exchange(urgent_, false); }

 private:
  struct Connection {
    Channel channel;
    pid_t pid;
    bool open = true;
  };

  void read_exec_result();
  void read_pmi();
  void read_from(Connection& connection);
  void note(LinkReport report);
  void on_exit(Exit exit);
  void read_board();
  void read_processes(std::optional<ProcessTree>& tree);

  BoardSlot& slot_;
  Listener listener_;
  RankState state_;
  Seconds launched_at_ = now();
  pid_t pid_ = 0;
  Fd exec_result_;
  std::string exec_said_;
  Fd pmi_socket_;
  // Until MPI_Init, any process under a wrapper that loads the library may turn out to be the rank.
  std::list<Connection> connections_;
  Connection* speaker_ = nullptr;
  bool urgent_ = false;
};

}  // namespace minimpi
