// The program's own mistakes, once it is proven that some ranks can never move.
#include <fmt/ranges.h>

#include <numeric>

#include "common/text.hpp"
#include "diagnosis/rules/describe.hpp"
#include "diagnosis/rules/rules.hpp"
#include "diagnosis/rules/stuck_ranks.hpp"

namespace minimpi::rules {
namespace {

constexpr size_t kLongestCycleShown = 10;

constexpr const char* kSameCollectives =
    "every rank of a communicator must call the same collectives, in the same order and with the "
    "same root";
constexpr const char* kSameEnvelopes =
    "make the peers, tags and communicators of sends and receives match";

bool is_in_collective(const StuckRank& rank) { return !rank.finalizing && !rank.call.tag; }

// Ranks in MPI_Finalize for which a rank that is `wanted` waits.
template <class Predicate>
std::vector<int> awaited_finalizers(const Waits& waits, Predicate wanted) {
  std::set<int> found;
  for (const auto& [number, rank] : waits.stuck) {
    for (const int peer : rank.awaited) {
      if (waits.stuck.at(peer).finalizing && wanted(rank)) found.insert(peer);
    }
  }
  return {found.begin(), found.end()};
}

struct CollectiveCall {
  std::string name;
  int64_t communicator;
  std::optional<int> root;
  std::string members;  // empty for the world's

