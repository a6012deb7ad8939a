// Nodes with hardware that the testbed lacks, modelled on mlx5's tables.
#pragma once

#include <fmt/format.h>

#include "transport/inventory.hpp"

namespace minimpi {

inline std::string address_of_node(int node) {
  return fmt::format("192.0.{}.{}", 2 + node / 250, node % 250 + 1);
}

inline RdmaPort infiniband_port(int node) {
  return {.device = "mlx5_0",
          .fabric = Fabric::infiniband,
          .state = "ACTIVE",
          .physical_state = "LinkUp",
          .lid = node + 1,
          .sm_lid = 1,
          .gigabits = 100,
          .device_node = "/dev/infiniband/uverbs0",
          .mtu = 4096,
          .read_depth = 16,
          .gids = {{0, fmt::format("fe80::b859:9f03:0:{}", node + 1)}},
          .pkeys = {0xffff}};
}

inline RdmaPort roce_port(int node) {
  const std::string link_local = fmt::format("fe80::ba59:9fff:fe00:{}", node + 1);
  const std::string mapped = "::ffff:" + address_of_node(node);
  return {.device = "mlx5_1",
          .fabric = Fabric::roce,
          .state = "ACTIVE",
          .physical_state = "LinkUp",
          .gigabits = 100,
          .device_node = "/dev/infiniband/uverbs1",
          .mtu = 4096,
          .read_depth = 16,
          .gids = {{0, link_local, 1, "eth0"},
                   {1, link_local, 2, "eth0"},
                   {2, mapped, 1, "eth0"},
                   {3, mapped, 2, "eth0"}},
          .pkeys = {0xffff},
          .cm_addresses = {address_of_node(node)}};
}

inline std::vector<Inventory> nodes_with(int count,
                                         std::initializer_list<RdmaPort (*)(int)> ports) {
  std::vector<Inventory> nodes(count);
  for (int node = 0; node < count; ++node) {
    nodes[node].interfaces = {{"eth0", address_of_node(node), 24, 9000}};
    for (const auto port : ports) nodes[node].ports.push_back(port(node));
  }
  return nodes;
}

}  // namespace minimpi
