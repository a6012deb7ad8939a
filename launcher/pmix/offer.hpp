// What a rank is told, so that it can find the PMIx server if it wants one.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/protocol.hpp"

namespace minimpi {

// The job's name in PMIx. libpmix lets in whoever knows it, so it is as secret as the secret.
std::string pmix_name_space(const Secret& secret);

// The nodes' names in PMIx, which Open MPI shows in its messages. libpmix would drop a domain, and
// take two nodes of one name for one node.
std::vector<std::string> pmix_node_names(std::vector<std::string> hosts);

// Holds the ranks' session files and shared memory, and exists only once the server does. Its name
// is chosen at the first call, so an agent's two processes agree on it if that precedes their fork.
const std::filesystem::path& pmix_directory();
void remove_pmix_directory();

struct PmixOffer {
  std::string name_space;
  uint16_t port;
  int rank;
  int size;
  std::string node_name;
  int local_rank;
  int local_size;
  bool oversubscribed;
};

// Sets the variables, in a rank that is about to exec.
void offer_pmix(const PmixOffer& offer);

}  // namespace minimpi
