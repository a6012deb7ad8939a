/* What random traffic does not reach: padding, addresses, empty and huge types, and packing. */
#include <limits.h>
#include <stddef.h>

#include "check.h"

struct Record {
  char letter;
  double number;
  short pair[2];
};

static int measures(MPI_Datatype type, int size, MPI_Aint lower, MPI_Aint extent) {
  int seen_size = -1;
  MPI_Aint seen[2] = {-1, -1};
  MPI_Type_size(type, &seen_size);
  MPI_Type_get_extent(type, &seen[0], &seen[1]);
  return seen_size == size && seen[0] == lower && seen[1] == extent;
}

static MPI_Datatype record_at(MPI_Aint base) {
  const MPI_Aint offsets[] = {base, base + offsetof(struct Record, number),
                              base + offsetof(struct Record, pair)};
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(3, (int[]){1, 1, 2}, offsets,
                         (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, &type);
  MPI_Type_commit(&type);
  return type;
}

static void structs_are_padded_like_cs(void) {
  MPI_Datatype type = record_at(0);
  CHECK(measures(type, 13, 0, sizeof(struct Record)));
  struct Record records[2] = {{'a', rank, {1, 2}}, {'b', -rank, {3, 4}}};
  MPI_Sendrecv_replace(records, 2, type, NEXT, 0, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK(records[0].number == PREVIOUS && records[1].number == -PREVIOUS && records[1].pair[1] == 4);
  MPI_Type_free(&type);
  CHECK(type == MPI_DATATYPE_NULL);
}

static void addresses_count_from_the_bottom(void) {
  struct Record mine = {'a', rank, {1, 2}};
  struct Record theirs = {0, -1, {0, 0}};
  MPI_Aint addresses[2];
  MPI_Get_address(&mine, &addresses[0]);
  MPI_Get_address(&theirs, &addresses[1]);
  MPI_Datatype types[2] = {record_at(addresses[0]), record_at(addresses[1])};
  MPI_Sendrecv(MPI_BOTTOM, 1, types[0], NEXT, 0, MPI_BOTTOM, 1, types[1], PREVIOUS, 0, WORLD,
               MPI_STATUS_IGNORE);
  CHECK(theirs.letter == 'a' && theirs.number == PREVIOUS && theirs.pair[1] == 2);
  MPI_Bcast(MPI_BOTTOM, 1, types[0], ranks - 1, WORLD);
  CHECK(mine.number == ranks - 1);
  MPI_Type_free(&types[0]);
  MPI_Type_free(&types[1]);
}

static void pairs_travel_without_their_padding(void) {
  struct {
    short value;
    int index;
  } pairs[2] = {{1, 2}, {3, 4}};
  unsigned char bytes[16];
  int index = 0;
  MPI_Status status;
  CHECK(measures(MPI_SHORT_INT, 6, 0, 8) && measures(MPI_LONG_DOUBLE_INT, 20, 0, 32));
  MPI_Sendrecv(pairs, 2, MPI_SHORT_INT, NEXT, 0, bytes, 16, MPI_PACKED, PREVIOUS, 0, WORLD,
               &status);
  CHECK(count_of(&status, MPI_BYTE) == 12 && count_of(&status, MPI_SHORT_INT) == 2);
  memcpy(&index, bytes + 8, sizeof index);
  CHECK(index == 4);

  pairs[1].value = (short)-rank;
  pairs[1].index = rank;
  MPI_Allreduce(MPI_IN_PLACE, pairs, 2, MPI_SHORT_INT, MPI_MINLOC, WORLD);
  CHECK(pairs[0].index == 2 && pairs[1].value == 1 - ranks && pairs[1].index == ranks - 1);
}

/* A column whose extent is one element, so that columns interleave. */
static void a_matrix_is_transposed(void) {
  const int rows[2][3] = {{1, 2, 3}, {4, 5, 6}};
  int columns[3][2];
  MPI_Datatype column = MPI_DATATYPE_NULL;
  MPI_Datatype narrow = MPI_DATATYPE_NULL;
  MPI_Type_vector(2, 1, 3, MPI_INT, &column);
  MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
  MPI_Type_commit(&narrow);
  CHECK(measures(column, 8, 0, 16) && measures(narrow, 8, 0, 4));
  MPI_Sendrecv(rows, 3, narrow, NEXT, 0, columns, 6, MPI_INT, PREVIOUS, 0, WORLD,
               MPI_STATUS_IGNORE);
  CHECK(memcmp(columns, (int[]){1, 4, 2, 5, 3, 6}, sizeof columns) == 0);
  MPI_Type_free(&column);
  MPI_Type_free(&narrow);
}

static void empty_and_huge_types(void) {
  MPI_Datatype empty = MPI_DATATYPE_NULL;
  MPI_Status status;
  MPI_Type_contiguous(0, MPI_INT, &empty);
  MPI_Type_commit(&empty);
  CHECK(measures(empty, 0, 0, 0));
  MPI_Sendrecv(NULL, 5, empty, NEXT, 0, NULL, 5, empty, PREVIOUS, 0, WORLD, &status);
  CHECK(count_of(&status, empty) == 0);
  MPI_Type_free(&empty);

  MPI_Datatype huge = MPI_DATATYPE_NULL;
  MPI_Type_vector(INT_MAX, 1, 2, MPI_DOUBLE, &huge);
  CHECK(measures(huge, MPI_UNDEFINED, 0, 16L * INT_MAX - 8));
  MPI_Type_free(&huge);
}

static void packed_data_matches_a_typed_receive(void) {
  MPI_Datatype type = record_at(0);
  const struct Record record = {'a', rank, {1, 2}};
  struct Record copy = {0, -1, {0, 0}};
  char packed[64];
  int room = 0;
  int position = 0;
  MPI_Pack_size(1, type, WORLD, &room);
  MPI_Pack(&record, 1, type, packed, sizeof packed, &position, WORLD);
  CHECK(position > 0 && position <= room);
  MPI_Sendrecv(packed, position, MPI_PACKED, NEXT, 0, &copy, 1, type, PREVIOUS, 0, WORLD,
               MPI_STATUS_IGNORE);
  CHECK(copy.letter == 'a' && copy.number == PREVIOUS && copy.pair[1] == 2);

  MPI_Pack(&ranks, 1, MPI_INT, packed, sizeof packed, &position, WORLD);
  int read = 0;
  int number = 0;
  MPI_Unpack(packed, position, &read, &copy, 1, type, WORLD);
  MPI_Unpack(packed, position, &read, &number, 1, MPI_INT, WORLD);
  CHECK(read == position && copy.number == rank && number == ranks);
  MPI_Type_free(&type);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void keep_left(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) ((struct Record*)inout)[i] = ((struct Record*)in)[i];
}

static void local_reductions(void) {
  int sums[2] = {1, 2};
  MPI_Reduce_local((int[]){10, 20}, sums, 2, MPI_INT, MPI_SUM);
  CHECK(sums[0] == 11 && sums[1] == 22);

  MPI_Datatype type = record_at(0);
  MPI_Op op = MPI_OP_NULL;
  const struct Record left[2] = {{'a', 1, {1, 2}}, {'b', 2, {3, 4}}};
  struct Record right[2] = {{0, 0, {0, 0}}};
  MPI_Op_create(keep_left, 0, &op);
  MPI_Reduce_local(left, right, 2, type, op);
  CHECK(right[0].letter == 'a' && right[1].number == 2 && right[1].pair[1] == 4);
  MPI_Op_free(&op);
  CHECK(op == MPI_OP_NULL);
  MPI_Type_free(&type);
}

static void types_by_size(void) {
  const int wanted[][2] = {{MPI_TYPECLASS_INTEGER, 2}, {MPI_TYPECLASS_INTEGER, 8},
                           {MPI_TYPECLASS_REAL, 4},    {MPI_TYPECLASS_REAL, 16},
                           {MPI_TYPECLASS_COMPLEX, 8}, {MPI_TYPECLASS_COMPLEX, 16}};
  MPI_Datatype types[6];
  for (int i = 0; i < 6; ++i) {
    MPI_Type_match_size(wanted[i][0], wanted[i][1], &types[i]);
    CHECK(measures(types[i], wanted[i][1], 0, wanted[i][1]));
  }
  float sum = 0.25F;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, types[2], MPI_SUM, WORLD);
  CHECK(sum == 0.25F * (float)ranks);
}

RUN_CASES(CASE(structs_are_padded_like_cs), CASE(addresses_count_from_the_bottom),
          CASE(pairs_travel_without_their_padding), CASE(a_matrix_is_transposed),
          CASE(empty_and_huge_types), CASE(packed_data_matches_a_typed_receive),
          CASE(local_reductions), CASE(types_by_size))
