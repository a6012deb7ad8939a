// simulation correct|waiting|planted|stalled RUNS [FIRST_SEED]
//
// Fails if a correct program is stopped or gets an error or a false warning, or if a bug is not
// found. A single run is told in full.
#include <fmt/format.h>

#include "common/text.hpp"
#include "tests/simulation/run.hpp"

namespace minimpi::simulation {
namespace {

constexpr int kMostFailuresShown = 10;

int run_seeds(const char* command, Kind kind, uint64_t runs, uint64_t first) {
  int failed = 0;
  int warned = 0;
  Seconds lasted = 0;
  std::vector<Seconds> found;
  for (uint64_t seed = first; seed < first + runs; ++seed) {
    const Result result = simulate(seed, kind, runs == 1);
    lasted += result.lasted;
    warned += result.was_warned && !result.found_after;
    if (result.found_after) found.push_back(*result.found_after);
    if (!result.failure.empty() && ++failed <= kMostFailuresShown) {
      fmt::print("{}; to replay: {} {} 1 {}\n", result.failure, command, name_of(kind), seed);
    }
  }
  fmt::print("{} {} runs, {:.0f} simulated seconds: {} failed, {} got only a warning\n", runs,
             name_of(kind), lasted, failed, warned);
  if (!found.empty()) {
    std::ranges::sort(found);
    fmt::print("{} bugs found; after the job last moved: median {:.1f} s, 95% within {:.1f} s\n",
               found.size(), found[found.size() / 2], found[found.size() * 95 / 100]);
  }
  return failed > 0 ? 1 : 0;
}

}  // namespace
}  // namespace minimpi::simulation

int main(int count, char** words) {
  using minimpi::parse_number;
  const auto kind = minimpi::enum_named<minimpi::simulation::Kind>(count > 1 ? words[1] : "");
  const auto runs = parse_number<uint64_t>(count > 2 ? words[2] : "");
  const auto first = parse_number<uint64_t>(count > 3 ? words[3] : "1");
  if (!kind || !runs || *runs == 0 || !first || count > 4) {
    fmt::print(stderr, "usage: simulation correct|waiting|planted|stalled RUNS [FIRST_SEED]\n");
    return 2;
  }
  return minimpi::simulation::run_seeds(words[0], *kind, *runs, *first);
}
