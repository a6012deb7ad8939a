#include "launcher/trials/search.hpp"

#include <catch2/catch.hpp>
#include <set>

namespace minimpi {
namespace {

Changes numbered_settings(int count) {
  Changes all;
  for (int i = 0; i < count; ++i) all.push_back({ChangeKind::unset, "S" + std::to_string(100 + i)});
  return all;
}

bool has_change(const Changes& changes, const Change& change) {
  return std::ranges::count(changes, change) > 0;
}

TEST_CASE("any one or two harmful settings are found, and nothing else, with no trial repeated") {
  const Changes settings = numbered_settings(21);
  for (size_t first = 0; first < settings.size(); ++first) {
    for (size_t second = first; second < settings.size(); ++second) {
      std::multiset<Changes> asked;
      const Changes cure = find_cure({.settings = settings}, [&](const Changes& changes) {
        CHECK(asked.count(changes) == 0);
        asked.insert(changes);
        return has_change(changes, settings[first]) && has_change(changes, settings[second]);
      });
      CHECK(std::set(cure.begin(), cure.end()) == std::set{settings[first], settings[second]});
      CHECK(asked.size() <= (first == second ? 11 : 21));
    }
  }
}

TEST_CASE("a harmful setting is found beside one that the job needs") {
  const Changes settings = numbered_settings(8);
  for (const Change& harmful : settings) {
    for (const Change& needed : settings) {
      if (harmful == needed) continue;
      CHECK(find_cure({.settings = settings}, [&](const Changes& changes) {
              return has_change(changes, harmful) && !has_change(changes, needed);
            }) == Changes{harmful});
    }
  }
}

TEST_CASE("of an addition only the words that matter are kept") {
  const Change useful{ChangeKind::set, "UCX_NET_DEVICES", "eth0"};
  const Candidates candidates{.settings = numbered_settings(3),
                              .additions = {{{ChangeKind::set, "FI_TCP_IFACE", "eth0"}, useful}}};
  CHECK(find_cure(candidates, [&](const Changes& changes) {
          return has_change(changes, useful);
        }) == Changes{useful});
  CHECK(find_cure(candidates, [&](const Changes& changes) {
          return has_change(changes, useful) && has_change(changes, candidates.settings[1]);
        }) == Changes{candidates.settings[1], useful});
  CHECK(find_cure(candidates, [](const Changes& /*changes*/) { return false; }).empty());
}

}  // namespace
}  // namespace minimpi
