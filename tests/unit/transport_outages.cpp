// What a TCP link does when its path fails and returns. These cases are hidden, since they change
// the firewall: outages.sh runs each in a network namespace of its own.
#include <unistd.h>

#include "tests/unit/transport_pair.hpp"

namespace minimpi {
namespace {

void cut_the_path(const std::string& verdict) {
  REQUIRE(variable("OWN_NETWORK") == "yes");
  const std::string command =
      "nft 'add table inet outage; add chain inet outage input { type filter hook input priority "
      "0; iif lo meta l4proto tcp " +
      verdict + "; }'";
  REQUIRE(std::system(command.c_str()) == 0);
}

void mend_the_path() { REQUIRE(std::system("nft delete table inet outage") == 0); }

// Serves one end alone, and without spinning.
template <class Condition>
void serve_until(End& end, Condition done) {
  for (const Seconds start = now(); !done(); usleep(5000)) {
    if (now() - start > 60) FAIL("the condition never came true");
    end.turn();
  }
}

void serve_for(End& end, Seconds duration) {
  serve_until(end, [until = now() + duration] { return now() > until; });
}

// Returns how much was written before the reader's window, and then our own buffer, were full.
size_t fill_the_window(End& end, Bytes stream) {
  size_t written = 0;
  Seconds wrote_at = now();
  serve_until(end, [&] {
    while (const size_t count = end.link().write({}, stream.subspan(written))) {
      written += count;
      wrote_at = now();
    }
    return now() - wrote_at > 0.5;
  });
  REQUIRE(written < stream.size());
  return written;
}

TEST_CASE("a silent path is stalled, and then up with nothing lost", "[.silent]") {
  Pair pair("tcp");
  pair.send(pair.a, noise(1));
  pair.b.received.clear();
  cut_the_path("drop");
  REQUIRE(pair.a.link().write(noise(5000), {}) == 5000);
  serve_until(pair.a, [&] { return pair.a.state != LinkState::up; });
  REQUIRE(pair.a.state == LinkState::stalled);
  CHECK(contains(pair.a.reports.back().attempts.at(0).detail, "retransmissions unanswered"));

  mend_the_path();
  serve_until(pair.a, [&] { return pair.a.state != LinkState::stalled; });
  CHECK(pair.a.state == LinkState::up);
  serve_until(pair.b, [&] { return pair.b.received.size() >= 5000; });
  CHECK(pair.b.received == noise(5000));
}

TEST_CASE("a slow reader is no stall, until the path dies behind its full window", "[.window]") {
  Pair pair("tcp");
  pair.send(pair.a, noise(1));
  pair.b.received.clear();
  const auto stream = noise(32 << 20);
  const size_t written = fill_the_window(pair.a, stream);
  const size_t reports = pair.a.reports.size();
  serve_for(pair.a, 4.5);
  CHECK(pair.a.reports.size() == reports);

  cut_the_path("drop");
  serve_until(pair.a, [&] { return pair.a.state != LinkState::up; });
  REQUIRE(pair.a.state == LinkState::stalled);
  CHECK(contains(pair.a.reports.back().attempts.at(0).detail, "unanswered"));

  mend_the_path();
  pair.run_until(
      [&] { return pair.b.received.size() >= written && pair.a.state == LinkState::up; });
  CHECK(std::ranges::equal(pair.b.received, Bytes(stream).first(written)));
}

TEST_CASE("a link that is first used in an outage comes up afterwards", "[.first-use]") {
  Pair pair("tcp");
  cut_the_path("reject with icmpx type host-unreachable");
  pair.a.link();
  pair.run_until([&] {
    return pair.a.state == LinkState::unreachable && pair.b.state == LinkState::unreachable;
  });
  const size_t reports = pair.a.reports.size();
  serve_for(pair.a, 2.5);
  CHECK(pair.a.reports.size() == reports);

  mend_the_path();
  pair.send(pair.a, noise(5));
  CHECK(pair.a.state == LinkState::up);
  CHECK(pair.b.received == noise(5));
}

}  // namespace
}  // namespace minimpi
