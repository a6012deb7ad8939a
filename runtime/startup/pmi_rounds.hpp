// Under another launcher there is no head, so rank 0 makes the head's decisions.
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
  uint16_t side_channel = 0;
  MINIMPI_FIELDS(network, side_channel)
};

// Every node's, since PMI has no way to tell each its own.
struct Plans {
  std::vector<Route> routes;
  std::vector<std::vector<std::string>> side_addresses;
  MINIMPI_FIELDS(routes, side_addresses)
};

// Each takes every rank's contribution, and throws FindingError if the job cannot go on.
Assembly assemble(const std::vector<std::string>& arrivals);
Plans plan_network(const Assembly& job, const std::vector<std::string>& inventories);

struct FindingError : std::runtime_error {
  explicit FindingError(Finding found)
      : std::runtime_error(found.summary), finding(std::move(found)) {}
  Finding finding;
};

// How to have minirun look at the same nodes.
std::string doctor_command(const std::vector<std::string>& hosts);

}  // namespace minimpi
