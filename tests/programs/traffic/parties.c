/* Communicators made from others, each beside a list of the world ranks that it should have. */
#include "traffic.h"

typedef struct {
  MPI_Comm comm;
  int rank;
  int size;
  int* members;
} Roll;

static void check_roll(const Roll* roll) {
  int rank = -1;
  int size = -1;
  MPI_Comm_rank(roll->comm, &rank);
  MPI_Comm_size(roll->comm, &size);
  EXPECT(rank == roll->rank && size == roll->size);
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(roll->comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  for (int i = 0; i < size; ++i) {
    MPI_Group_translate_ranks(group, 1, &i, world, &rank);
    EXPECT(rank == roll->members[i]);
  }
  MPI_Group_free(&group);
  MPI_Group_free(&world);
}

static void enrol(Roll* child, const Roll* parent, int rank) {
  if (rank == parent->rank) child->rank = child->size;
  child->members[child->size++] = parent->members[rank];
}

static Roll split(const Roll* parent) {
  enum { kKeys = 3 };
  Roll child = {MPI_COMM_NULL, -1, 0, ARRAY(int, parent->size)};
  int* colors = ARRAY(int, parent->size);
  int* keys = ARRAY(int, parent->size);
  const int palette = 1 + below(2);
  for (int i = 0; i < parent->size; ++i) {
    colors[i] = one_in(10) ? MPI_UNDEFINED : below(palette);
    keys[i] = below(kKeys) - 1;
  }
  const int color = colors[parent->rank];
  for (int key = -1; key < kKeys - 1 && color != MPI_UNDEFINED; ++key) {
    for (int i = 0; i < parent->size; ++i) {
      if (colors[i] == color && keys[i] == key) enrol(&child, parent, i);
    }
  }
  MPI_Comm_split(parent->comm, color, keys[parent->rank], &child.comm);
  return child;
}

static Roll create(const Roll* parent) {
  Roll child = {MPI_COMM_NULL, -1, 0, ARRAY(int, parent->size)};
  int* chosen = ARRAY(int, parent->size);
  shuffle(chosen, parent->size);
  const int count = parent->size - below(2);
  for (int i = 0; i < count; ++i) enrol(&child, parent, chosen[i]);
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group some = MPI_GROUP_NULL;
  MPI_Comm_group(parent->comm, &all);
  MPI_Group_incl(all, count, chosen, &some);
  if (one_in(2)) {
    MPI_Comm_create(parent->comm, some, &child.comm);
  } else if (child.rank >= 0) {
    MPI_Comm_create_group(parent->comm, some, 7, &child.comm);
  }
  MPI_Group_free(&all);
  MPI_Group_free(&some);
  return child;
}

static void let_go(MPI_Comm* comm) {
  if (*comm != MPI_COMM_WORLD && *comm != MPI_COMM_NULL) MPI_Comm_free(comm);
}

Party draw_party(void) {
  Roll roll = {MPI_COMM_WORLD, 0, 0, NULL};
  MPI_Comm_rank(roll.comm, &roll.rank);
  MPI_Comm_size(roll.comm, &roll.size);
  roll.members = ARRAY(int, roll.size);
  for (int i = 0; i < roll.size; ++i) roll.members[i] = i;

  for (int generations = below(3); generations > 0; --generations) {
    Roll parent = roll;
    roll = one_in(2) ? split(&parent) : create(&parent);
    let_go(&parent.comm);
    EXPECT((roll.comm == MPI_COMM_NULL) == (roll.rank < 0));
    if (roll.comm == MPI_COMM_NULL) return (Party){MPI_COMM_NULL, MPI_COMM_NULL, -1, 0};
    check_roll(&roll);
  }
  Party party = {roll.comm, MPI_COMM_NULL, roll.rank, roll.size};
  MPI_Comm_dup(party.comm, &party.twin);
  return party;
}

void disband(Party* party) {
  let_go(&party->comm);
  let_go(&party->twin);
}
