// IP addresses. They travel and are saved as text, and no name is ever looked up.
#pragma once

#include <netinet/in.h>

#include <string>
#include <vector>

#include "common/fields.hpp"

namespace minimpi {

class SocketAddress {
 public:
  // An IPv4-mapped address, as in a RoCE GID, is taken as the IPv4 one.
  explicit SocketAddress(const std::string& literal, uint16_t port = 0);
  explicit SocketAddress(const sockaddr& address);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] uint16_t port() const { return ntohs(storage_.v4.sin_port); }
  [[nodiscard]] int family() const { return storage_.any.sa_family; }
  [[nodiscard]] bool link_local() const;
  [[nodiscard]] bool shares_prefix(const SocketAddress& other, int bits) const;

  [[nodiscard]] sockaddr* data() { return &storage_.any; }
  [[nodiscard]] socklen_t size() const {
    return family() == AF_INET ? sizeof storage_.v4 : sizeof storage_.v6;
  }

 private:
  [[nodiscard]] const uint8_t* octets() const;

  union {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
};

bool is_address_literal(const std::string& text);

struct InterfaceAddress {
  std::string interface;
  std::string address;
  int prefix = 0;
  int mtu = 0;
  MINIMPI_FIELDS(interface, address, prefix, mtu)

  [[nodiscard]] bool on_same_network(const std::string& other) const {
    return SocketAddress(address).shares_prefix(SocketAddress(other), prefix);
  }
};

// Those that another node might reach: up, and neither loopback nor IPv6 link-local.
std::vector<InterfaceAddress> interface_addresses();

}  // namespace minimpi
