#include "launcher/head/state_tracker.hpp"

#include <catch2/catch.hpp>

#include "launcher/diagnosis/describe.hpp"

namespace minimpi {
namespace {

// One rank, which has been asleep for a while.
struct Sleeper {
  Sleeper() {
    tracker.add_ranks({0});
    seen("S", 0);
    after(5);
  }

  std::string after(Seconds time) {
    tracker.advance_to(job.elapsed + time);
    return activity(job.ranks[0]);
  }
  std::string seen(const std::string& state, Seconds cpu) {
    after(kHeartbeat / 2);
    FromAgent status =
        Status{{{.process = {100, "app", state, state == "S" ? "do_sys_poll" : "", cpu}}}};
    tracker.on_message(0, status);
    return after(0);
  }

  Snapshot job{.nodes = {NodeRecord{}}};
  StateTracker tracker{job};
};

constexpr const char* kAsleep = "app is asleep (do_sys_poll)";
constexpr const char* kBusy = "computing or reading";

TEST_CASE_METHOD(Sleeper, "one clock tick does not make a rank busy, but two in a row do") {
  CHECK(seen("S", 0.01) == kAsleep);
  CHECK(after(3) == kAsleep);
  CHECK(seen("S", 0.02) == kAsleep);
  CHECK(seen("S", 0.3) == kBusy);
  CHECK(after(3) == kAsleep);
}

TEST_CASE_METHOD(Sleeper, "a rank that is caught awake once is still asleep") {
  CHECK(seen("R", 0) == kAsleep);
  CHECK(seen("S", 0) == kAsleep);
}

TEST_CASE_METHOD(Sleeper, "a rank that stays runnable is busy, however seldom it gets to run") {
  seen("R", 0);
  CHECK(after(3) == kBusy);
  CHECK(seen("R", 0.01) == kBusy);
}

}  // namespace
}  // namespace minimpi
