#include "launcher/diagnosis/outside.hpp"

#include "common/text.hpp"
#include "launcher/diagnosis/partial_agreement.hpp"
#include "launcher/diagnosis/paths.hpp"

namespace minimpi {
namespace {

const Look* look_at(const RankRecord& rank) {
  const auto& view = rank.state.outside;
  return view && view->look && !rank.state.ended() ? &*view->look : nullptr;
}

// With a stack, only if that shows the rank to be waiting; without, the connection must speak for
// itself.
std::span<const StuckConnection> holding_up(const RankRecord& rank) {
  const Look* look = look_at(rank);
  if (look == nullptr || (!look->no_stack && look->held_for == 0)) return {};
  return look->descriptors.stuck;
}

using Owners = std::multimap<std::string, int, std::less<>>;

Owners owners_of_addresses(const Snapshot& job) {
  Owners owners;
  for (int node = 0; node < std::ssize(job.nodes); ++node) {
    if (!job.nodes[node].inventory) continue;
    for (const InterfaceAddress& own : job.nodes[node].inventory->interfaces) {
      owners.emplace(own.address, node);
    }
  }
  return owners;
}

std::set<AwaitedPath> awaited_over_tcp(const Snapshot& job) {
  const Owners owners = owners_of_addresses(job);
  std::set<std::pair<int, uint16_t>> listeners;
  for (const RankRecord& rank : job.ranks) {
    if (const Look* look = look_at(rank)) {
      for (const uint16_t port : look->descriptors.listening) listeners.emplace(rank.node, port);
    }
  }

  std::set<AwaitedPath> paths;
  const auto add = [&](int caller, std::string_view address, auto is_the_one) {
    for (auto [owner, last] = owners.equal_range(address); owner != last; ++owner) {
      if (owner->second == caller || !is_the_one(owner->second)) continue;
      paths.insert({caller, owner->second, owner->first});
      return;
    }
  };
  for (const RankRecord& rank : job.ranks) {
    // A call to anything but a rank is the program's own business.
    for (const StuckConnection& stuck : holding_up(rank)) {
      add(rank.node, stuck.address, [&](int node) {
        return stuck.established || listeners.contains({node, stuck.port});
      });
    }
    if (!rank.state.ended() && !rank.state.waiting) continue;
    for (const std::string& complaint : rank.complaints) {
      for (const std::string_view word : split(complaint, " =(),")) {
        add(rank.node, word.substr(0, word.rfind(':')), [](int /*node*/) { return true; });
      }
    }
  }
  return paths;
}

// If all are held, and the ranks of two nodes have their devices open, that path is taken as
// awaited.
std::set<AwaitedPath> awaited_over_rdma(const Snapshot& job) {
  const std::vector<Route> routes = agree_where_possible(job).routes;
  std::set<int> users;
  for (const RankRecord& rank : job.ranks) {
    const Look* look = look_at(rank);
    for (const RdmaPort& port : job.nodes[rank.node].ports()) {
      if (look != nullptr && port.device == routes.at(rank.node).port.device &&
          std::ranges::count(look->descriptors.device_nodes, port.device_node) > 0) {
        users.insert(rank.node);
      }
    }
  }
  std::set<AwaitedPath> paths;
  for (const auto& [one, other] : pairs_to_check(std::vector(users.begin(), users.end()))) {
    paths.insert({one, other});
  }
  return paths;
}

}  // namespace

bool everyone_is_held(const Snapshot& job) {
  bool anyone = false;
  for (const RankRecord& rank : job.ranks) {
    const RankState& state = rank.state;
    if (rank.unseen || state.ended() || state.phase == Phase::finished) continue;
    const Look* look = look_at(rank);
    const bool at_barrier =
        state.outside && state.outside->at_barrier && job.stalled_for >= kHeldAfter;
    if (!at_barrier && (look == nullptr || look->held_for < kHeldAfter)) return false;
    anyone = true;
  }
  return anyone;
}

Seconds stalled_in_init_for(const Snapshot& job) {
  Seconds longest = 0;
  for (const RankRecord& rank : job.ranks) {
    const Look* look = look_at(rank);
    if (look != nullptr && look->in_init() && look->held_for > 0) {
      longest = std::max(longest, look->held_for + kFirstLook);
    }
  }
  return std::min(longest, job.stalled_for);
}

bool complained_of(const RankRecord& rank, std::string_view words) {
  return (rank.state.abort && contains(rank.state.abort->failure.detail, words)) ||
         std::ranges::any_of(rank.complaints,
                             [&](const std::string& line) { return contains(line, words); });
}

std::optional<AbortCause> how_it_gave_up(const RankRecord& rank) {
  const RankState& state = rank.state;
  if (state.abort && !state.outside) return state.abort->cause;
  // It may have gone too soon to be seen for what it was, but has said so.
  if (!state.outside && (!state.exit || state.exit->status() == 0)) return std::nullopt;
  if (complained_of(rank, "called MPI_Abort")) return AbortCause::requested;
  if (!complained_of(rank, "Fatal error in ")) {
    return state.abort ? std::optional(AbortCause::over_pmi) : std::nullopt;
  }
  const bool own = std::ranges::any_of(
      std::array{"Init", "Other MPI error", "Internal MPI error", "Unknown error"},
      [&](const char* words) { return complained_of(rank, words); });
  return own ? AbortCause::over_pmi : AbortCause::mpi_error;
}

std::set<AwaitedPath> awaited_paths(const Snapshot& job) {
  std::set<AwaitedPath> paths = awaited_over_tcp(job);
  return paths.empty() && everyone_is_held(job) ? awaited_over_rdma(job) : paths;
}

bool wants_experiments(const Snapshot& job) {
  if (job.nodes.size() < 2 || !job.has_outsiders()) return false;
  return everyone_is_held(job) || std::ranges::any_of(job.ranks, [](const RankRecord& rank) {
           return !holding_up(rank).empty() ||
                  (rank.state.ended() && how_it_gave_up(rank) == AbortCause::over_pmi);
         });
}

}  // namespace minimpi
