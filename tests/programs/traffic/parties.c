/* Communicators made from others, each beside a list of the world ranks that it should have. */
#include <string.h>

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

/* A range of the parent's ranks or all the others, as a group and as a roll. */
static Roll draw_range(const Roll* parent, MPI_Group all, MPI_Group* group) {
  Roll roll = {MPI_COMM_NULL, -1, 0, ARRAY(int, parent->size)};
  int range[1][3];
  range[0][0] = below(parent->size);
  range[0][1] = below(parent->size);
  range[0][2] = (range[0][1] < range[0][0] ? -1 : 1) * (1 + below(2));
  const int count = (range[0][1] - range[0][0]) / range[0][2] + 1;
  int* ranks = ARRAY(int, count);
  char* listed = ARRAY(char, parent->size);
  for (int i = 0; i < count; ++i) listed[ranks[i] = range[0][0] + i * range[0][2]] = 1;

  const int way = below(3);
  if (way == 0) MPI_Group_range_incl(all, 1, range, group);
  if (way == 1) MPI_Group_range_excl(all, 1, range, group);
  if (way == 2) MPI_Group_excl(all, count, ranks, group);
  for (int i = 0; i < parent->size; ++i) {
    if (way == 0 ? i < count : !listed[i]) enrol(&roll, parent, way == 0 ? ranks[i] : i);
  }
  return roll;
}

static int is_on(const Roll* roll, int member) {
  for (int i = 0; i < roll->size; ++i) {
    if (roll->members[i] == member) return 1;
  }
  return 0;
}

/* Those of `from` that are in `other`, or else those that are not. */
static void enrol_some(Roll* child, const Roll* from, const Roll* other, int shared) {
  for (int i = 0; i < from->size; ++i) {
    if (is_on(other, from->members[i]) == shared) enrol(child, from, i);
  }
}

static Roll combine(const Roll* parent) {
  Roll child = {MPI_COMM_NULL, -1, 0, ARRAY(int, parent->size)};
  MPI_Group groups[4];
  MPI_Comm_group(parent->comm, &groups[0]);
  const Roll one = draw_range(parent, groups[0], &groups[1]);
  const Roll other = draw_range(parent, groups[0], &groups[2]);
  const int way = below(4);
  if (way < 2) {
    enrol_some(&child, &one, &other, way);
    (way ? MPI_Group_intersection : MPI_Group_difference)(groups[1], groups[2], &groups[3]);
  } else {
    enrol_some(&child, &one, &one, 1);
    enrol_some(&child, &other, &one, 0);
    MPI_Group_union(groups[1], groups[2], &groups[3]);
  }
  int likeness = -1;
  MPI_Group_compare(groups[0], groups[3], &likeness);
  EXPECT((likeness == MPI_UNEQUAL) == (child.size < parent->size));
  EXPECT((likeness == MPI_IDENT) ==
         (child.size == parent->size &&
          !memcmp(child.members, parent->members, child.size * sizeof(int))));
  MPI_Comm_create(parent->comm, groups[3], &child.comm);
  for (int i = 0; i < 4; ++i) MPI_Group_free(&groups[i]);
  return child;
}

/* The ranks of this host, backwards. It is named by way of an info, which is also its hint. */
static Roll split_by_host(const Roll* parent) {
  typedef char Name[MPI_MAX_PROCESSOR_NAME];
  Roll child = {MPI_COMM_NULL, -1, 0, ARRAY(int, parent->size)};
  Name* hosts = ARRAY(Name, parent->size);
  int length = 0;
  MPI_Get_processor_name(hosts[parent->rank], &length);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, hosts, sizeof *hosts, MPI_CHAR, parent->comm);
  for (int i = parent->size - 1; i >= 0; --i) {
    if (strcmp(hosts[i], hosts[parent->rank]) == 0) enrol(&child, parent, i);
  }

  MPI_Info info = MPI_INFO_NULL;
  char name[MPI_MAX_OBJECT_NAME] = "";
  int found = 0;
  MPI_Info_create(&info);
  MPI_Info_set(info, "host", hosts[parent->rank]);
  MPI_Comm_split_type(parent->comm, MPI_COMM_TYPE_SHARED, -parent->rank, info, &child.comm);
  MPI_Info_get(info, "host", sizeof name - 1, name, &found);
  MPI_Info_free(&info);
  MPI_Comm_set_name(child.comm, name);
  name[0] = '\0';
  MPI_Comm_get_name(child.comm, name, &length);
  EXPECT(strcmp(name, hosts[parent->rank]) == 0);
  return child;
}

static void let_go(MPI_Comm* comm) {
  if (*comm != MPI_COMM_WORLD && *comm != MPI_COMM_NULL) MPI_Comm_free(comm);
}

Party draw_party(void) {
  static Roll (*const kWays[])(const Roll*) = {split, create, combine, split_by_host};
  Roll roll = {MPI_COMM_WORLD, 0, 0, NULL};
  MPI_Comm_rank(roll.comm, &roll.rank);
  MPI_Comm_size(roll.comm, &roll.size);
  roll.members = ARRAY(int, roll.size);
  for (int i = 0; i < roll.size; ++i) roll.members[i] = i;

  for (int generations = below(3); generations > 0; --generations) {
    Roll parent = roll;
    roll = kWays[below(common_calls_only ? 2 : 4)](&parent);
    let_go(&parent.comm);
    EXPECT((roll.comm == MPI_COMM_NULL) == (roll.rank < 0));
    if (roll.comm == MPI_COMM_NULL) return (Party){MPI_COMM_NULL, MPI_COMM_NULL, -1, 0};
    check_roll(&roll);
  }
  Party party = {roll.comm, MPI_COMM_NULL, roll.rank, roll.size};
  if (common_calls_only || one_in(2)) {
    MPI_Comm_dup(party.comm, &party.twin);
  } else {
    MPI_Comm_dup_with_info(party.comm, MPI_INFO_NULL, &party.twin);
  }
  return party;
}

void disband(Party* party) {
  let_go(&party->comm);
  let_go(&party->twin);
}
