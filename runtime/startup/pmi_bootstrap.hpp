// Start-up under Hydra or srun: serves the rank's fences over PMI, as an agent would. It is a
// thread, so that the last-resort deadline holds while the rank is stuck in a driver. It sleeps
// once start-up is over.
#pragma once

#include "common/channel.hpp"
#include "common/local_socket.hpp"
#include "runtime/startup/last_resort.hpp"
#include "runtime/startup/oob_channel.hpp"
#include "runtime/startup/pmi_client.hpp"
#include "runtime/startup/pmi_fences.hpp"

namespace minimpi {

struct PmiPlace {
  int socket;
  int rank;
  int size;
};

class PmiBootstrap {
 public:
  // `rank` is the socket on which it says what an agent would: first the node's rings and
  // the Assembly, and then ToRank messages.
  PmiBootstrap(const PmiPlace& place, const Board& board, Fd rank);
  // Returns after MPI_Finalize. Ends the process if the job cannot go on.
  void run();

 private:
  void join();
  Fd share_rings(const Fd& listener);
  void serve(const FenceEntry& entry);
  std::string agree_on_network(const std::string& inventory);
  std::string exchange_addresses(uint16_t port);

  // Serves the out-of-band channel and keeps the deadline until `fd` is readable.
  void await(int fd, bool at_barrier = false);
  void read_from_rank();
  void pass_to_rank(const OobMessage& message);
  [[noreturn]] void give_up(const Finding& finding, int status = kFaultStatus);

  const Board& board_;
  Channel rank_;
  Membership job_;
  Assembly assembly_;
  std::vector<std::string> hosts_;
  Plans plans_;
  std::vector<Ports> ports_;  // by rank
  PmiClient pmi_;
  LastResort last_resort_{job_, board_, hosts_};
  std::optional<OobChannel> oob_;
  // A peer may hear which rails were chosen before we do, and our rank would answer its call on the
  // wrong one. So calls are held here during that fence.
  using OobMessages = std::vector<OobMessage>;
  std::optional<OobMessages> early_messages_;
  std::optional<FenceEntry> entry_;
};

}  // namespace minimpi
