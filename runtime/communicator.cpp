#include "runtime/communicator.hpp"

#include <algorithm>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

std::vector<int> leaders_among(const std::vector<Member>& members,
                               std::span<const int> node_of_rank) {
  std::vector<int> leaders{0};
  for (int rank = 1; rank < std::ssize(members); ++rank) {
    if (node_of_rank[members[rank].in_world] != node_of_rank[members[rank - 1].in_world]) {
      leaders.push_back(rank);
    }
  }
  return leaders;
}

}  // namespace

int compare(Group first, Group second) {
  if (first == second) return MPI_IDENT;
  std::ranges::sort(first);
  std::ranges::sort(second);
  return first == second ? MPI_SIMILAR : MPI_UNEQUAL;
}

uint32_t Contexts::find_free() {
  // An envelope has 24 bits for a context, and start-up uses the last.
  constexpr uint32_t kEnd = (1 << 24) - 2;
  if (in_use_.size() == kEnd / 2) reject(MPI_ERR_OTHER, "{} communicators are in use", kEnd / 2);
  do {
    latest_ = (latest_ + 2) % kEnd;
  } while (in_use_.contains(latest_));
  return latest_;
}

const Communicator* Contexts::owner_of(uint32_t context) const {
  const auto found = in_use_.find(context);
  return found != in_use_.end() ? found->second : nullptr;
}

const Communicator* Contexts::owner_with_id(int64_t id) const {
  for (const auto& [context, owner] : in_use_) {
    if (owner->id == id) return owner;
  }
  return nullptr;
}

Communicator::Communicator(Contexts& contexts, std::vector<Member> all, int own_rank,
                           std::span<const int> node_of_rank)
    : members(std::move(all)),
      rank(own_rank),
      size(static_cast<int>(members.size())),
      context(members[rank].context),
      id(int64_t{members[0].in_world} << 32 | members[0].context),
      leaders(leaders_among(members, node_of_rank)),
      contexts_(contexts) {
  contexts_.claim(context, *this);
}

Group Communicator::group() const {
  Group ranks;
  ranks.reserve(members.size());
  for (const Member& member : members) ranks.push_back(member.in_world);
  return ranks;
}

}  // namespace minimpi
