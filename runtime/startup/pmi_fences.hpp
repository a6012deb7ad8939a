// What the ranks exchange at each fence over PMI, and how rank 0 combines it.
#pragma once

#include "common/finding.hpp"
#include "common/rank_messages.hpp"
#include "transport/network.hpp"

namespace minimpi {

// What each rank says first.
struct Arrival {
  uint32_t protocol = kProtocol;  // first, in every release
  std::string hostname;
  std::string network_id;  // the same for ranks that can share a socket, and so memory
  std::string socket;      // on which it would hand out its node's memory
  MINIMPI_FIELDS(protocol, hostname, network_id, socket)
};

struct Assembly {
  Secret secret{};
  Roster roster;
  std::vector<Arrival> leaders;  // by node
  MINIMPI_FIELDS(secret, roster, leaders)
};

struct Ports {
  uint16_t network = 0;
  uint16_t oob = 0;
  MINIMPI_FIELDS(network, oob)
};

// Every node's, since PMI has no way to tell each its own.
struct Plans {
  Agreement agreement;
  std::vector<std::vector<std::string>> oob_addresses;
  MINIMPI_FIELDS(agreement, oob_addresses)
};

// Each takes every rank's entry, and throws FindingError if the job cannot go on.
Assembly assemble(const std::vector<std::string>& arrivals);
Plans plan_network(const Assembly& job, const std::vector<std::string>& inventories);
// It also warns of those that are dead.
RailChoice plan_rails(const Assembly& job, const Agreement& agreement,
                      const std::vector<std::string>& reports);

struct FindingError : std::runtime_error {
  explicit FindingError(Finding found)
      : std::runtime_error(found.summary), finding(std::move(found)) {}
  Finding finding;
};

}  // namespace minimpi
