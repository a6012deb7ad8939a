// What link.hpp promises, asked of every transport. Both ends live in this one process.
// TRANSPORTS lists them: shm, tcp, or DEVICE:address and DEVICE:cm with VERBS_LIBRARIES set.
#include <poll.h>

#include <catch2/catch.hpp>
#include <deque>
#include <functional>

#include "common/text.hpp"
#include "transport/network.hpp"
#include "transport/shm/shm_transport.hpp"
#include "transport/survey.hpp"

namespace minimpi {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  REQUIRE(value != nullptr);
  return value;
}

std::vector<std::string> transports() {
  const std::string list = variable("TRANSPORTS");
  const auto names = split(list);
  return {names.begin(), names.end()};
}

std::vector<std::byte> noise(size_t size) {
  std::vector<std::byte> bytes(size);
  uint32_t state = size;
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>((state = state * 1664525 + 1013904223) >> 24);
  }
  return bytes;
}

struct End final : TransportOwner, Reader {
  Reader& reader(int /*peer*/) override { return *this; }
  Contact contact(int /*peer*/) override { return {{address}, other->network->listening_port()}; }
  void send_oob(int /*peer*/, std::string note) override {
    other->notes.push_back(std::move(note));
  }
  void report(const LinkReport& report) override { state = report.state; }
  void fell_back(const Failure& failure) override { FAIL(failure.text()); }

  void receive(Bytes bytes) override {
    received.insert(received.end(), bytes.begin(), bytes.end());
  }
  MutableBytes landing() override { return pad; }
  void landed(size_t count) override { receive(std::span(pad).first(count)); }
  void fetched(uint32_t ticket, size_t count) override { fetches.emplace_back(ticket, count); }

  Link& link() const { return transport->link(other->rank); }
  bool turn() {
    for (; !notes.empty(); notes.pop_front()) network->receive_oob(other->rank, notes.front());
    transport->tend();
    return transport->progress();
  }

  int rank = 0;
  End* other = nullptr;
  std::string address = "127.0.0.1";
  std::deque<std::string> notes;
  LinkState state = LinkState::connecting;
  std::vector<std::byte> received;
  std::vector<std::byte> pad;
  std::vector<std::pair<uint32_t, size_t>> fetches;
  std::unique_ptr<Transport> transport;
  Network* network = nullptr;
};

struct Pair {
  explicit Pair(const std::string& name, bool same_job = true) {
    Settings settings;
    Route route{NetworkKind::tcp};
    std::string libraries;
    if (const auto [device, method] = split_once(name, ':'); !method.empty()) {
      libraries = variable("VERBS_LIBRARIES");
      settings.device = device;
      settings.connect = method == "cm" ? ConnectMethod::cm : ConnectMethod::address;
      const Inventory inventory = survey(settings, libraries);
      route = agree({{&inventory}, {&inventory}}, settings).routes.at(0);
      a.address = b.address = route.port.address;
    }
    a.other = &b;
    b.other = &a;
    b.rank = 1;
    const Secret secret = make_secret();
    const Fd rings = make_memory_file("test");
    for (End* end : {&a, &b}) {
      if (name == "shm") {
        end->transport =
            std::make_unique<ShmTransport>(rings, std::vector{0, 1}, end->rank, true, *end);
        continue;
      }
      auto network = open_network(
          route, settings, {end->rank, 1, same_job ? secret : make_secret()}, *end, libraries);
      end->network = network.get();
      end->transport = std::move(network);
    }
  }

  template <class Condition>
  void run_until(Condition done) {
    for (const Seconds start = now(); !done();) {
      if (now() - start > 60) FAIL("the condition never came true");
      a.turn();
      b.turn();
    }
  }

  void send(End& from, Bytes bytes) {
    const size_t total = from.other->received.size() + bytes.size();
    run_until([&] {
      bytes = bytes.subspan(from.link().write({}, bytes));
      return from.other->received.size() == total;
    });
  }

  // Until neither end has anything left to do.
  void settle() {
    for (Seconds quiet_since = now(); now() - quiet_since < 0.2;) {
      if (a.turn() || b.turn()) quiet_since = now();
    }
  }

  End a;
  End b;
};

bool would_wake(End& end, Seconds limit) {
  return wait_for(end.transport->descriptor(), POLLIN, limit);
}

