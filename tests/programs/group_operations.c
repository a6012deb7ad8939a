/* Groups that are made from others, and communicators by node. */
#include "check.h"

static int comparison(MPI_Group one, MPI_Group other) {
  int result = -1;
  MPI_Group_compare(one, other, &result);
  return result;
}

static void order_matters_and_nobody_is_the_empty_group(void) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group made[4];
  MPI_Comm_group(WORLD, &all);
  MPI_Group_range_incl(all, 1, (int[][3]){{ranks - 1, 0, -1}}, &made[0]);
  CHECK(comparison(all, made[0]) == (ranks == 1 ? MPI_IDENT : MPI_SIMILAR));
  MPI_Group_intersection(all, made[0], &made[1]);
  CHECK(comparison(all, made[1]) == MPI_IDENT);
  MPI_Group_difference(all, made[0], &made[2]);
  CHECK(made[2] == MPI_GROUP_EMPTY && comparison(all, made[2]) == MPI_UNEQUAL);
  MPI_Group_union(made[2], made[0], &made[3]);
  CHECK(comparison(made[0], made[3]) == MPI_IDENT);
  for (int i = 0; i < 4; ++i) MPI_Group_free(&made[i]);
  MPI_Group_free(&all);
}

static void ranks_of_one_host_share_memory(void) {
  typedef char Name[MPI_MAX_PROCESSOR_NAME];
  Name* names = calloc(ranks, sizeof *names);
  int length = 0;
  MPI_Get_processor_name(names[rank], &length);
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, names, sizeof *names, MPI_CHAR, WORLD);
  /* Rank 1 stays out, and the keys turn the order round. */
  int expected[2] = {0, 0};
  for (int other = 0; other < ranks; ++other) {
    if (other == 1 || strcmp(names[other], names[rank]) != 0) continue;
    expected[0] += other > rank;
    ++expected[1];
  }
  free(names);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(WORLD, rank == 1 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL,
                      &node);
  CHECK((node == MPI_COMM_NULL) == (rank == 1));
  if (rank == 1) return;
  int seen[2] = {-1, -1};
  MPI_Comm_rank(node, &seen[0]);
  MPI_Comm_size(node, &seen[1]);
  CHECK(seen[0] == expected[0] && seen[1] == expected[1]);
  MPI_Comm_free(&node);
}

static void a_guided_split_needs_to_be_told_what_by(void) {
  MPI_Comm comms[2] = {WORLD, WORLD};
  MPI_Info info = MPI_INFO_NULL;
  int result = -1;
  MPI_Info_create(&info);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comms[0]);
  CHECK(comms[0] == MPI_COMM_NULL);
  MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory");
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comms[0]);
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comms[1]);
  MPI_Comm_compare(comms[0], comms[1], &result);
  CHECK(result == MPI_CONGRUENT);
  MPI_Comm_free(&comms[0]);

  /* An unguided one gives a smaller communicator, or none. */
  int sizes[2] = {0, 0};
  MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &comms[0]);
  if (comms[0] != MPI_COMM_NULL) MPI_Comm_size(comms[0], &sizes[0]);
  MPI_Comm_size(comms[1], &sizes[1]);
  CHECK(sizes[1] < ranks ? sizes[0] == sizes[1] : sizes[0] < ranks);
  if (comms[0] != MPI_COMM_NULL) MPI_Comm_free(&comms[0]);
  MPI_Comm_free(&comms[1]);
  MPI_Info_free(&info);
}

static void errors(void) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group made = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  int result = 0;
  return_errors();
  MPI_Comm_group(WORLD, &all);
  FAILS(MPI_Group_excl, (all, 1, &ranks, &made), MPI_ERR_RANK, "the group has");
  FAILS(MPI_Group_excl, (all, -1, &rank, &made), MPI_ERR_ARG, "n is -1");
  FAILS(MPI_Group_range_incl, (all, 1, (int[][3]){{0, 0, 0}}, &made), MPI_ERR_ARG, "stride of 0");
  FAILS(MPI_Group_range_incl, (all, 1, (int[][3]){{0, ranks, 1}}, &made), MPI_ERR_ARG,
        "the group has");
  FAILS(MPI_Group_range_excl, (all, 1, (int[][3]){{0, 1, -1}}, &made), MPI_ERR_ARG, "from 0 to 1");
  FAILS(MPI_Group_range_excl, (all, 2, (int[][3]){{0, 0, 1}, {0, 0, 1}}, &made), MPI_ERR_ARG,
        "0 twice");
  FAILS(MPI_Group_union, (all, MPI_GROUP_NULL, &made), MPI_ERR_GROUP, "group2 is MPI_GROUP_NULL");
  FAILS(MPI_Group_intersection, (MPI_GROUP_NULL, all, &made), MPI_ERR_GROUP, "group1");
  FAILS(MPI_Group_difference, (all, all, NULL), MPI_ERR_ARG, "newgroup is NULL");
  FAILS(MPI_Group_compare, (all, MPI_GROUP_NULL, &result), MPI_ERR_GROUP, "group2");
  FAILS(MPI_Comm_split_type, (WORLD, 99, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG, "split_type is 99");
  MPI_Group_free(&all);
}

RUN_CASES(CASE(order_matters_and_nobody_is_the_empty_group), CASE(ranks_of_one_host_share_memory),
          CASE(a_guided_split_needs_to_be_told_what_by), CASE(errors))
