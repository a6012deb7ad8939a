// Making, naming, comparing and freeing communicators.
#include <unordered_map>

#include "runtime/api/splitting.hpp"
#include "runtime/info.hpp"

using namespace minimpi;

namespace {

// The group's members, as the communicator knows them.
std::vector<Member> members_within(const Communicator& communicator, const Group& group) {
  std::unordered_map<int, Member> known;
  for (const Member& member : communicator.members) known[member.in_world] = member;
  std::vector<Member> members;
  for (const int in_world : group) {
    if (!known.contains(in_world)) {
      reject(MPI_ERR_GROUP, "group has rank {} of the world, which comm has not", in_world);
    }
    members.push_back(known[in_world]);
  }
  return members;
}

// The size of the group if we are not in it.
int own_place_in(const Group& group) {
  return static_cast<int>(std::ranges::find(group, World::get().rank()) - group.begin());
}

void free_communicator(World& world, MPI_Comm handle) {
  world.communicator(handle).attributes.clear(handle);
  world.communicators.remove(handle);
}

void duplicate(const Call& call, CollectiveKind kind, MPI_Comm comm, MPI_Comm* newcomm) {
  World& world = World::get();
  required(newcomm, "newcomm") = MPI_COMM_NULL;
  const MPI_Comm made = split_off(team_for(call, kind, comm), comm, 0, 0);
  world.communicator(made).grid = world.communicator(comm).grid;
  try {
    world.communicator(comm).attributes.copy_to(comm, world.communicator(made).attributes);
  } catch (const MpiError&) {
    free_communicator(world, made);
    throw;
  }
  *newcomm = made;
}

// A node is the only part of the hardware that we split by. Asked for any other, a rank gets
// MPI_COMM_NULL, as the standard provides.
bool splits_by_node(const Communicator& communicator, int split_type, MPI_Info info) {
  constexpr int kResourceGuided = 4;  // of MPI 4.1
  const auto asks_for_node = [](const InfoEntry& hint) {
    return hint.key == "mpi_hw_resource_type" && hint.value == "mpi_shared_memory";
  };
  switch (split_type) {
    case MPI_UNDEFINED: return false;
    case MPI_COMM_TYPE_SHARED: return true;
    case MPI_COMM_TYPE_HW_UNGUIDED: return communicator.leaders.size() > 1;
    case MPI_COMM_TYPE_HW_GUIDED:
    case kResourceGuided:
      return info != MPI_INFO_NULL && std::ranges::any_of(info_of(info), asks_for_node);
    default: reject(MPI_ERR_ARG, "split_type is {}, which is not a way to split", split_type);
  }
}

}  // namespace

MINIMPI_DEFINE(Comm_rank)(MPI_Comm comm, int* rank) {
  return Call("Comm_rank"_name,
              comm)([&] { required(rank, "rank") = World::get().communicator(comm).rank; });
}

MINIMPI_DEFINE(Comm_size)(MPI_Comm comm, int* size) {
  return Call("Comm_size"_name,
              comm)([&] { required(size, "size") = World::get().communicator(comm).size; });
}

// Nothing in the subset makes an intercommunicator.
MINIMPI_DEFINE(Comm_test_inter)(MPI_Comm comm, int* flag) {
  return Call("Comm_test_inter"_name, comm)([&] {
    World::get().communicator(comm);
    required(flag, "flag") = 0;
  });
}

MINIMPI_DEFINE(Comm_compare)(MPI_Comm comm1, MPI_Comm comm2, int* result) {
  return Call("Comm_compare"_name, comm1)([&] {
    const int groups = compare(World::get().communicator(comm1, "comm1").group(),
                               World::get().communicator(comm2, "comm2").group());
    required(result, "result") = groups == MPI_IDENT && comm1 != comm2 ? MPI_CONGRUENT : groups;
  });
}

MINIMPI_DEFINE(Comm_set_name)(MPI_Comm comm, const char* comm_name) {
  return Call("Comm_set_name"_name, comm)([&] {
    const std::string_view name = not_null(comm_name, "comm_name");
    World::get().communicator(comm).name = name.substr(0, MPI_MAX_OBJECT_NAME - 1);
  });
}

MINIMPI_DEFINE(Comm_get_name)(MPI_Comm comm, char* comm_name, int* resultlen) {
  return Call("Comm_get_name"_name, comm)([&] {
    return_text(World::get().communicator(comm).name, comm_name, "comm_name", MPI_MAX_OBJECT_NAME,
                resultlen);
  });
}

