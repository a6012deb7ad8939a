#include <catch2/catch.hpp>

#include "common/failure.hpp"
#include "common/text.hpp"
#include "launcher/hosts/hostfile.hpp"
#include "launcher/hosts/placement.hpp"

namespace minimpi {
namespace {

std::string placed(std::string_view text, std::optional<int> ranks = {},
                   std::optional<int> per_node = {}) {
  Placement placement;
  placement.use(parse_hosts(text, "hosts"), per_node);
  placement.add_ranks(ranks);
  std::vector<std::string> names;
  for (const int node : placement.node_of_rank()) names.push_back(placement.nodes()[node].name);
  return join(names, " ");
}

std::string refusal(std::string_view text, std::optional<int> ranks = {}) {
  try {
    return "accepted as " + placed(text, ranks);
  } catch (const UsageError& error) {
    return error.what();
  }
}

TEST_CASE("every dialect places ranks as its own launcher does") {
  CHECK(placed("a\nb\n", 5) == "a b a b a");
  CHECK(placed("a:2\nb # spare\n", 5) == "a a b a a");
  CHECK(placed("a slots=2 max_slots=3\nb slots=1\n", 7) == "a a b a b b b");
  CHECK(placed("a max_slots=2\n") == "a a");
  CHECK(placed("a:1 max_slots=3\nb:2 max_slots=3\n") == "a b b");
  CHECK(placed("a\nb\na\na\n") == "a b a a");
  CHECK(placed("a:2:mlx5_0\nb:mlx5_1\n") == "a a b");
  CHECK(placed("n1,n[08-10,12]") == "n1 n08 n09 n10 n12");
  CHECK(placed("r[1-2]n[1-2]-ib:1") == "r1n1-ib r1n2-ib r2n1-ib r2n2-ib");
  CHECK(placed("n[9-10] slots=2") == "n9 n9 n10 n10");
  CHECK(placed("a:8\nb\na\n", {}, 2) == "a a b b");
}

TEST_CASE("users, devices and spelling are kept") {
  const auto entries = parse_hosts("ann@Big:MLX5_0\nb user=bob\n", "hosts");
  CHECK(entries.at(0).host.user == "ann");
  CHECK(entries.at(0).host.spelling == "Big");
  CHECK(entries.at(0).host.device == "mlx5_0");
  CHECK(entries.at(1).host.user == "bob");
}

TEST_CASE("IPv6 literals") {
  CHECK(placed("2001:db8::1\n[2001:DB8::2]:2\nfe80::1%eth0 slots=1\nann@::1\n") ==
        "2001:db8::1 2001:db8::2 2001:db8::2 fe80::1%eth0 ::1");
}

TEST_CASE("a file as editors save it works like a clean one") {
  const std::string text =
      GENERATE("\ufeffa slots=2\r\nb\r\n", "a slots=2\rb", "\n\n\t a\tslots = 2 \n \n#\nb\n\n",
               "A SLOTS= 2\nB", "a\u00a0slots =2\nb#c", "a:2, b", "# caf\xe9\na:2\nb");
  CHECK(placed(text) == "a a b");
}

TEST_CASE("a bad line is refused with its place, its text and the accepted forms") {
  const std::string line = GENERATE(
      "b:0", "b:-1", "b:four", "b:2x", "b:", "b:2:", ":2", "b:99999999999",
      "b slots=", "b slots=2 slots=2", "b:2 slots=3", "b slots=3 max_slots=2", "b cores=2", "b c",
      "b 4", "a slots=1", "n[1-", "n[]", "n[3-1]", "n[a-c]", "n1]", "n[1-999999999]",
      "n[1-99999999999999999999999]", "n[1-1000][1-1000]", "n[0-18446744073709551615]", "[::1",
      "1:2:3:4", ",", "@b", "bob@a", "-oProxyCommand=x", "-v", "-l@b", "b user=-x", "b;true",
      "$(id)", "`id`", "b|c", "b'", "a/b");
  CHECK_THAT(refusal("ann@a slots=1\n\n" + line + "\n"), Catch::StartsWith("hosts:3: ") &&
                                                             Catch::Contains("3 | " + line) &&
                                                             Catch::Contains("accepted: HOST"));
}

TEST_CASE("other refusals") {
  CHECK_THAT(refusal(""), Catch::StartsWith("hosts:1: no host is listed"));
  CHECK_THAT(refusal("# only this\n\n"), Catch::StartsWith("hosts:1: no host is listed"));
  CHECK_THAT(refusal(std::string("\xff\xfen\0o\0", 6)), Catch::Contains("UTF-16"));
  CHECK_THAT(refusal("a\x1b[2J"), Catch::Contains("a\\x1b[2J") && !Catch::Contains("\x1b"));
  CHECK_THAT(refusal("a 4"), Catch::Contains("a count is :N or slots=N"));
  CHECK_THAT(refusal("a b"), Catch::Contains("put a comma between hosts"));
  CHECK_THAT(refusal("a max_slots=2", 3), Catch::Contains("max_slots leaves room for 2"));
  CHECK_THAT(refusal("n[1-9]:1000000"), Catch::Contains("at most 1048576 ranks"));
}

}  // namespace
}  // namespace minimpi
