#include "launcher/head/doctor.hpp"

#include <fmt/core.h>

#include <csignal>

#include "launcher/diagnosis/accord.hpp"
#include "launcher/diagnosis/policy.hpp"

namespace minimpi {
namespace {

constexpr size_t kMostForAllPairs = 16;
constexpr Seconds kDefaultTimeLimit = 60;
constexpr Seconds kTimeToLeave = 1;

Snapshot blank_snapshot(Settings settings) {
  if (settings.timeout == 0) settings.timeout = kDefaultTimeLimit;
  // Dead hosts must leave time for checking the living.
  if (settings.init_timeout == Settings().init_timeout) settings.init_timeout = kStragglerTime;
  return {.mode = Mode::doctor, .settings = settings};
}

}  // namespace

std::set<NodePair> pairs_to_check(const std::vector<int>& nodes) {
  const size_t count = nodes.size();
  std::vector<size_t> distances{1, count / 2 - 1};
  if (count <= kMostForAllPairs) {
    distances.clear();
    for (size_t distance = 1; distance < count; ++distance) distances.push_back(distance);
  }
  std::set<NodePair> pairs;
  for (size_t i = 0; i < count; ++i) {
    for (const size_t distance : distances) {
      pairs.insert(std::minmax(nodes[i], nodes[(i + distance) % count]));
    }
  }
  return pairs;
}

Doctor::Doctor(const std::vector<Host>& hosts, const Settings& settings)
    : snapshot_(blank_snapshot(settings)),
      loop_({SIGINT, SIGTERM, SIGHUP}, [this](int signal) { snapshot_.signal = signal; }),
      cluster_(hosts, snapshot_, loop_,
               [this](int node, FromAgent& message) { on_message(node, message); }),
      investigation_(cluster_, snapshot_, loop_) {}

Snapshot Doctor::run() {
  survey_nodes();
  investigation_.look_up_names();
  try_paths();
  finish_probes("looking up names");

  if (on_terminal_) write_all(STDERR_FILENO, "\r\033[K");
  Snapshot result = snapshot_;
  cluster_.stop({});
  for (const Seconds start = loop_.time();
       cluster_.closing() && loop_.time() - start < kTimeToLeave;) {
    turn();
  }
  return result;
}

void Doctor::survey_nodes() {
  const Settings& settings = snapshot_.settings;
  const Seconds patience =
      settings.init_timeout == 0 || settings.interactive_login ? kForever : settings.init_timeout;
  run_while("logging in and taking inventory", [&] {
    // A node that falls silent is waited for as long as a login is.
    return cluster_.logging_in(patience) + std::ranges::count_if(surveying_, [&](int node) {
             return !snapshot_.nodes[node].lost() &&
                    control_stalled_for(snapshot_.nodes[node]) <= patience;
           });
  });
}

void Doctor::try_paths() {
  const std::vector<Route> routes = reach_accord(snapshot_).routes;
  snapshot_.agreement = {routes};
  std::vector<int> able;
  for (int node = 0; node < std::ssize(routes); ++node) {
    if (routes[node].network != NetworkKind::none) able.push_back(node);
  }
  const std::set<NodePair> pairs = pairs_to_check(able);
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
  run_while(doing, [&] { return investigation_.unfinished(); });
}

void Doctor::run_while(std::string_view doing, const std::function<size_t()>& left) {
  for (size_t count = 0; snapshot_.unchecked.empty() && (count = left()) > 0;) {
    if (snapshot_.signal != 0 || snapshot_.elapsed >= snapshot_.settings.timeout) {
      snapshot_.unchecked = doing;
      return;
    }
    const std::string progress = fmt::format("\r{}: {} to go\033[K", doing, count);
    if (on_terminal_ && std::exchange(shown_, progress) != progress) {
      write_all(STDERR_FILENO, progress);
    }
    turn();
  }
}

void Doctor::turn() {
  cluster_.watch();
  investigation_.watch();
  loop_.turn(0.1);
  snapshot_.elapsed = loop_.time();
}

void Doctor::on_message(int node, FromAgent& message) {
  if (std::holds_alternative<NodeFacts>(message)) {
    cluster_.send(node, SurveyOrder{snapshot_.settings});
    surveying_.insert(node);
  } else if (const auto* result = std::get_if<SurveyResult>(&message)) {
    NodeRecord& record = snapshot_.nodes[node];
    record.inventory = result->inventory;
    record.survey_hung = !result->inventory;
    if (result->single_copy) record.detours.push_back(*result->single_copy);
    surveying_.erase(node);
  } else {
    investigation_.on_message(node, message);
  }
}

}  // namespace minimpi
