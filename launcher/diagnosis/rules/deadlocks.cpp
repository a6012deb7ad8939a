// The program's own mistakes, once it is proven that no rank can move.
#include <fmt/format.h>

#include "common/text.hpp"
#include "launcher/diagnosis/describe.hpp"
#include "launcher/diagnosis/rules/rules.hpp"
#include "launcher/diagnosis/waits.hpp"

namespace minimpi::rules {
namespace {

constexpr size_t kLongestCycleShown = 10;

bool is_finalizing(const RankState& rank) { return rank.phase == Phase::finalize; }
bool is_in_collective(const RankState& rank) { return !is_finalizing(rank) && !rank.call->tag; }

// Only a few ranks are asked for the name of each place, and the rest share those.
class Places {
 public:
  explicit Places(const Snapshot& job) {
    for (const RankRecord& rank : job.ranks) {
      if (rank.stack && !rank.stack->frames.empty()) {
        names_[key_of(rank.state)] = describe_frame(rank.stack->frames[0]);
      }
    }
  }
  [[nodiscard]] std::string of(const RankState& rank) const {
    const auto found = names_.find(key_of(rank));
    return found == names_.end() ? "" : ", called from " + found->second;
  }

 private:
  using Key = std::pair<std::string, uint64_t>;
  static Key key_of(const RankState& rank) {
    return {std::string(base_name(rank.blocked->module)), rank.blocked->offset};
  }

