#include "launcher/head/line_sink.hpp"

#include <catch2/catch.hpp>

namespace minimpi {
namespace {

TEST_CASE("lines are held until they are whole, and labelled") {
  LineSink sink(true, 1);
  sink.add({0}, "ab", 0);
  sink.add({1}, "x\ny\nz", 0);
  sink.add({0}, "c\n", 0);
  CHECK(sink.ready == "[1] x\n[1] y\n[0] abc\n");
}

TEST_CASE("a prompt is shown, and others wait for the end of its line") {
  LineSink sink(false, 1);
  sink.add({0}, "name? ", 0);
  sink.advance(0.2);
  CHECK(sink.ready == "name? ");
  sink.add({1}, "other\n", 0.3);

  SECTION("which comes") {
    sink.add({0}, "ann\nnext\n", 0.4);
    CHECK(sink.ready == "name? ann\nnext\nother\n");
  }
  SECTION("but not for ever") {
    sink.advance(1.2);
    CHECK(sink.ready == "name? ");
    sink.advance(1.4);
    CHECK(sink.ready == "name? \nother\n");
  }
  SECTION("unless its writer has finished") {
    sink.add({0}, "", 0.4);
    CHECK(sink.ready == "name? \nother\n");
  }
}

TEST_CASE("a lone writer's bytes are not changed") {
  LineSink sink(false, 1);
  const std::string bytes = std::string(100'000, '\0') + "\n\r\xff";
  for (size_t at = 0; at < bytes.size(); at += 7000) {
    sink.add({0}, bytes.substr(at, 7000), static_cast<Seconds>(at));
  }
  sink.add({0}, "", 1e6);
  CHECK((sink.ready == bytes));
}

}  // namespace
}  // namespace minimpi
