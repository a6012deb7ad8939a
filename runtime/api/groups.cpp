#include <unordered_map>

#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

int world_rank_in(const Group& group, int rank, const char* argument) {
  if (rank < 0 || rank >= std::ssize(group)) {
    reject(MPI_ERR_RANK, "{} has {}, but the group has {} ranks", argument, rank, group.size());
  }
  return group[rank];
}

}  // namespace

MINIMPI_DEFINE(Comm_group)(MPI_Comm comm, MPI_Group* group) {
  return Call("Comm_group"_name, comm)([&] {
    World& world = World::get();
    world.groups.add(required(group, "group"), world.communicator(comm).group());
  });
}

MINIMPI_DEFINE(Group_size)(MPI_Group group, int* size) {
  return Call("Group_size"_name)(
      [&] { required(size, "size") = static_cast<int>(World::get().group(group).size()); });
}

MINIMPI_DEFINE(Group_rank)(MPI_Group group, int* rank) {
  return Call("Group_rank"_name)([&] {
    const Group& members = World::get().group(group);
    const auto own = std::ranges::find(members, World::get().rank());
    required(rank, "rank") =
        own == members.end() ? MPI_UNDEFINED : static_cast<int>(own - members.begin());
  });
}

MINIMPI_DEFINE(Group_incl)(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
  return Call("Group_incl"_name)([&] {
    World& world = World::get();
    const Group& all = world.group(group);
    std::vector<bool> taken(all.size());
    Group chosen;
    for (const int rank : checked_array(ranks, checked_count(n, "n", MPI_ERR_ARG), "ranks")) {
      chosen.push_back(world_rank_in(all, rank, "ranks"));
      if (taken[rank]) reject(MPI_ERR_RANK, "ranks has {} twice", rank);
      taken[rank] = true;
    }
    required(newgroup, "newgroup") = MPI_GROUP_EMPTY;
    if (!chosen.empty()) world.groups.add(*newgroup, std::move(chosen));
  });
}

MINIMPI_DEFINE(Group_translate_ranks)
(MPI_Group group1, int n, const int* ranks1, MPI_Group group2, int* ranks2) {
  return Call("Group_translate_ranks"_name)([&] {
    const Group& from = World::get().group(group1, "group1");
    const Group& to = World::get().group(group2, "group2");
    const auto given = checked_array(ranks1, checked_count(n, "n", MPI_ERR_ARG), "ranks1");
    std::unordered_map<int, int> places;
    for (int place = 0; place < std::ssize(to); ++place) places[to[place]] = place;
    std::ranges::transform(given, checked_array(ranks2, n, "ranks2").begin(), [&](int rank) {
      if (rank == MPI_PROC_NULL) return rank;
      const auto found = places.find(world_rank_in(from, rank, "ranks1"));
      return found == places.end() ? MPI_UNDEFINED : found->second;
    });
  });
}

MINIMPI_DEFINE(Group_free)(MPI_Group* group) {
  return Call("Group_free"_name)([&] {
    World& world = World::get();
    world.group(required(group, "group"));
    if (*group != MPI_GROUP_EMPTY) world.groups.remove(*group);
    *group = MPI_GROUP_NULL;
  });
}
