// What the kernel would do with a packet for an address. Nothing is sent.
#pragma once

#include <string>

namespace minimpi {

// The interface whose address it would come from; empty if there is no route.
std::string interface_towards(const std::string& address);

// As `ip route get` puts it: "via 192.0.2.254 dev eth0 src 192.0.2.1". Empty if there is no route.
std::string route_towards(const std::string& address);

}  // namespace minimpi
