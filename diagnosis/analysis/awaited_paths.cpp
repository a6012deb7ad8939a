#include "diagnosis/analysis/awaited_paths.hpp"

#include "common/text.hpp"
#include "diagnosis/analysis/casualties.hpp"
#include "diagnosis/analysis/complaints.hpp"
#include "diagnosis/analysis/partial_agreement.hpp"
#include "diagnosis/analysis/paths.hpp"
#include "diagnosis/analysis/progress.hpp"

namespace minimpi {
namespace {

// About 3 s of retransmissions.
constexpr int kStuckWhateverTheRankDoes = 4;

LinkState state_at(const Snapshot& job, int rank, int peer) {
  const auto& links = job.ranks[rank].state.links;
  const auto found = std::ranges::find(links, peer, &LinkReport::peer);
  return found == links.end() ? LinkState::up : found->state;
}

// A rank that is getting on may be calling something that it can do without. But one that only
// polls for its messages is never held, so a connection that has worked speaks for itself.
std::vector<StuckConnection> connections_holding_up(const RankState& rank) {
  if (rank.ended()) return {};
  std::vector<StuckConnection> stuck = rank.descriptors.stuck;
  const bool may_be_held = rank.no_stack || rank.held_for() >= kHeartbeat;
  std::erase_if(stuck, [&](const StuckConnection& each) {
    return !may_be_held && !(each.established && each.retries >= kStuckWhateverTheRankDoes);
  });
  return stuck;
}

bool can_probe_its_network(const Snapshot& job) {
  return !job.any_rank([](const RankState& rank) { return rank.descriptors.has_other_network(); });
}

// Held ranks that do not report their links may be waiting for any path.
bool held_on_unknown_paths(const Snapshot& job) {
  return everyone_held_for(job, Stillness::unless_on_rdma) >= kHeldAfter &&
         job.any_rank([](const RankState& rank) { return !rank.talks_to_agent; });
}

// The launcher's own connections that have stopped moving, and calls that go unanswered to a port
// on which it listens on another node.
std::vector<std::pair<int, StuckConnection>> stuck_launcher_connections(const Snapshot& job) {
  std::vector<std::pair<int, StuckConnection>> calls;
  if (!job.lacks_ranks() || job.stalled_for < kSuspectLinkAfter) return calls;
  for (int node = 0; node < std::ssize(job.nodes); ++node) {
    for (const StuckConnection& stuck : job.nodes[node].launcher_sockets.stuck) {
      const auto listens = [&](const NodeRecord& other) {
        return &other != &job.nodes[node] &&
               std::ranges::count(other.launcher_sockets.listening, stuck.port) > 0;
      };
      if (stuck.established || std::ranges::any_of(job.nodes, listens)) {
        calls.emplace_back(node, stuck);
      }
    }
  }
  return calls;
}

class PathFinder {
 public:
  PathFinder(const Snapshot& job, const std::set<NodePair>& doubted)
      : job_(job), doubted_(doubted) {}

  std::vector<AwaitedPath> find() {
    if (job_.finalized) return {};
    add_reported_links();
    add_start_up_partners();
    if (hints_at_the_network(job_, doubted_)) {
      add_tcp_endpoints();
      const bool may_infer = can_probe_its_network(job_);
      if (may_infer && paths_.empty() && held_on_unknown_paths(job_)) add_open_devices();
      if (may_infer && paths_.empty()) add_unreceived_messages();
    }
    keep_inferred_paths();
    keep_those_awaited_to_the_end();
    std::vector<AwaitedPath> paths;
    for (auto& [endpoints, path] : paths_) paths.push_back(std::move(path));
    return paths;
  }

 private:
  void add(const AwaitedPath& path) {
    AwaitedPath& known = paths_.try_emplace(path.endpoints(), path).first->second;
    known.has_worked |= path.has_worked;
    known.given_up |= path.given_up;
  }

  void add_between(int rank, int peer, bool has_worked, bool given_up) {
    const RankRecord& one = job_.ranks[rank];
    const RankRecord& other = job_.ranks[peer];
    if (one.node == other.node || one.state.ended() || other.state.ended()) return;
    const NodePair pair = std::minmax(one.node, other.node);
    const int rail = job_.agreement ? job_.agreement->rail_choice.between(rank, peer) : 0;
    const bool is_new = !paths_.contains({pair.first, pair.second, "", rail});
    add({.caller = pair.first,
         .answerer = pair.second,
         .has_worked = has_worked || (is_new && exchanges_.between(pair)),
         .given_up = given_up,
         .rail = rail});
  }

