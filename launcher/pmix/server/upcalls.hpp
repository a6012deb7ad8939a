// What libpmix asks of its host. Each question comes on libpmix's own thread, and goes to the
// agent.
#pragma once

#include <pmix_server.h>

#include "launcher/pmix/messages.hpp"

namespace minimpi {

pmix_server_module_t* upcalls_for(const PmixJob& job);

// Completes the upcall that has been waiting for this.
void release(PmixRelease answer);

}  // namespace minimpi
