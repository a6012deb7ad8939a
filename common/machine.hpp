// What tells this machine, and this network stack on it, from others.
#pragma once

#include <string>

namespace minimpi {

std::string own_hostname();
// The same for containers that share a machine's processors.
std::string own_boot_id();
// The same only for one network stack.
std::string own_network_id();

}  // namespace minimpi