  void add_reported_links() {
    for (const PendingLink& link : job_.pending_links) {
      const LinkState lower = state_at(job_, link.lower, link.higher);
      const LinkState higher = state_at(job_, link.higher, link.lower);
      const bool stalled = lower == LinkState::stalled || higher == LinkState::stalled;
      const bool refused = lower == LinkState::unreachable && higher == LinkState::unreachable;
      const bool given_up = is_given_up(job_, link);
      if (stalled || refused || given_up || link.attended_for >= kSuspectLinkAfter) {
        add_between(link.lower, link.higher, stalled, given_up);
      }
    }
  }

  // In MPI_Init a link may be up, and still lose the messages that verify it.
  void add_start_up_partners() {
    if (job_.initialized || job_.stalled_for < kSuspectLinkAfter) return;
    std::vector<int> leaders(job_.nodes.size(), job_.ranks.count() - 1);
    for (const RankRecord& rank : job_.ranks) {
      leaders.at(rank.node) = std::min(leaders[rank.node], rank.state.rank);
    }
    for (const RankRecord& rank : job_.ranks) {
      const RankState& state = rank.state;
      const int peer = state.call ? state.call->peer.value_or(-1) : -1;
      if (!inside_init(state.phase) || !job_.ranks.has(peer)) continue;
      add_between(state.rank, peer, false, false);
      // It names one of its two neighbours in the ring, and may be waiting for the other as well.
      // Only minirun is sure to number the nodes as the ring does. Over verbs a sound path would
      // use up the node's turn for other settings, such as a smaller MTU.
      const bool over_tcp = job_.mode == Mode::run && job_.agreement &&
                            !job_.agreement->routes.empty() &&
                            job_.agreement->routes[rank.node].network == NetworkKind::tcp;
      if (state.phase != Phase::verify || !state.waiting || !over_tcp) continue;
      for (const size_t step : {size_t{1}, leaders.size() - 1}) {
        add_between(state.rank, leaders[(rank.node + step) % leaders.size()], false, false);
      }
    }
  }

  void add_tcp_endpoints() {
    std::multimap<std::string, int, std::less<>> owners;
    for (int node = 0; node < std::ssize(job_.nodes); ++node) {
      if (!job_.nodes[node].inventory) continue;
      for (const InterfaceAddress& own : job_.nodes[node].inventory->interfaces) {
        owners.emplace(own.address, node);
      }
    }
    std::set<std::pair<int, uint16_t>> listeners;
    for (const RankRecord& rank : job_.ranks) {
      for (const uint16_t port : rank.state.descriptors.listening) {
        listeners.emplace(rank.node, port);
      }
    }
    const auto add_to_owner = [&](AwaitedPath path, auto is_the_one) {
      for (auto [owner, last] = owners.equal_range(path.address); owner != last; ++owner) {
        if (owner->second == path.caller || !is_the_one(owner->second)) continue;
        path.answerer = owner->second;
        return add(path);
      }
    };

    for (const auto& connection : stuck_launcher_connections(job_)) {
      const StuckConnection& stuck = connection.second;
      add_to_owner({.caller = connection.first,
                    .address = stuck.address,
                    .has_worked = stuck.established,
                    .of_launcher = true},
                   [&](int owner) {
                     const auto& ports = job_.nodes[owner].launcher_sockets.listening;
                     return stuck.established || std::ranges::count(ports, stuck.port) > 0;
                   });
    }
    for (const RankRecord& rank : job_.ranks) {
      // A call to anything but a rank is the program's own business.
      for (const StuckConnection& stuck : connections_holding_up(rank.state)) {
        // An outline has no ports, so that it may be a rank's is then only a guess.
        const bool is_a_guess = job_.is_folded() && !stuck.established;
        add_to_owner(
            {.caller = rank.node,
             .address = stuck.address,
             .inferred = is_a_guess,
             .has_worked = stuck.established},
            [&](int node) {
              return stuck.established || is_a_guess || listeners.contains({node, stuck.port});
            });
      }
      if (!rank.state.ended() && rank.state.held_for() < kHeartbeat) continue;
      for (const std::string_view complaint : complaints_of(rank, Complaint::error)) {
        for (const std::string_view word : split(complaint, " =(),")) {
          add_to_owner({.caller = rank.node,
                        .address = std::string(word.substr(0, word.rfind(':'))),
                        .given_up = rank.state.ended()},
                       [](int /*node*/) { return true; });
        }
      }
    }
  }

