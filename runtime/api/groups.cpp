// Making groups from others, and asking about them.
#include <unordered_map>
#include <unordered_set>

#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

int world_rank_in(const Group& group, int rank, const char* argument,
                  int error_class = MPI_ERR_RANK) {
  if (rank < 0 || rank >= std::ssize(group)) {
    reject(error_class, "{} has {}, but the group has {} ranks", argument, rank, group.size());
  }
  return group[rank];
}

// Some of a group's members, each named once by its rank in that group.
class Choice {
 public:
  explicit Choice(MPI_Group group) : all_(World::get().group(group)), taken_(all_.size()) {}

  Choice& take_ranks(int n, const int* ranks) {
    for (const int rank : checked_array(ranks, checked_count(n, "n", MPI_ERR_ARG), "ranks")) {
      take(rank, "ranks", MPI_ERR_RANK);
    }
    return *this;
  }

  Choice& take_ranges(int n, int (*ranges)[3]) {
    for (const auto& range : checked_array(ranges, checked_count(n, "n", MPI_ERR_ARG), "ranges")) {
      const long first = range[0];
      const long last = range[1];
      const long stride = range[2];
      if (stride == 0 || (last - first) * stride < 0) {
        reject(MPI_ERR_ARG, "ranges has a stride of {}, which does not lead from {} to {}", stride,
               first, last);
      }
      for (long step = 0; step <= (last - first) / stride; ++step) {
        take(static_cast<int>(first + step * stride), "ranges", MPI_ERR_ARG);
      }
    }
    return *this;
  }

  [[nodiscard]] const Group& chosen() const { return chosen_; }
  [[nodiscard]] Group others() const {
    Group rest;
    for (size_t rank = 0; rank < all_.size(); ++rank) {
      if (!taken_[rank]) rest.push_back(all_[rank]);
    }
    return rest;
  }

 private:
  void take(int rank, const char* argument, int error_class) {
    chosen_.push_back(world_rank_in(all_, rank, argument, error_class));
    if (taken_[rank]) reject(error_class, "{} has {} twice", argument, rank);
    taken_[rank] = true;
  }

  const Group& all_;
  std::vector<bool> taken_;
  Group chosen_;
};

Group without(Group group, const Group& unwanted) {
  const std::unordered_set<int> others(unwanted.begin(), unwanted.end());
  std::erase_if(group, [&](int member) { return others.contains(member); });
  return group;
}

void return_group(Group members, MPI_Group* newgroup) {
  required(newgroup, "newgroup") = MPI_GROUP_EMPTY;
  if (!members.empty()) World::get().groups.add(*newgroup, std::move(members));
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

MINIMPI_DEFINE(Group_compare)(MPI_Group group1, MPI_Group group2, int* result) {
  return Call("Group_compare"_name)([&] {
    required(result, "result") =
        compare(World::get().group(group1, "group1"), World::get().group(group2, "group2"));
  });
}

MINIMPI_DEFINE(Group_incl)(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
  return Call("Group_incl"_name)(
      [&] { return_group(Choice(group).take_ranks(n, ranks).chosen(), newgroup); });
}

MINIMPI_DEFINE(Group_excl)(MPI_Group group, int n, const int* ranks, MPI_Group* newgroup) {
  return Call("Group_excl"_name)(
      [&] { return_group(Choice(group).take_ranks(n, ranks).others(), newgroup); });
}

MINIMPI_DEFINE(Group_range_incl)(MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) {
  return Call("Group_range_incl"_name)(
      [&] { return_group(Choice(group).take_ranges(n, ranges).chosen(), newgroup); });
}

MINIMPI_DEFINE(Group_range_excl)(MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup) {
  return Call("Group_range_excl"_name)(
      [&] { return_group(Choice(group).take_ranges(n, ranges).others(), newgroup); });
}

MINIMPI_DEFINE(Group_union)(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  return Call("Group_union"_name)([&] {
    Group both = World::get().group(group1, "group1");
    std::ranges::copy(without(World::get().group(group2, "group2"), both),
                      std::back_inserter(both));
    return_group(std::move(both), newgroup);
  });
}

MINIMPI_DEFINE(Group_intersection)(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  return Call("Group_intersection"_name)([&] {
    const Group& first = World::get().group(group1, "group1");
    return_group(without(first, without(first, World::get().group(group2, "group2"))), newgroup);
  });
}

MINIMPI_DEFINE(Group_difference)(MPI_Group group1, MPI_Group group2, MPI_Group* newgroup) {
  return Call("Group_difference"_name)([&] {
    const Group& first = World::get().group(group1, "group1");
    return_group(without(first, World::get().group(group2, "group2")), newgroup);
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