  std::map<Key, std::string> names_;
};

std::string describe_call(const RankState& rank) {
  const CallState& call = *rank.call;
  std::string text = "in " + call.name;
  if (call.root) text += fmt::format(" with root {}", *call.root);
  if (call.tag && call.peer) {
    text += fmt::format(" {} {}, {}", call.sending ? "to" : "from",
                        *call.peer < 0 ? "any rank" : fmt::format("rank {}", *call.peer),
                        *call.tag < 0 ? "any tag" : fmt::format("tag {}", *call.tag));
    if (call.bytes) text += ", " + format_bytes(*call.bytes);
  }
  if (call.communicator != 0) {
    // Its first rank, and that one's number for it: the rows of a grid differ only in the first.
    text += fmt::format(", on communicator {}.{}", call.communicator >> 32,
                        call.communicator & 0xffffff);
  }
  return text;
}

// Why a message that has arrived is not the one that the rank waits for, if it nearly is.
std::optional<std::string> near_miss(const RankState& rank, const WaitingMessage& message) {
  const CallState& call = *rank.call;
  if (!message.collective.empty() || !call.tag || !call.peer || call.sending ||
      is_finalizing(rank)) {
    return std::nullopt;
  }
  const bool same_peer = *call.peer < 0 || *call.peer == message.sender;
  const bool same_tag = *call.tag < 0 || *call.tag == message.tag;
  if (!same_peer && !same_tag) return std::nullopt;
  return fmt::format("near miss: {} from rank {} with tag {} has arrived, but {}",
                     format_bytes(message.bytes), message.sender, message.tag,
                     !same_tag    ? "the tag is another"
                     : !same_peer ? "the sender is another"
                                  : "on another communicator");
}

bool has_near_miss(const RankState& rank) {
  return std::ranges::any_of(rank.blocked->unreceived, [&](const WaitingMessage& message) {
    return near_miss(rank, message).has_value();
  });
}

// The accused first, and in the order given; then everyone else.
std::vector<Seen> calls_of_all(const Case& c, std::vector<int> ranks) {
  const std::set accused(ranks.begin(), ranks.end());
  for (int rank = 0; rank < std::ssize(c.job.ranks); ++rank) {
    if (!accused.contains(rank)) ranks.push_back(rank);
  }
  const Places places(c.job);
  std::vector<Seen> seen;
  for (const int rank : ranks) {
    const RankState& state = c.state(rank);
    // The summary may name this rank alone, but these lines are about several.
    seen.push_back(
        {.text = describe_call(state) + places.of(state), .rank = rank, .always_named = true});
    for (const WaitingMessage& message : state.blocked->unreceived) {
      if (const auto miss = near_miss(state, message)) {
        seen.push_back({.text = *miss, .rank = rank, .always_named = true});
      }
    }
  }
  return seen;
}

void claim_mistake(Case& c, const std::vector<int>& ranks, std::string summary, std::string fix,
                   std::vector<Seen> seen = {}) {
  std::ranges::move(calls_of_all(c, ranks), std::back_inserter(seen));
  c.claim({.summary = std::move(summary),
           .ranks = ranks,
           .seen = std::move(seen),
           .fix = std::move(fix)});
}

// Ranks in MPI_Finalize for which a rank that is `wanted` waits.
template <class Predicate>
std::vector<int> awaited_finalizers(const Case& c, Predicate wanted) {
  std::set<int> found;
  for (const RankRecord& rank : c.job.ranks) {
    const auto peer = awaited_rank(c.job, rank.state.rank);
    if (peer && is_finalizing(c.state(*peer)) && wanted(rank.state)) found.insert(*peer);
  }
  return {found.begin(), found.end()};
}

using CollectiveCall = std::tuple<std::string, int64_t, std::optional<int>>;
CollectiveCall collective_of(const RankState& rank) {
  return {rank.call->name, rank.call->communicator, rank.call->root};
}

constexpr const char* kSameCollectives =
    "every rank of a communicator must call the same collectives, in the same order and with the "
    "same root";

// A rank that need not wait in a collective can skip it and hold nobody up.
bool claim_unjoined(Case& c) {
  std::map<std::string, std::vector<int>> absent_from;
  std::vector<Seen> seen;
  for (const RankRecord& rank : c.job.ranks) {
    if (!is_finalizing(rank.state)) return false;
    for (const WaitingMessage& message : rank.state.blocked->unreceived) {
      if (message.collective.empty()) continue;
      absent_from[message.collective].push_back(rank.state.rank);
      seen.push_back({.text = fmt::format("rank {}'s message of {} was never received",
                                          message.sender, message.collective),
                      .rank = rank.state.rank});
    }
  }
  const auto& [name, ranks] = *absent_from.begin();
  claim_mistake(
      c, ranks,
      fmt::format(
          "<ranks> on <hosts> reached MPI_Finalize without joining an {} that others called", name),
      kSameCollectives, seen);
  return true;
}

}  // namespace

void collective_mismatch(Case& c) {
  if (!c.deadlocked() || claim_unjoined(c)) return;
  std::map<CollectiveCall, int> callers;
  for (const RankRecord& rank : c.job.ranks) {
    if (is_in_collective(rank.state)) ++callers[collective_of(rank.state)];
  }
  if (callers.empty()) return;
  const auto& [usual, most] =
      *std::ranges::max_element(callers, {}, [](const auto& entry) { return entry.second; });

  if (const std::vector<int> gone = awaited_finalizers(c, is_in_collective); !gone.empty()) {
    return claim_mistake(
        c, gone,
        fmt::format("<ranks> on <hosts> reached MPI_Finalize, while others wait in {}",
                    std::get<0>(usual)),
        kSameCollectives);
  }
  for (const std::vector<int>& cycle : cycles_of_waiting(c.job)) {
    if (std::ranges::none_of(cycle, [&](int rank) { return is_in_collective(c.state(rank)); })) {
      continue;
    }
    // With no majority, nobody can say which side is wrong.
    std::vector<int> odd = cycle;
    const bool majority =
        most > 1 && std::ranges::count_if(callers, [&, top = most](const auto& entry) {
                      return entry.second == top;
                    }) == 1;
    std::erase_if(odd, [&, common = &usual](int rank) {
      return majority && collective_of(c.state(rank)) == *common;
    });
    if (!majority || odd.empty()) {
      return claim_mistake(
          c, cycle,
          "<ranks> on <hosts> are not in the same collective call, and wait for each other",
          kSameCollectives);
    }
    return claim_mistake(c, odd,
                         fmt::format("<ranks> on <hosts> did not call the {} that others wait in",
                                     std::get<0>(usual)),
                         kSameCollectives);
  }
}

void deadlock(Case& c) {
  if (!c.deadlocked()) return;
  const std::vector<std::vector<int>> cycles = cycles_of_waiting(c.job);
  std::vector<int> ranks;
  for (const std::vector<int>& cycle : cycles) {
    ranks.insert(ranks.end(), cycle.begin(), cycle.end());
  }
  const bool by_sends =
      std::ranges::all_of(ranks, [&](int rank) { return c.state(rank).call->sending; });
  if (!cycles.empty()) {
    const std::span shown =
        std::span(cycles[0]).first(std::min(cycles[0].size(), kLongestCycleShown));
    const std::string text = fmt::format(
        "each waits for the next: {}{} -> {}{}", fmt::join(shown, " -> "),
        shown.size() < cycles[0].size() ? " -> ..." : "", shown[0],
        cycles.size() > 1 ? fmt::format(", and so in {} more cycles", cycles.size() - 1) : "");
    return claim_mistake(c, ranks,
                         ranks.size() == 1 ? "<ranks> on <hosts> waits for itself"
                                           : "<ranks> on <hosts> wait for each other",
                         by_sends ? "a send may wait for its receive, however small: post receives "
                                    "first with MPI_Irecv, or use MPI_Sendrecv"
                                  : "reorder the calls, or make their peers and tags match",
                         {{text}});
  }

  // No cycle, so the waiting ends at MPI_Finalize or at a wildcard.
  for (const RankRecord& rank : c.job.ranks) {
    const RankState& state = rank.state;
    const auto peer = awaited_rank(c.job, state.rank);
    if (!is_finalizing(state) &&
        (peer ? is_finalizing(c.state(*peer)) && has_near_miss(state) : true)) {
      ranks.push_back(state.rank);
    }
  }
  if (!ranks.empty()) {
    claim_mistake(c, ranks, "nobody is left to send what <ranks> on <hosts> would receive",
                  "make the peers, tags and communicators of sends and receives match");
  }
}

void finalized_early(Case& c) {
  if (!c.deadlocked()) return;
  claim_mistake(
      c, awaited_finalizers(c, [](const RankState& /*rank*/) { return true; }),
      "<ranks> on <hosts> reached MPI_Finalize, while others wait for a message to or from there",
      "every send and receive must be matched before either side calls MPI_Finalize");
}

}  // namespace minimpi::rules