TEST_CASE("bytes arrive once and in order, however they are cut, in both directions at once") {
  Pair pair(GENERATE(from_range(transports())));
  pair.b.pad.resize(10'000);
  const auto stream = noise(2 << 20);
  std::array<Bytes, 2> unsent{stream, stream};
  size_t writes = 0;
  pair.run_until([&] {
    for (End* end : {&pair.a, &pair.b}) {
      Bytes& rest = unsent.at(end->rank);
      const size_t wanted = ++writes % 7 == 0 ? writes * 997 % 70'000 : writes % 300;
      const Bytes piece = rest.first(std::min(rest.size(), wanted));
      const size_t head = std::min(piece.size(), writes % 23);
      if (!piece.empty()) {
        rest = rest.subspan(end->link().write(piece.first(head), piece.subspan(head)));
      }
    }
    return pair.a.received.size() >= stream.size() && pair.b.received.size() >= stream.size();
  });
  CHECK((pair.a.received == stream && pair.b.received == stream));
}

TEST_CASE("either end may be the one that asks for the link") {
  Pair pair(GENERATE(from_range(transports())));
  End& first = GENERATE(true, false) ? pair.a : pair.b;
  pair.send(first, noise(5));
  CHECK(first.other->received == noise(5));
}

TEST_CASE("a reader that is away holds the writer back, loses nothing, and then wakes it") {
  Pair pair(GENERATE(from_range(transports())));
  pair.send(pair.a, noise(1));
  pair.b.received.clear();
  const auto stream = noise(32 << 20);
  size_t written = 0;
  for (Seconds stuck_since = now(); now() - stuck_since < 1 && written < stream.size();) {
    const size_t count = pair.a.link().write({}, Bytes(stream).subspan(written));
    written += count;
    if (pair.a.turn() || count > 0) stuck_since = now();
  }
  REQUIRE(written < stream.size());

  pair.a.transport->arm();
  for (const Seconds start = now(); pair.b.received.size() < written && now() - start < 60;) {
    pair.b.turn();
  }
  CHECK(would_wake(pair.a, 30));
  CHECK(std::ranges::equal(pair.b.received, Bytes(stream).first(written)));
  CHECK(pair.a.state <= LinkState::up);
}

TEST_CASE("an armed end sleeps until there is data") {
  Pair pair(GENERATE(from_range(transports())));
  pair.send(pair.a, noise(1));
  for (int round = 0; round < 3; ++round) {
    pair.settle();
    pair.b.transport->arm();
    CHECK_FALSE(would_wake(pair.b, 0.05));
    REQUIRE(pair.a.link().write(noise(3), {}) == 3);
    CHECK(would_wake(pair.b, 30));
    pair.b.transport->disarm();
  }
}

TEST_CASE("a window can be fetched, on every transport but TCP") {
  const std::string name = GENERATE(from_range(transports()));
  Pair pair(name);
  pair.send(pair.a, noise(1));
  const auto source = noise(200'001);
  const Window window = pair.a.link().expose(source);
  REQUIRE(window.size == (name == "tcp" ? 0 : source.size()));
  if (window.size == 0) return;

  std::vector<std::byte> copy(source.size());
  REQUIRE(pair.b.link().fetch(window, std::span(copy).first(source.size() - 1), 42));
  pair.run_until([&] { return !pair.b.fetches.empty(); });
  pair.a.link().withdraw(window);
  CHECK(pair.b.fetches.at(0) == std::pair<uint32_t, size_t>(42, source.size() - 1));
  CHECK(std::equal(source.begin(), source.end() - 1, copy.begin()));
  CHECK(copy.back() == std::byte{0});
}

TEST_CASE("over verbs, a peer can read nothing but a window that is open") {
  const auto is_verbs = [](const std::string& n) { return contains(n, ":"); };
  std::vector<std::string> names = transports();
  std::erase_if(names, std::not_fn(is_verbs));
  for (const std::string& name : names) {
    for (const bool withdrawn : {false, true}) {
      Pair pair(name);
      pair.send(pair.a, noise(1));
      const auto source = noise(3000);
      Window window = pair.a.link().expose(Bytes(source).first(1000));
      if (withdrawn) pair.a.link().withdraw(window);
      if (!withdrawn) window.address += 1000;
      std::vector<std::byte> copy(1000);
      REQUIRE(pair.b.link().fetch(window, copy, 1));
      pair.run_until([&] { return pair.b.state > LinkState::up || !pair.b.fetches.empty(); });
      CHECK(pair.b.fetches.empty());
      CHECK(copy == std::vector<std::byte>(1000));
    }
  }
}

TEST_CASE("a network says when its peer has gone") {
  const std::string name =
      GENERATE(filter([](const std::string& n) { return n != "shm"; }, from_range(transports())));
  Pair pair(name);
  pair.send(pair.a, noise(1));
  pair.b.transport.reset();
  for (const Seconds start = now(); pair.a.state == LinkState::up && now() - start < 60;) {
    pair.a.link().write(noise(1), {});
    pair.a.turn();
  }
  CHECK(pair.a.state >= LinkState::closed);
}

TEST_CASE("a listener turns away a caller of another job") {
  const auto listens = [](const std::string& n) { return n == "tcp" || n.ends_with(":cm"); };
  Pair pair(GENERATE_COPY(filter(listens, from_range(transports()))), false);
  pair.a.link();
  pair.run_until([&] { return pair.a.state != LinkState::connecting; });
  CHECK(pair.a.state != LinkState::up);
  CHECK(pair.a.link().write(noise(1), {}) == 0);
}

TEST_CASE("old payload in a ring never passes for a record") {
  alignas(128) std::array<std::byte, 1024> memory{};
  RingWriter writer(memory);
  RingReader reader(memory);
  // Every word of the payload is what a flag will look like on the second lap.
  std::vector<uint64_t> forged(111, uint64_t{2} << 16 | 8);
  REQUIRE(writer.write(std::as_bytes(std::span(forged)), {}) == forged.size() * 8);
  reader.consume(reader.peek());
  for (int record = 0; record < 10; ++record) {
    REQUIRE(writer.write(noise(5), {}) == 5);
    REQUIRE(reader.peek().size() == 5);
    reader.consume(reader.peek());
    REQUIRE(reader.peek().empty());
  }
}

}  // namespace
}  // namespace minimpi
