#include "launcher/probes/route.hpp"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

#include <array>

#include "common/fd.hpp"
#include "transport/address.hpp"

namespace minimpi {

std::string interface_towards(const std::string& address) {
  SocketAddress place(address, 9);
  const Fd probe(socket(place.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0));
  socklen_t size = place.size();
  if (connect(probe.get(), place.data(), size) != 0 ||
      getsockname(probe.get(), place.data(), &size) != 0) {
    return {};
  }
  const auto interfaces = interface_addresses();
  const auto source = std::ranges::find(interfaces, place.text(), &InterfaceAddress::address);
  return source == interfaces.end() ? "" : source->interface;
}

// See rtnetlink(7).
IpRoute route_towards(const std::string& address, const std::string& source) {
  const auto family = static_cast<uint8_t>(SocketAddress(address).family());
  const unsigned length = family == AF_INET ? sizeof(in_addr) : sizeof(in6_addr);
  struct {
    nlmsghdr header;
    rtmsg route;
    std::array<char, 2 * RTA_SPACE(sizeof(in6_addr))> attributes;
  } request{{NLMSG_LENGTH(sizeof(rtmsg)), RTM_GETROUTE, NLM_F_REQUEST}, {.rtm_family = family}};
  auto* next = reinterpret_cast<rtattr*>(request.attributes.data());
  const auto add = [&](uint16_t type, const std::string& text) {
    *next = {static_cast<uint16_t>(RTA_LENGTH(length)), type};
    inet_pton(family, SocketAddress(text).text().c_str(), RTA_DATA(next));
    next += RTA_SPACE(length) / sizeof *next;
    request.header.nlmsg_len += RTA_SPACE(length);
  };
  add(RTA_DST, address);
  if (!source.empty()) add(RTA_SRC, source);

  // The kernel has answered by the time that send returns.
  const Fd kernel(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE));
  struct {
    nlmsghdr header;
    rtmsg route;
    std::array<rtattr, 256> attributes;
  } reply{};
  if (send(kernel.get(), &request, request.header.nlmsg_len, 0) < 0 ||
      recv(kernel.get(), &reply, sizeof reply, 0) < 0 || reply.header.nlmsg_type != RTM_NEWROUTE) {
    return {};
  }

  std::string gateway, interface, chosen_source;
  int left = static_cast<int>(std::min(RTM_PAYLOAD(&reply.header), sizeof reply.attributes));
  for (rtattr* item = reply.attributes.data(); RTA_OK(item, left); item = RTA_NEXT(item, left)) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (item->rta_type == RTA_OIF) {
      if_indextoname(*static_cast<unsigned*>(RTA_DATA(item)), text.data());
      interface = text.data();
    } else if (item->rta_type == RTA_GATEWAY || item->rta_type == RTA_PREFSRC) {
      inet_ntop(family, RTA_DATA(item), text.data(), text.size());
      if (item->rta_type == RTA_GATEWAY) gateway = std::string("via ") + text.data() + " ";
      if (item->rta_type == RTA_PREFSRC) chosen_source = std::string(" src ") + text.data();
    }
  }
  const std::string kind = reply.route.rtm_type == RTN_LOCAL ? "local " : "";
  return {interface, kind + gateway + "dev " + interface + chosen_source};
}

}  // namespace minimpi
