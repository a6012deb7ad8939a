#include "transport/agreement.hpp"

#include <catch2/catch.hpp>

#include "common/text.hpp"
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

// A rail with a subnet of its own on each node, or with `rail` 0 the front end that they all share.
RdmaPort ethernet_port(int node, int rail, double gigabits) {
  RdmaPort port = roce_port(node);
  port.device = fmt::format("mlx5_{}", rail);
  port.gigabits = gigabits;
  if (rail > 0) {
    port.gids[3].address = port.gids[2].address = fmt::format("::ffff:10.{}.{}.1", rail, node);
  }
  return port;
}

std::vector<Inventory> nodes_with_routed_rails() {
  auto nodes = nodes_with(3, {});
  for (int node = 0; node < 3; ++node) {
    nodes[node].ports = {ethernet_port(node, 0, 25)};
    for (int rail = 1; rail <= 8; ++rail) {
      nodes[node].ports.push_back(ethernet_port(node, rail, 400));
      nodes[node].interfaces.push_back(
          {fmt::format("rail{}", rail), fmt::format("10.{}.{}.1", rail, node), 31, 9000});
    }
  }
  return nodes;
}

std::string devices_of(const Agreement& agreement) {
  std::vector<std::string> devices;
  for (const Route& route : agreement.routes) devices.push_back(route.port.device);
  return join(devices, " ");
}

TEST_CASE("routed rails are preferred to a slow front end, and each is paired with its own") {
  auto nodes = nodes_with_routed_rails();
  CHECK(devices_of(agree_among(nodes)) == "mlx5_1 mlx5_1 mlx5_1");
  nodes[GENERATE(0, 1)].ports[1].state = "DOWN";
  CHECK(devices_of(agree_among(nodes)) == "mlx5_2 mlx5_2 mlx5_2");
}

TEST_CASE("the first alternatives to a failed way are one more GID, and then other rails") {
  const auto nodes = nodes_with_routed_rails();
  const std::vector<Route> routes = agree_among(nodes).routes;
  std::vector<std::string> ways;
  for (const auto& [one, other] : alternative_routes(nodes[0], nodes[1], {routes[0], routes[1]})) {
    ways.push_back(fmt::format("{} {} {}", one.port.device, other.port.device, one.port.gid_index));
  }
  ways.resize(3);
  CHECK(join(ways, ", ") == "mlx5_1 mlx5_1 2, mlx5_2 mlx5_2 3, mlx5_3 mlx5_3 3");
}

TEST_CASE("a fast port that has been given no address does not displace one that has") {
  auto nodes = nodes_with(2, {});
  for (int node = 0; node < 2; ++node) {
    nodes[node].ports = {ethernet_port(node, 1, 400), ethernet_port(node, 0, 25)};
    nodes[node].ports[0].gids.resize(2);
  }
  CHECK(devices_of(agree_among(nodes)) == "mlx5_0 mlx5_0");
}

TEST_CASE("InfiniBand gives way to RoCE only if that is much faster, or it reaches no other node") {
  auto nodes = nodes_with(3, {roce_port, infiniband_port});
  const auto fabric_beside_roce_of = [&](double gigabits) {
    for (Inventory& node : nodes) node.ports[0].gigabits = gigabits;
    return agree_among(nodes).routes.at(0).port.fabric;
  };
  CHECK(fabric_beside_roce_of(200) == Fabric::infiniband);
  CHECK(fabric_beside_roce_of(400) == Fabric::roce);
  for (Inventory& node : nodes) node.ports[1].lid = 1;
  CHECK(fabric_beside_roce_of(100) == Fabric::roce);
  // Virtual machines on one host.
  for (Inventory& node : nodes) node.ports[1].needs_grh = true;
  CHECK(fabric_beside_roce_of(100) == Fabric::infiniband);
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

std::vector<std::string> rails_of(const Agreement& agreement, int node) {
  std::vector<std::string> devices;
  for (const PortChoice& port : agreement.rails_of(node)) devices.push_back(port.device);
  return devices;
}

TEST_CASE("ports that are as good as the first are rails, if every node has them") {
  auto nodes = nodes_with_routed_rails();
  std::vector<std::string> all;
  for (const RdmaPort& port : std::span(nodes[0].ports).subspan(1)) all.push_back(port.device);
  REQUIRE(all.size() == 8);
  CHECK(rails_of(agree_among(nodes), 2) == all);
  CHECK(agree_among(nodes, {.device = "mlx5_3"}).rails() == 1);

  nodes[1].ports[1].state = "DOWN";
  nodes[2].ports[8].gigabits = 100;
  CHECK(rails_of(agree_among(nodes), 1) == std::vector(all.begin() + 1, all.end() - 1));
  CHECK(agree_among(nodes_with(3, {roce_port, infiniband_port})).rails() == 1);
}

}  // namespace
}  // namespace minimpi
