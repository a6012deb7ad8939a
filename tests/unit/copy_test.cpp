// The copy routines, and the choice between them.
#include "transport/copy.hpp"

#include <catch2/catch.hpp>
#include <numeric>

#include "transport/shm/autotuner.hpp"

namespace minimpi {
namespace {

TEST_CASE("a copy moves its bytes and no others, at every alignment", "[copy]") {
  const auto routine = GENERATE(&copy_long, &copy_past_cache);
  const size_t size = GENERATE(0, 1, 63, 64, 65, 127, 4096, 5001);
  std::vector<unsigned char> from(size + 64);
  std::iota(from.begin(), from.end(), 1);
  for (size_t offset = 0; offset < 64; ++offset) {
    const Bytes source = std::as_bytes(std::span(from)).subspan(offset * 7 % 64, size);
    std::vector<std::byte> to(size + 128);
    std::vector<std::byte> expected = to;
    std::ranges::copy(source, expected.data() + offset);
    routine(source, to.data() + offset);
    REQUIRE((to == expected));
  }
}

// How many of that many copies go the other way, if the two ways cost so much.
int other_ways(Autotuner& tuner, int copies, double usual, double other) {
  int count = 0;
  for (int copy = 0; copy < copies; ++copy) {
    const bool takes_other = tuner.takes_other_way();
    count += takes_other ? 1 : 0;
    tuner.record(takes_other ? other : usual);
  }
  return count;
}

TEST_CASE("the autotuner spends little on the slower way", "[copy]") {
  Autotuner tuner(0.9, 256);
  SECTION("the other way is slower") { CHECK(other_ways(tuner, 10'000, 1, 3) < 250); }
  SECTION("it is hopeless") { CHECK(other_ways(tuner, 10'000, 1, 10) < 50); }
  SECTION("it is faster") { CHECK(other_ways(tuner, 10'000, 3, 1) > 9'750); }
  SECTION("it is faster, but within the margin") {
    CHECK(other_ways(tuner, 10'000, 1, 0.95) < 250);
  }
  SECTION("the usual way always fails") {
    CHECK(other_ways(tuner, 10'000, Autotuner::kFailed, 1) > 9'750);
  }
}

TEST_CASE("the autotuner follows a change", "[copy]") {
  Autotuner tuner(0.9, 256);
  other_ways(tuner, 1000, 1, 2);
  SECTION("at once, if its own way has got slower") { CHECK(other_ways(tuner, 200, 4, 2) > 120); }
  SECTION("at its next trial, if the other has got faster") {
    CHECK(other_ways(tuner, 1000, 1, 0.5) > 700);
  }
}

TEST_CASE("two autotuners find a way that is fast only when both take it", "[copy]") {
  std::array tuners{Autotuner(0.9, 256), Autotuner(0.9, 256)};
  other_ways(tuners[0], 100, 3, 1);
  other_ways(tuners[1], 50, 1, 3);
  other_ways(tuners[1], 50, 9, 3);
  int together = 0;
  for (int copy = 0; copy < 2000; ++copy) {
    const bool both = !tuners[0].takes_other_way() && !tuners[1].takes_other_way();
    together += both ? 1 : 0;
    for (Autotuner& tuner : tuners) {
      tuner.record(tuner.takes_other_way() ? 2 : both ? 1 : Autotuner::kFailed);
    }
  }
  CHECK(together > 1600);
}

}  // namespace
}  // namespace minimpi
