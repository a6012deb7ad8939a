#include "launcher/head/doctor.hpp"

#include <csignal>

#include "launcher/diagnosis/partial_agreement.hpp"

namespace minimpi {

Doctor::Doctor(const JobSpec& spec)
    : visit_(spec, Mode::doctor, [this](int node, FromAgent& message) {
        if (std::holds_alternative<NodeFacts>(message)) investigation_.survey(node);
      }) {}

Snapshot Doctor::run() {
  visit_.log_in("logging in and taking inventory",
                [&](int node) { return !snapshot_.nodes[node].surveyed(); });
  investigation_.look_up_names();
  try_paths();
  finish_probes("looking up names");
  return visit_.leave();
}

void Doctor::try_paths() {
  const std::vector<Route> routes = agree_where_possible(snapshot_).routes;
  snapshot_.agreement = {routes};
  const std::set<NodePair> pairs = pairs_to_check(routes);
  // A range of ports may have too few for a node to answer everyone at once.
  probe_in_rounds({pairs.begin(), pairs.end()},
                  snapshot_.settings.first_tcp_port != 0 ? Pace::once_per_node : Pace::all_at_once,
                  "trying paths", [&](NodePair pair) { investigation_.try_path(routes, pair); });

  std::set<NodePair> suspects;
  for (const auto& [pair, path] : paths_of(snapshot_)) {
    if (path.health != Health::good) suspects.insert(pair);
  }
  investigation_.examine(routes, suspects);
  finish_probes("trying failed paths again, in other ways");

  std::vector<NodePair> working;
  for (const auto& [pair, path] : paths_of(snapshot_)) {
    if (path.health == Health::good) working.push_back(pair);
  }
  const auto time_path = [&](NodePair pair) { investigation_.time_path(pair); };
  probe_in_rounds(working, Pace::once_per_node, "timing paths", time_path);
  probe_in_rounds(slow_pairs(paths_of(snapshot_)), Pace::one_by_one, "timing slow paths again",
                  time_path);
}

void Doctor::probe_in_rounds(std::vector<NodePair> pairs, Pace pace, std::string_view doing,
                             const std::function<void(NodePair)>& start) {
  while (!pairs.empty() && snapshot_.unchecked.empty()) {
    std::set<int> busy;
    std::erase_if(pairs, [&](const NodePair& pair) {
      if (pace == Pace::one_by_one && !busy.empty()) return false;
      if (pace == Pace::once_per_node &&
          (busy.contains(pair.first) || busy.contains(pair.second))) {
        return false;
      }
      busy.insert({pair.first, pair.second});
      start(pair);
      return true;
    });
    finish_probes(doing);
  }
}

void Doctor::finish_probes(std::string_view doing) {
  visit_.run_while(doing, [&] { return investigation_.unfinished(); });
}

}  // namespace minimpi
