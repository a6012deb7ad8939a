// A timed probe: a path's latency, its losses, and its bandwidth in each direction.
#pragma once

#include "launcher/probes/port_counters.hpp"
#include "launcher/probes/probe_link.hpp"

namespace minimpi {

// Either end's part. It fills in `link.result`.
void time_link(const ProbeOrder& order, const PortCounters& counters, ProbeLink& link);

}  // namespace minimpi
