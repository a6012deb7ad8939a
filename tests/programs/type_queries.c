/* Counting elements, true extents, sizes past an int, MPI-1's names, and constructors' errors. */
#include <limits.h>

#include "check.h"

static int elements_in(int bytes, MPI_Datatype type) {
  char sent[256] = {0};
  char room[256];
  MPI_Status status;
  MPI_Sendrecv(sent, bytes, MPI_BYTE, rank, 0, room, sizeof room, MPI_BYTE, rank, 0, WORLD,
               &status);
  int count = -1;
  MPI_Count wide = -1;
  MPI_Get_elements(&status, type, &count);
  MPI_Get_elements_x(&status, type, &wide);
  CHECK(wide == count);
  return count;
}

static void elements_of_several_sizes_are_counted(void) {
  MPI_Datatype record = MPI_DATATYPE_NULL;
  MPI_Datatype nested = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, 8},
                         (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &record);
  MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_SHORT, record},
                         &nested);
  MPI_Type_commit(&nested);
  MPI_Type_free(&record);
  /* It has 2 + 11 + 11 bytes, in 1 + 4 + 4 elements. */
  CHECK(elements_in(0, nested) == 0 && elements_in(2, nested) == 1 && elements_in(24, nested) == 9);
  CHECK(elements_in(48 + 2 + 11 + 2, nested) == 18 + 1 + 4 + 2);
  CHECK(elements_in(12, MPI_INT) == 3 && elements_in(13, MPI_INT) == MPI_UNDEFINED);
  CHECK(elements_in(16, MPI_2INT) == 4);
  CHECK(elements_in(20, MPI_DOUBLE_INT) == 3 && elements_in(16, MPI_C_COMPLEX) == 2);
  MPI_Type_free(&nested);
}

static void a_size_past_an_int_needs_the_wide_queries(void) {
  MPI_Datatype huge = MPI_DATATYPE_NULL;
  MPI_Datatype resized = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, INT_MAX, (MPI_Aint[]){-16}, MPI_DOUBLE, &huge);
  MPI_Type_create_resized(huge, 4, 12, &resized);
  int narrow = 0;
  MPI_Count seen[5];
  MPI_Type_size(resized, &narrow);
  MPI_Type_size_x(resized, &seen[0]);
  MPI_Type_get_extent_x(resized, &seen[1], &seen[2]);
  MPI_Type_get_true_extent_x(resized, &seen[3], &seen[4]);
  const MPI_Count expected[] = {8L * INT_MAX, 4, 12, -16, 8L * INT_MAX};
  CHECK(narrow == MPI_UNDEFINED && memcmp(seen, expected, sizeof seen) == 0);
  MPI_Type_free(&huge);
  MPI_Type_free(&resized);
}

static void a_duplicate_is_committed_if_its_original_is(void) {
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  MPI_Type_dup(MPI_INT, &copy);
  int value = rank;
  MPI_Bcast(&value, 1, copy, ranks - 1, WORLD);
  CHECK(copy != MPI_INT && value == ranks - 1);
  MPI_Type_free(&copy);
}

static int spans(MPI_Datatype* type, MPI_Aint lower, MPI_Aint upper) {
  MPI_Aint seen[3] = {-1, -1, -1};
  MPI_Type_lb(*type, &seen[0]);
  MPI_Type_ub(*type, &seen[1]);
  MPI_Type_extent(*type, &seen[2]);
  MPI_Type_free(type);
  return seen[0] == lower && seen[1] == upper && seen[2] == upper - lower;
}

static void the_old_names_count_in_bytes(void) {
  int values[4];
  MPI_Aint first = 0;
  MPI_Aint last = 0;
  MPI_Address(&values[0], &first);
  MPI_Get_address(&values[3], &last);
  CHECK(MPI_Aint_diff(first, last) == -12 && MPI_Aint_add(first, 12) == last);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_hvector(2, 1, -12, MPI_INT, &type);
  CHECK(spans(&type, -12, 4));
  MPI_Type_hindexed(2, (int[]){1, 2}, (MPI_Aint[]){4, 12}, MPI_INT, &type);
  CHECK(spans(&type, 4, 20));
  MPI_Type_struct(2, (int[]){1, 1}, (MPI_Aint[]){8, 16}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR},
                  &type);
  CHECK(spans(&type, 8, 24));
}

static void errors(void) {
  enum { kC = MPI_ORDER_C };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int one[] = {1};
  const int four[] = {4};
  const int block[] = {MPI_DISTRIBUTE_BLOCK};
  MPI_Aint place[] = {0};
  return_errors();
  FAILS(MPI_Type_dup, (type, &type), MPI_ERR_TYPE, "oldtype is MPI_DATATYPE_NULL");
  FAILS(MPI_Type_get_true_extent, (type, place, place), MPI_ERR_TYPE, "MPI_DATATYPE_NULL");
  FAILS(MPI_Type_create_hvector, (-1, 1, 1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
  FAILS(MPI_Type_create_hindexed, (1, (int[]){-1}, place, MPI_INT, &type), MPI_ERR_COUNT, "is -1");
  FAILS(MPI_Type_create_indexed_block, (1, -1, one, MPI_INT, &type), MPI_ERR_COUNT, "is -1");
  FAILS(MPI_Type_create_hindexed_block, (1, 1, NULL, MPI_INT, &type), MPI_ERR_ARG, "NULL");
  FAILS(MPI_Type_create_darray, (1, -1, 1, four, block, four, one, kC, MPI_INT, &type),
        MPI_ERR_RANK, "rank is -1");
#ifdef MINIMPI /* MPICH does not check these. */
  FAILS(MPI_Type_create_subarray, (0, four, one, one, kC, MPI_INT, &type), MPI_ERR_DIMS, "ndims");
  FAILS(MPI_Type_create_subarray, (1, four, four, one, kC, MPI_INT, &type), MPI_ERR_ARG,
        "a subsize of 4 from 1 is not within the size 4");
  FAILS(MPI_Type_create_subarray, (1, four, one, one, 0, MPI_INT, &type), MPI_ERR_ARG, "order is");
  FAILS(MPI_Type_create_darray, (1, 0, 1, four, block, one, one, kC, MPI_INT, &type), MPI_ERR_ARG,
        "do not cover 4");
  FAILS(MPI_Type_create_darray, (1, 0, 1, four, one, four, one, kC, MPI_INT, &type), MPI_ERR_ARG,
        "not a distribution");
  FAILS(MPI_Type_create_darray, (2, 0, 1, four, block, four, one, kC, MPI_INT, &type), MPI_ERR_ARG,
        "size is 2");
#endif
}

RUN_CASES(CASE(elements_of_several_sizes_are_counted),
          CASE(a_size_past_an_int_needs_the_wide_queries),
          CASE(a_duplicate_is_committed_if_its_original_is), CASE(the_old_names_count_in_bytes),
          CASE(errors))
