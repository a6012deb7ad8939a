#include "transport/rails.hpp"

#include <catch2/catch.hpp>
#include <fstream>

#include "common/codec.hpp"
#include "transport/survey.hpp"

namespace minimpi {
namespace {

std::vector<int> rails_for(const std::vector<int>& node_of_rank,
                           const std::vector<RailReport>& reports) {
  std::vector<std::string> encoded(reports.size());
  std::ranges::transform(reports, encoded.begin(), encode<RailReport>);
  return choose_rails(4, node_of_rank, encoded).rail_of_rank;
}

TEST_CASE("a node's ranks spread over the rails that are nearest to them") {
  const RailReport left{{0, 1}};
  const RailReport right{{2, 3}};
  CHECK(rails_for({0, 0, 0, 0, 0, 1}, {right, right, right, left, left, left}) ==
        std::vector{2, 3, 2, 0, 1, 0});
  CHECK(rails_for({0, 0, 0}, {{}, {}, {}}) == std::vector{0, 1, 2});
}

TEST_CASE("a rank whose nearest rail is dead takes another") {
  CHECK(rails_for({0, 1}, {{{0}}, {{0}, {{0, 1, 0}}}}) == std::vector{1, 1});
}

TEST_CASE("both ends of a pair take the same rail, which is one of theirs") {
  const RailChoice choice{{0, 1, 2, 3, 0}};
  const int rank = GENERATE(range(0, 5));
  const int peer = GENERATE(range(0, 5));
  const int rail = choice.between(rank, peer);
  CHECK(rail == choice.between(peer, rank));
  CHECK((rail == choice.rail_of_rank[rank] || rail == choice.rail_of_rank[peer]));
}

TEST_CASE("a dead rail is laid on a node that fails with both neighbours, or else on the pair") {
  const RailChoice choice{.dead = {{0, 1, 2}, {0, 3, 2}, {1, 4, 5}}};
  CHECK(choice.suspects_on(0) == std::vector{2});
  CHECK(choice.suspects_on(1) == std::vector{4, 5});
  CHECK(choice.suspects_on(2).empty());
}

TEST_CASE("an adapter is local to the processors in its mask") {
  std::string sysfs = "/tmp/minimpi-sysfs.XXXXXX";
  REQUIRE(mkdtemp(sysfs.data()) != nullptr);
  std::filesystem::create_directories(sysfs + "/class/infiniband/mlx5_0/device");
  std::ofstream(sysfs + "/class/infiniband/mlx5_0/device/local_cpus") << "0f,00000000,80000000\n";
  const auto is_local = [&](const char* device, int processor) {
    cpu_set_t processors{};
    CPU_SET(processor, &processors);
    return is_local_to(device, processors, sysfs);
  };
  CHECK((is_local("mlx5_0", 31) && is_local("mlx5_0", 64) && is_local("mlx5_0", 67)));
  CHECK_FALSE((is_local("mlx5_0", 0) || is_local("mlx5_0", 68) || is_local("rxe0", 31)));
  std::filesystem::remove_all(sysfs);
}

}  // namespace
}  // namespace minimpi
