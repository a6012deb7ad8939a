// What the kernel would do with a packet for an address. Nothing is sent.
#pragma once

#include <string>

namespace minimpi {

// The interface whose address it would come from; empty if there is no route.
std::string interface_towards(const std::string& address);

// Both are empty if there is no route.
struct IpRoute {
  std::string interface;
  std::string text;  // as `ip route get` puts it: "via 192.0.2.254 dev eth0 src 192.0.2.1"
};

// Rails are often routed by their source, so a packet that has one must be asked about with it.
IpRoute route_towards(const std::string& address, const std::string& source = {});

}  // namespace minimpi
