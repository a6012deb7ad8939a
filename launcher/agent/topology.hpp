// This machine's processors, and how they are grouped.
#pragma once

#include <vector>

#include "common/settings.hpp"

namespace minimpi {

using Processors = std::vector<int>;  // as the kernel numbers them, in order

// A hardware thread, a core, a cache, a NUMA node or a socket.
struct TopologyUnit {
  Binding kind = Binding::none;
  int number = 0;  // the kernel's
  Processors processors;
  MINIMPI_FIELDS(kind, number, processors)
};

// Only what we were given, by taskset or a batch system. Neighbours of a kind are next to each
// other.
using Topology = std::vector<TopologyUnit>;

inline constexpr Seconds kTimeForTopology = 4;

// hwloc can hang, so call it in a worker process.
Topology read_topology();

Topology units_of(const Topology& topology, Binding kind);
// Those that have any of these processors.
Topology units_of(const Topology& topology, Binding kind, const Processors& processors);

}  // namespace minimpi