  auto operator<=>(const CollectiveCall&) const = default;
};

CollectiveCall collective_of(const StuckRank& rank) {
  return {rank.call.name, rank.call.communicator, rank.call.root, rank.communicator_members};
}

bool have_same_members(const Snapshot& job, const CollectiveCall& one,
                       const CollectiveCall& other) {
  if (!one.members.empty() && !other.members.empty()) return one.members == other.members;
  std::vector<int> world(job.ranks.count());
  std::iota(world.begin(), world.end(), 0);
  const std::string members = one.members + other.members;
  return members.empty() || members == name_ranks(world);
}

// A rank that need not wait in a collective can skip it and hold nobody up.
bool claim_unjoined(Case& c) {
  std::map<std::string, std::vector<int>> absent_from;
  std::vector<Seen> seen;
  for (const auto& [number, rank] : c.waits().stuck) {
    if (!rank.finalizing) return false;
    for (const WaitingMessage& message : rank.unreceived) {
      if (message.collective.empty()) continue;
      absent_from[message.collective].push_back(number);
      seen.push_back({.text = fmt::format("rank {}'s message of {} was never received",
                                          message.sender, message.collective),
                      .rank = number});
    }
  }
  const auto& [name, ranks] = *absent_from.begin();
  claim_mistake(
      c, ranks,
      fmt::format(
          "<ranks> on <hosts> reached MPI_Finalize without joining an {} that others called", name),
      kSameCollectives, seen, Effect::oddity);
  return true;
}

std::string name_collective(const EnteredCollective& call) {
  return call.root ? fmt::format("{} with root {}", call.name, *call.root) : call.name;
}

void claim_mismatch(Case& c, const CollectiveMismatch& mismatch) {
  const auto& callers = mismatch.callers;
  // With no majority, nobody can say which side is wrong.
  const bool majority =
      c.job.ranks.count_of(callers[0].second) > c.job.ranks.count_of(callers[1].second);
  std::vector<int> odd;
  std::vector<Seen> seen;
  for (const auto& [call, ranks] : callers) {
    if (!majority || call != callers[0].first) odd.insert(odd.end(), ranks.begin(), ranks.end());
    const std::string text = fmt::format("called {} as collective {} of the communicator",
                                         name_collective(call), mismatch.number);
    for (const int rank : ranks) seen.push_back({.text = text, .rank = rank, .always_named = true});
  }
  const std::string other =
      callers.size() == 2 ? name_collective(callers[1].first) : "something else";
  claim_mistake(c, odd,
                majority ? fmt::format("<ranks> on <hosts> called {} where the others called {}",
                                       other, name_collective(callers[0].first))
                         : "<ranks> on <hosts> did not make the same collective call",
                kSameCollectives, seen);
}

// A receive whose sender has sent it something else, and has gone on to a collective or the end.
// Those who wait for the receiver there are its victims.
struct WrongTag {
  int receiver;
  const WaitingMessage* sent;
};

std::vector<WrongTag> wrong_tags(const Waits& waits) {
  std::vector<WrongTag> found;
  for (const auto& [number, rank] : waits.stuck) {
    const auto sent =
        std::ranges::find_if(rank.unreceived, [&, &receiver = rank](const auto& message) {
          const auto sender = waits.stuck.find(message.sender);
          return near_miss(receiver, message) == NearMiss::tag && sender != waits.stuck.end() &&
                 (sender->second.finalizing || is_in_collective(sender->second));
        });
    if (sent != rank.unreceived.end()) found.push_back({number, &*sent});
  }
  return found;
}

void claim_wrong_tags(Case& c, const std::vector<WrongTag>& mistakes) {
  std::vector<int> ranks;
  ranks.reserve(mistakes.size());
  for (const WrongTag& mistake : mistakes) ranks.push_back(mistake.receiver);
  const auto& [receiver, sent] = mistakes.front();
  claim_mistake(c, ranks,
                mistakes.size() > 1
                    ? "<ranks> on <hosts> wait for other tags than they were sent"
                    : fmt::format("<ranks> on <hosts> waits for tag {}, but rank {} sent it tag {}",
                                  *c.waits().stuck.at(receiver).call.tag, sent->sender, sent->tag),
                kSameEnvelopes);
}

void claim_cycles(Case& c, const std::vector<std::vector<int>>& cycles) {
  std::vector<int> ranks;
  for (const std::vector<int>& cycle : cycles) {
    ranks.insert(ranks.end(), cycle.begin(), cycle.end());
  }
  const bool by_sends =
      std::ranges::all_of(ranks, [&](int rank) { return c.waits().stuck.at(rank).call.sending; });
  const std::span shown =
      std::span(cycles[0]).first(std::min(cycles[0].size(), kLongestCycleShown));
  const std::string text =
      fmt::format("each waits for the next: {}{} -> {}{}", fmt::join(shown, " -> "),
                  shown.size() < cycles[0].size() ? " -> ..." : "", shown[0],
                  cycles.size() > 1 ? fmt::format(", one of {} such cycles", cycles.size()) : "");
  claim_mistake(c, ranks,
                ranks.size() == 1 ? "<ranks> on <hosts> waits for itself"
                                  : "<ranks> on <hosts> wait for each other",
                by_sends ? "a send may wait for its receive, however small: post receives first "
                           "with MPI_Irecv, or use MPI_Sendrecv"
                         : "reorder the calls, or make their peers and tags match",
                {{.text = text}});
}

}  // namespace

void collective_mismatch(Case& c) {
  const Waits& waits = c.waits();
  if (!c.deadlocked() || claim_unjoined(c)) return;
  if (waits.mismatch) return claim_mismatch(c, *waits.mismatch);
  std::map<CollectiveCall, int> callers;
  for (const auto& [number, rank] : waits.stuck) {
    if (is_in_collective(rank)) callers[collective_of(rank)] += c.job.ranks[number].count();
  }
  if (callers.empty() || !wrong_tags(waits).empty()) return;
  const auto& [usual, most] =
      *std::ranges::max_element(callers, {}, [](const auto& entry) { return entry.second; });

  if (const std::vector<int> gone = awaited_finalizers(waits, is_in_collective); !gone.empty()) {
    return claim_mistake(
        c, gone,
        fmt::format("<ranks> on <hosts> reached MPI_Finalize, while others wait in {}", usual.name),
        kSameCollectives);
  }
  for (const std::vector<int>& cycle : waits.cycles()) {
    const auto in_collective = [&](int rank) { return is_in_collective(waits.stuck.at(rank)); };
    if (std::ranges::none_of(cycle, in_collective)) continue;
    std::vector<int> odd = cycle;
    const bool majority =
        most > 1 && std::ranges::count_if(callers, [&, top = most](const auto& entry) {
                      return entry.second == top;
                    }) == 1;
    std::erase_if(odd, [&, common = &usual](int rank) {
      return majority && collective_of(waits.stuck.at(rank)) == *common;
    });
    // That a larger group has more callers does not show that the smaller one's are wrong.
    const auto is_in_other_group = [&, common = &usual](int rank) {
      return in_collective(rank) &&
             !have_same_members(c.job, collective_of(waits.stuck.at(rank)), *common);
    };
    if (!majority || odd.empty() || std::ranges::any_of(odd, is_in_other_group)) {
      return claim_mistake(
          c, cycle,
          "<ranks> on <hosts> are not in the same collective call, and wait for each other",
          kSameCollectives);
    }
    return claim_mistake(
        c, odd,
        fmt::format("<ranks> on <hosts> did not call the {} that others wait in", usual.name),
        kSameCollectives);
  }
}

void deadlock(Case& c) {
  if (!c.deadlocked()) return;
  const Waits& waits = c.waits();
  if (const auto mistakes = wrong_tags(waits); !mistakes.empty()) {
    return claim_wrong_tags(c, mistakes);
  }
  if (const auto cycles = waits.cycles(); !cycles.empty()) return claim_cycles(c, cycles);

  // No cycle, so the waiting ends at MPI_Finalize or at a wildcard.
  std::vector<int> ranks;
  for (const auto& [number, rank] : waits.stuck) {
    const bool nearly =
        std::ranges::any_of(rank.unreceived, [&receiver = rank](const auto& message) {
          return near_miss(receiver, message) != NearMiss::none;
        });
    if (!rank.finalizing &&
        (rank.awaited.empty() || (nearly && waits.stuck.at(rank.awaited[0]).finalizing))) {
      ranks.push_back(number);
    }
  }
  if (!ranks.empty()) {
    claim_mistake(c, ranks, "nobody is left to send what <ranks> on <hosts> would receive",
                  kSameEnvelopes);
  }
}

void finalized_early(Case& c) {
  if (!c.deadlocked()) return;
  claim_mistake(
      c, awaited_finalizers(c.waits(), [](const StuckRank& /*rank*/) { return true; }),
      "<ranks> on <hosts> reached MPI_Finalize, while others wait for a message to or from there",
      "every send and receive must be matched before either side calls MPI_Finalize");
}

void not_recorded(Case& c) {
  for (const RankRecord& rank : c.job.ranks) {
    if (!rank.state.unrecorded) continue;
    c.claim_rank(
        rank.state.rank,
        {.summary =
             "the MPI calls of <ranks> on <hosts> are not recorded, so a deadlock cannot be proved",
         .fix =
             rank.state.in_container
                 ? "have the container show minimpi's folder at its own path, and keep LD_PRELOAD"
                 : "link the program to its MPI's shared library, and let wrappers keep LD_PRELOAD",
         // It says why a stall has only stacks.
         .effect = c.has_shown_everyone() ? Effect::notice : Effect::remark});
  }
}

}  // namespace minimpi::rules
