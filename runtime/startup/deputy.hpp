// Stands in for the agent and the head when Hydra or srun has started the ranks. It is a thread, so
// that deadlines hold even while the rank is stuck in a driver, and it sleeps once start-up is
// over.
#pragma once

#include "common/channel.hpp"
#include "common/local_socket.hpp"
#include "runtime/startup/deadlines.hpp"
#include "runtime/startup/pmi_client.hpp"
#include "runtime/startup/pmi_rounds.hpp"
#include "runtime/startup/side_channel.hpp"

namespace minimpi {

struct PmiPlace {
  int socket;
  int rank;
  int size;
};

class Deputy {
 public:
  // `rank` is the socket on which it says what an agent would: first the node's rings and
  // the Assembly, and then ToRank messages.
  Deputy(const PmiPlace& place, const Board& board, Fd rank);
  // Returns after MPI_Finalize. Ends the process if the job cannot go on.
  void run();

 private:
  void join();
  Fd share_rings(const Fd& listener);
  void serve(const FenceEntry& contribution);
  std::string agree_on_network(const std::string& inventory);
  std::string exchange_addresses(uint16_t port);

  // Keeps notes moving and deadlines kept until `fd` is readable.
  void await(int fd, bool at_barrier = false);
  void hear_rank();
  [[noreturn]] void give_up(const Finding& finding, int status = kFaultStatus);

  const Board& board_;
  Channel rank_;
  Membership job_;
  Assembly assembly_;
  std::vector<std::string> hosts_;
  Plans plans_;
  std::vector<Ports> ports_;  // by rank
  PmiClient pmi_;
  Deadlines deadlines_{job_, board_, hosts_};
  std::optional<SideChannel> side_channel_;
  std::optional<FenceEntry> contribution_;
};

}  // namespace minimpi
