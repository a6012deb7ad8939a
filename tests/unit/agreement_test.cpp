#include "transport/agreement.hpp"

#include <catch2/catch.hpp>

#include "tests/unit/fabrics.hpp"
#include "transport/tcp/connector.hpp"

namespace minimpi {
namespace {

Agreement agree_among(const std::vector<Inventory>& nodes, const Settings& settings = {}) {
  std::vector<Party> parties(nodes.size());
  for (size_t node = 0; node < nodes.size(); ++node) parties[node].inventory = &nodes[node];
  return agree(parties, settings);
}

TEST_CASE("InfiniBand is preferred, unless some node has only RoCE") {
  auto nodes = nodes_with(3, {roce_port, infiniband_port});
  CHECK(agree_among(nodes).routes.at(2).port.fabric == Fabric::infiniband);
  CHECK(agree_among(nodes, {.device = "mlx5_1"}).routes.at(2).port.fabric == Fabric::roce);
  nodes[1].ports[1].state = "DOWN";
  CHECK(agree_among(nodes).routes.at(2).port.fabric == Fabric::roce);
}

TEST_CASE("a GID is chosen by kind and network, wherever it stands in the table") {
  auto nodes = nodes_with(2, {roce_port});
  nodes[1].ports[0].gids[3].address = "::ffff:198.51.100.2";
  nodes[1].ports[0].gids.push_back({7, "::ffff:192.0.2.2", 2, "eth0"});
  nodes[1].ports[0].mtu = 1024;
  const Agreement agreement = agree_among(nodes);
  CHECK(agreement.routes.at(0).port.gid_index == 3);
  CHECK(agreement.routes.at(1).port.gid_index == 7);
  CHECK(agreement.routes.at(0).port.mtu == 1024);
  CHECK(agree_among(nodes, {.mtu = 2048}).lacking == std::vector{1});
}

TEST_CASE("the odd node out is the one that lacks, even if it is the first") {
  auto nodes = nodes_with(4, {infiniband_port});
  const int odd = GENERATE(0, 2);
  nodes[odd].ports = {roce_port(odd)};
  CHECK(agree_among(nodes).obstacle == Obstacle::no_common_fabric);
  CHECK(agree_among(nodes).lacking == std::vector{odd});
}

TEST_CASE("a partition is agreed by value, and needs a full member in every pair") {
  auto nodes = nodes_with(3, {infiniband_port});
  nodes[0].ports[0].pkeys = {0x7fff, 0x8005};
  nodes[1].ports[0].pkeys = {0x7fff, 0, 0x0005};
  nodes[2].ports[0].pkeys = {0x8005};
  const Agreement agreement = agree_among(nodes);
  CHECK(agreement.routes.at(0).port.pkey_index == 1);
  CHECK(agreement.routes.at(1).port.pkey_index == 2);
  CHECK(agreement.routes.at(2).port.pkey_index == 0);
  nodes[2].ports[0].pkeys = {0x0005};
  CHECK(agree_among(nodes).obstacle == Obstacle::no_common_pkey);
}

TEST_CASE("if one port needs a global route header, all send one") {
  auto nodes = nodes_with(3, {infiniband_port});
  CHECK_FALSE(agree_among(nodes).routes.at(0).port.with_grh);
  nodes[2].ports[0].needs_grh = true;
  CHECK(agree_among(nodes).routes.at(0).port.with_grh);
}

TEST_CASE("TCP is chosen only when no node has RDMA, or on request") {
  auto nodes = nodes_with(2, {});
  CHECK(agree_among(nodes).routes.at(0).network == NetworkKind::tcp);
  CHECK(agree_among(nodes, {.transport = TransportChoice::verbs}).lacking == std::vector{0, 1});
  nodes[0].ports = {roce_port(0)};
  CHECK(agree_among(nodes).lacking == std::vector{1});
  CHECK(agree_among(nodes, {.transport = TransportChoice::tcp}).routes.at(0).network ==
        NetworkKind::tcp);
}

TEST_CASE("TCP calls neighbours first, and never an address that is also its own") {
  const std::vector<InterfaceAddress> ours{{"docker0", "172.17.0.1", 16},
                                           {"eth0", "192.0.2.1", 24}};
  CHECK(addresses_to_call({"172.17.0.1", "2001:db8::2", "198.51.100.2", "192.0.2.2"}, ours) ==
        std::vector<std::string>{"192.0.2.2", "198.51.100.2", "2001:db8::2"});
}

}  // namespace
}  // namespace minimpi
