#include "runtime/api/splitting.hpp"

namespace minimpi {
namespace {

// What a rank brings to the making of a communicator.
struct Entrant {
  Member member;
  int color;
  int key;
};

std::vector<Member> choose_members(World& world, Team& team, int color, int key) {
  std::vector<Entrant> entrants(team.size());
  std::vector<MutableBytes> blocks;
  blocks.reserve(entrants.size());
  for (Entrant& each : entrants) blocks.push_back(std::as_writable_bytes(std::span(&each, 1)));
  const Entrant own{{world.rank(), world.contexts.find_free()}, color, key};
  allgather(team, bytes_of(own), blocks);

  std::erase_if(entrants, [&](const Entrant& entrant) { return entrant.color != color; });
  std::ranges::stable_sort(entrants, {}, &Entrant::key);
  std::vector<Member> members(entrants.size());
  std::ranges::transform(entrants, members.begin(), &Entrant::member);
  return members;
}

}  // namespace

MPI_Comm split_off(Team team, MPI_Comm parent, int color, int key) {
  World& world = World::get();
  std::vector<Member> members = choose_members(world, team, color, key);
  if (color == MPI_UNDEFINED) return MPI_COMM_NULL;
  const auto rank = std::ranges::find(members, world.rank(), &Member::in_world) - members.begin();
  const auto made =
      std::make_shared<Communicator>(world.contexts, std::move(members), rank, world.node_of_rank);
  made->error_handler = world.communicator(parent).error_handler;
  world.communicators.add(made->handle, made);
  return made->handle;
}

}  // namespace minimpi
