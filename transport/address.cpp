#include "transport/address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <array>
#include <bit>
#include <cstring>

#include "common/failure.hpp"
#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {
namespace {

int prefix_length(const sockaddr& mask) {
  if (mask.sa_family == AF_INET) {
    return std::popcount(reinterpret_cast<const sockaddr_in&>(mask).sin_addr.s_addr);
  }
  int bits = 0;
  for (const uint8_t octet : reinterpret_cast<const sockaddr_in6&>(mask).sin6_addr.s6_addr) {
    bits += std::popcount(octet);
  }
  return bits;
}

}  // namespace

bool is_address_literal(const std::string& text) {
  in6_addr ignored{};
  return inet_pton(contains(text, ":") ? AF_INET6 : AF_INET, text.c_str(), &ignored) == 1;
}

SocketAddress::SocketAddress(const std::string& literal, uint16_t port) {
  const bool mapped = literal.starts_with("::ffff:") && contains(literal, ".");
  if (inet_pton(AF_INET, literal.c_str() + (mapped ? 7 : 0), &storage_.v4.sin_addr) == 1) {
    storage_.any.sa_family = AF_INET;
  } else if (inet_pton(AF_INET6, literal.c_str(), &storage_.v6.sin6_addr) == 1) {
    storage_.any.sa_family = AF_INET6;
  } else {
    fail("inet_pton", EINVAL, literal);
  }
  storage_.v4.sin_port = htons(port);
}

SocketAddress::SocketAddress(const sockaddr& address) {
  storage_.any.sa_family = address.sa_family;
  std::memcpy(&storage_, &address, size());
}

const uint8_t* SocketAddress::octets() const {
  return family() == AF_INET ? reinterpret_cast<const uint8_t*>(&storage_.v4.sin_addr)
                             : storage_.v6.sin6_addr.s6_addr;
}

std::string SocketAddress::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(family(), octets(), buffer.data(), buffer.size());
}

bool SocketAddress::link_local() const { return shares_prefix(SocketAddress("fe80::"), 10); }

bool SocketAddress::shares_prefix(const SocketAddress& other, int bits) const {
  if (family() != other.family()) return false;
  for (int bit = 0; bit < std::min(bits, family() == AF_INET ? 32 : 128); ++bit) {
    if (((octets()[bit / 8] ^ other.octets()[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

std::vector<InterfaceAddress> interface_addresses() {
  ifaddrs* first = nullptr;
  checked(getifaddrs(&first), "getifaddrs");
  const Owned<ifaddrs, freeifaddrs> list(first);

  std::vector<InterfaceAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr == nullptr ? AF_UNSPEC : entry->ifa_addr->sa_family;
    if (family != AF_INET && family != AF_INET6) continue;
    if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    const SocketAddress address(*entry->ifa_addr);
    if (address.link_local()) continue;
    const std::string name(split_once(entry->ifa_name, ':').first);  // eth0:1 is a label on eth0
    const std::string mtu = read_file("/sys/class/net/" + name + "/mtu").value_or("");
    found.push_back({name, address.text(), prefix_length(*entry->ifa_netmask),
                     parse_number<int>(trim(mtu)).value_or(0)});
  }
  return found;
}

}  // namespace minimpi