  // Queue pairs cannot be seen from outside a process, but the devices that it has open can.
  void add_open_devices() {
    const std::vector<Route> routes = agree_where_possible(job_).routes;
    std::set<int> users;
    for (const RankRecord& rank : job_.ranks) {
      for (const RdmaPort& port : job_.nodes[rank.node].ports()) {
        if (port.device == routes.at(rank.node).port.device &&
            std::ranges::count(rank.state.descriptors.device_nodes, port.device_node) > 0) {
          users.insert(rank.node);
        }
      }
    }
    for (const NodePair& pair : pairs_to_check(std::vector(users.begin(), users.end()))) {
      add({.caller = pair.first,
           .answerer = pair.second,
           .inferred = true,
           .has_worked = exchanges_.between(pair)});
    }
  }

  // The ledger shows the pair, but not which network the library uses between them.
  void add_unreceived_messages() {
    for (const NodePair& pair : doubted_) {
      add({.caller = pair.first,
           .answerer = pair.second,
           .inferred = true,
           .has_worked = exchanges_.between(pair)});
    }
  }

  // The signs that a path is inferred from go while a node is out of touch, and while a rank is
  // dying. So it is awaited until some rank is seen to move.
  void keep_inferred_paths() {
    const auto has_moved = [](const RankRecord& rank) {
      const auto& last_seen = rank.state.position;
      return rank.goes_on() && (!last_seen || last_seen->held_for < kHeldAfter);
    };
    const auto is_known = [](const auto& each) { return !each.second.inferred; };
    if (std::ranges::any_of(job_.ranks, has_moved) || std::ranges::any_of(paths_, is_known) ||
        std::ranges::none_of(job_.ranks, &RankRecord::goes_on)) {
      return;
    }
    for (const AwaitedPath& path : job_.awaited_paths) {
      if (path.inferred) add(path);
    }
  }

  // Ranks that die waiting take with them all that showed what they waited for.
  void keep_those_awaited_to_the_end() {
    if (std::ranges::none_of(job_.ranks, ended_while_held) ||
        !ranks_in_sight_are_held(job_, kHeartbeat)) {
      return;
    }
    const bool given_up = std::ranges::any_of(job_.ranks, gave_up_waiting);
    for (AwaitedPath path : job_.awaited_paths) {
      // A socket may be the program's own, and of its own the library would have complained.
      path.given_up |= given_up && path.inferred;
      add(path);
    }
  }

  const Snapshot& job_;
  const std::set<NodePair>& doubted_;
  std::map<std::tuple<int, int, std::string, int>, AwaitedPath> paths_;
  Exchanges exchanges_{job_};
};

}  // namespace

std::vector<AwaitedPath> find_awaited_paths(const Snapshot& job,
                                            const std::set<NodePair>& doubted) {
  return PathFinder(job, doubted).find();
}

bool hints_at_the_network(const Snapshot& job, const std::set<NodePair>& doubted) {
  const auto has_trouble = [](const RankRecord& rank) {
    return !connections_holding_up(rank.state).empty() ||
           how_it_gave_up(rank) == AbortCause::over_pmi;
  };
  const bool has_signs =
      held_on_unknown_paths(job) || !doubted.empty() || std::ranges::any_of(job.ranks, has_trouble);
  return job.nodes.size() > 1 &&
         ((has_signs && can_probe_its_network(job)) || !stuck_launcher_connections(job).empty());
}

bool is_given_up(const Snapshot& job, const PendingLink& link) {
  // A peer's death also ends its links, and the news of that may be a moment behind.
  return std::max(state_at(job, link.lower, link.higher), state_at(job, link.higher, link.lower)) >=
             LinkState::closed &&
         link.failed_for > kNewsDelay;
}

// Once the path is back, TCP may back off for as long again.
Seconds explained_by_outage(const AwaitedPath& path) {
  constexpr Seconds kLongestBackOff = 120;
  return path.seen_down_at + std::min(path.seen_down_at, kLongestBackOff);
}

bool Exchanges::between(NodePair pair) {
  if (ranks_by_node_.empty()) {
    ranks_by_node_.resize(job_.nodes.size());
    for (const RankRecord& rank : job_.ranks) ranks_by_node_[rank.node].push_back(&rank.state);
  }
  const auto has_reached = [&](int from, int to) {
    return std::ranges::any_of(ranks_by_node_[from],
                               [&](const RankState* rank) { return rank->has_reached(to); });
  };
  return has_reached(pair.first, pair.second) || has_reached(pair.second, pair.first);
}

}  // namespace minimpi
