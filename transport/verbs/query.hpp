// Asks the libraries about the devices that the kernel lists.
#pragma once

#include "transport/inventory.hpp"
#include "transport/verbs/handles.hpp"

namespace minimpi::verbs {

Context open_device(const std::string& name);

ConnectionId make_connection_id(rdma_event_channel* channel);

void query(Inventory& inventory);

}  // namespace minimpi::verbs
