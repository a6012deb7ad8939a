#include "transport/verbs/allowance.hpp"

#include <catch2/catch.hpp>

namespace minimpi::verbs {
namespace {

constexpr uint64_t kUnlimited = UINT64_MAX;

uint64_t bytes_for_all(uint64_t memlock, int peers) {
  uint64_t bytes = 0;
  for (int link = 0; link < peers; ++link) {
    const ReceiveShape shape = Allowance(memlock, peers).receives_of_link(link);
    bytes += uint64_t{shape.count} * shape.size;
  }
  return bytes;
}

TEST_CASE("a rank's first links get full-size buffers, however large the job") {
  const ReceiveShape shape = Allowance(kUnlimited, GENERATE(30, 10'000)).receives_of_link(29);
  CHECK(shape.count == kMostReceives);
  CHECK(shape.size == kLongestFrame);
}

TEST_CASE("receive buffers for every peer fit in 32 MiB, and in half of the memlock limit") {
  CHECK(bytes_for_all(kUnlimited, GENERATE(1, 31, 32, 200, 1000, 5000)) <= 32 << 20);
  CHECK(bytes_for_all(8 << 20, GENERATE(1, 3, 4, 100, 700)) <= 4 << 20);
}

}  // namespace
}  // namespace minimpi::verbs