// The standard lets a library ignore any hint, and has it give back only those that it uses.
MINIMPI_DEFINE(Comm_set_info)(MPI_Comm comm, MPI_Info info) {
  return Call("Comm_set_info"_name, comm)([&] {
    World::get().communicator(comm);
    check_hints(info);
  });
}

MINIMPI_DEFINE(Comm_get_info)(MPI_Comm comm, MPI_Info* info_used) {
  return Call("Comm_get_info"_name, comm)([&] {
    World::get().communicator(comm);
    infos().add(required(info_used, "info_used"), Info());
  });
}

MINIMPI_DEFINE(Comm_dup)(MPI_Comm comm, MPI_Comm* newcomm) {
  Call call("Comm_dup"_name, comm);
  return call([&] { duplicate(call, CollectiveKind::comm_dup, comm, newcomm); });
}

MINIMPI_DEFINE(Comm_dup_with_info)(MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm) {
  Call call("Comm_dup_with_info"_name, comm);
  return call([&] {
    check_hints(info);
    duplicate(call, CollectiveKind::comm_dup_with_info, comm, newcomm);
  });
}

MINIMPI_DEFINE(Comm_split)(MPI_Comm comm, int color, int key, MPI_Comm* newcomm) {
  Call call("Comm_split"_name, comm);
  return call([&] {
    not_null(newcomm, "newcomm");
    if (color != MPI_UNDEFINED) checked_count(color, "color", MPI_ERR_ARG);
    *newcomm = split_off(team_for(call, CollectiveKind::comm_split, comm), comm, color, key);
  });
}

MINIMPI_DEFINE(Comm_split_type)
(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  Call call("Comm_split_type"_name, comm);
  return call([&] {
    const World& world = World::get();
    check_hints(info);
    not_null(newcomm, "newcomm");
    const bool by_node = splits_by_node(world.communicator(comm), split_type, info);
    const int color = by_node ? world.node_of_rank[world.rank()] : MPI_UNDEFINED;
    *newcomm = split_off(team_for(call, CollectiveKind::comm_split_type, comm), comm, color, key);
  });
}

// Ranks may give different groups, if those do not overlap; so a group's first rank names it.
MINIMPI_DEFINE(Comm_create)(MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm) {
  Call call("Comm_create"_name, comm);
  return call([&] {
    World& world = World::get();
    const Group& wanted = world.group(group);
    members_within(world.communicator(comm), wanted);
    not_null(newcomm, "newcomm");
    const int place = own_place_in(wanted);
    const int color = place < std::ssize(wanted) ? wanted.front() : MPI_UNDEFINED;
    MPI_Comm made =
        split_off(team_for(call, CollectiveKind::comm_create, comm), comm, color, place);
    if (made != MPI_COMM_NULL && world.communicator(made).group() != wanted) {
      free_communicator(world, made);
      reject(MPI_ERR_GROUP, "the ranks of group did not all give that same group");
    }
    *newcomm = made;
  });
}

// The tag tells apart calls from several threads at once, which the thread level rules out.
MINIMPI_DEFINE(Comm_create_group)(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm) {
  Call call("Comm_create_group"_name, comm);
  return call([&] {
    World& world = World::get();
    const Communicator& parent = world.communicator(comm);
    const std::vector<Member> members = members_within(parent, world.group(group));
    check_tag(tag);
    not_null(newcomm, "newcomm");
    const int place = own_place_in(world.group(group));
    *newcomm = place == std::ssize(members) ? MPI_COMM_NULL
                                            : split_off({world.engine,
                                                         world.board,
                                                         members,
                                                         {},
                                                         place,
                                                         CollectiveKind::comm_create_group,
                                                         call.record(parent)},
                                                        comm, 0, 0);
  });
}

MINIMPI_DEFINE(Comm_free)(MPI_Comm* comm) {
  Call call("Comm_free"_name);
  return call([&] {
    World& world = World::get();
    call.concerns(world.communicator(required(comm, "comm")));
    if (*comm == MPI_COMM_WORLD || *comm == MPI_COMM_SELF) {
      reject(MPI_ERR_COMM, "comm is predefined, and cannot be freed");
    }
    free_communicator(world, *comm);
    *comm = MPI_COMM_NULL;
  });
}
