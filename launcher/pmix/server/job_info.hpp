// Telling libpmix about the job.
#pragma once

#include "launcher/pmix/messages.hpp"

namespace minimpi {

// Starts libpmix's server, and registers the job and this node's ranks. Returns its TCP port.
uint16_t start_serving(const PmixJob& job);

}  // namespace minimpi
