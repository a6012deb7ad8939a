#include "transport/verbs/query.hpp"

#include <arpa/inet.h>
#include <net/if.h>

#include <array>

namespace minimpi::verbs {
namespace {

Gid gid_from(const ibv_gid_entry& entry) {
  std::array<char, INET6_ADDRSTRLEN> address{};
  std::array<char, IF_NAMESIZE> interface {};
  inet_ntop(AF_INET6, entry.gid.raw, address.data(), address.size());
  if (entry.ndev_ifindex != 0) if_indextoname(entry.ndev_ifindex, interface.data());
  static_assert(IBV_GID_TYPE_IB == 0 && IBV_GID_TYPE_ROCE_V1 == 1 && IBV_GID_TYPE_ROCE_V2 == 2);
  return {static_cast<int>(entry.gid_index), address.data(), static_cast<int>(entry.gid_type),
          interface.data()};
}

// No attribute tells. Any other failure is left for the job to meet, where more is known about it.
void require_rc(ibv_context* context, const std::string& device) {
  const ProtectionDomain domain(ibv_alloc_pd(context));
  const CompletionQueue queue(ibv_create_cq(context, 2, nullptr, nullptr, 0));
  if (!domain || !queue) return;
  ibv_qp_init_attr attributes{
      .send_cq = queue.get(), .recv_cq = queue.get(), .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
  const QueuePair trial(ibv_create_qp(domain.get(), &attributes));
  if (!trial && errno == EOPNOTSUPP) fail("ibv_create_qp", EOPNOTSUPP, "RC on " + device);
}

void query_port(RdmaPort& port) {
  if (port.device_node.empty()) fail("uverbs", ENODEV, port.device);
  checked(access(port.device_node.c_str(), R_OK | W_OK), "access", port.device_node);
  const Context context = open_device(port.device);
  require_rc(context.get(), port.device);
  ibv_device_attr device{};
  ibv_port_attr attributes{};
  succeed(ibv_query_device(context.get(), &device), "ibv_query_device", port.device);
  succeed(ibv_query_port(context.get(), port.number, &attributes), "ibv_query_port", port.device);
  port.mtu = bytes_in(attributes.active_mtu);
  port.read_depth = std::min(device.max_qp_rd_atom, device.max_qp_init_rd_atom);
  port.needs_grh = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0;
  if (port.fabric == Fabric::iwarp) return;

  std::vector<ibv_gid_entry> table(static_cast<size_t>(attributes.gid_tbl_len) *
                                   device.phys_port_cnt);
  const ssize_t count = ibv_query_gid_table(context.get(), table.data(), table.size(), 0);
  if (count < 0) fail("ibv_query_gid_table", static_cast<int>(-count), port.device);
  table.resize(count);
  for (const ibv_gid_entry& entry : table) {
    // On InfiniBand an unused row holds the subnet's prefix, and no GUID.
    const bool is_unused = entry.gid_type == IBV_GID_TYPE_IB && entry.gid.global.interface_id == 0;
    if (static_cast<int>(entry.port_num) == port.number && !is_unused) {
      port.gids.push_back(gid_from(entry));
    }
  }

  for (int index = 0; index < attributes.pkey_tbl_len; ++index) {
    __be16 key = 0;
    checked(ibv_query_pkey(context.get(), port.number, index, &key), "ibv_query_pkey", port.device);
    port.pkeys.push_back(ntohs(key));
  }
  while (!port.pkeys.empty() && port.pkeys.back() == 0) port.pkeys.pop_back();
}

// rdma_cm picks the device by address, so the way to learn its choice is to bind each one.
void map_addresses_to_ports(Inventory& inventory) {
  const EventChannel channel(checked(rdma_create_event_channel(), "rdma_create_event_channel"));
  for (const InterfaceAddress& own : inventory.interfaces) {
    const ConnectionId id = make_connection_id(channel.get());
    if (rdma_bind_addr(id.get(), SocketAddress(own.address).data()) != 0 || id->verbs == nullptr) {
      continue;
    }
    for (RdmaPort& port : inventory.ports) {
      if (port.device == ibv_get_device_name(id->verbs->device) && port.number == id->port_num) {
        port.cm_addresses.push_back(own.address);
      }
    }
  }
}

}  // namespace

Context open_device(const std::string& name) {
  const DeviceList list(checked(ibv_get_device_list(nullptr), "ibv_get_device_list"));
  for (ibv_device** device = list.get(); *device != nullptr; ++device) {
    if (name != ibv_get_device_name(*device)) continue;
    return Context(checked(ibv_open_device(*device), "ibv_open_device", name));
  }
  fail("ibv_get_device_list", 0, "no provider claims " + name);
}

ConnectionId make_connection_id(rdma_event_channel* channel) {
  rdma_cm_id* id = nullptr;
  checked(rdma_create_id(channel, &id, nullptr, RDMA_PS_TCP), "rdma_create_id");
  return ConnectionId(id);
}

void query(Inventory& inventory) {
  for (RdmaPort& port : inventory.ports) {
    try {
      query_port(port);
    } catch (const FailureError& error) {
      port.failure = error.failure();
    }
  }
  try {
    map_addresses_to_ports(inventory);
  } catch (const FailureError& error) {
    inventory.cm_failure = error.failure();
  }
}

}  // namespace minimpi::verbs
