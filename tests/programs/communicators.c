/* Communicators and groups, with their attributes and error handlers. */
#include "check.h"

static int comparison(MPI_Comm comm) {
  int result = -1;
  MPI_Comm_compare(WORLD, comm, &result);
  return result;
}

static void comparisons(void) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm reversed = MPI_COMM_NULL;
  int inter = 1;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  CHECK(comparison(WORLD) == MPI_IDENT && comparison(copy) == MPI_CONGRUENT);
  CHECK(comparison(reversed) == (ranks > 1 ? MPI_SIMILAR : MPI_CONGRUENT));
  CHECK(comparison(MPI_COMM_SELF) == (ranks > 1 ? MPI_UNEQUAL : MPI_CONGRUENT));
  MPI_Comm_test_inter(copy, &inter);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&reversed);
  CHECK(!inter && copy == MPI_COMM_NULL);
}

/* Evens and odds give different groups to one call. */
static void groups(void) {
  int* alike = calloc(ranks, sizeof *alike);
  int count = 0;
  for (int other = rank % 2; other < ranks; other += 2) alike[count++] = other;
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Group half = MPI_GROUP_NULL;
  MPI_Group none = MPI_GROUP_NULL;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, count, alike, &half);
  MPI_Group_incl(all, 0, alike, &none);
  int seen[3];
  MPI_Group_size(half, &seen[0]);
  MPI_Group_rank(half, &seen[1]);
  MPI_Group_rank(none, &seen[2]);
  CHECK(seen[0] == count && seen[1] == rank / 2 && seen[2] == MPI_UNDEFINED);
  CHECK(none == MPI_GROUP_EMPTY);
  MPI_Group_translate_ranks(all, ranks > 1 ? 3 : 2, (int[]){rank, MPI_PROC_NULL, 1 - rank % 2},
                            half, seen);
  CHECK(seen[0] == rank / 2 && seen[1] == MPI_PROC_NULL && seen[2] == MPI_UNDEFINED);

  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_create(WORLD, half, &comm);
  MPI_Allreduce(&rank, seen, 1, MPI_INT, MPI_MAX, comm);
  CHECK(seen[0] == alike[count - 1]);
  MPI_Comm_free(&comm);
  MPI_Comm_create(WORLD, none, &comm);
  CHECK(comm == MPI_COMM_NULL);
  MPI_Group_free(&all);
  MPI_Group_free(&half);
  MPI_Group_free(&none);
  CHECK(half == MPI_GROUP_NULL && none == MPI_GROUP_NULL);
  free(alike);
}

static void a_freed_communicator_serves_its_requests(void) {
  MPI_Comm comms[2];
  MPI_Request requests[4];
  int got[2] = {-1, -1};
  const int sent[2] = {10, 11};
  for (int i = 0; i < 2; ++i) {
    MPI_Comm_dup(WORLD, &comms[i]);
    MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, comms[i], &requests[i]);
    MPI_Issend(&sent[i], 1, MPI_INT, NEXT, 0, comms[i], &requests[2 + i]);
    MPI_Comm_free(&comms[i]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  CHECK(got[0] == 10 && got[1] == 11);
}

static char deleted[16];

static int note_deletion(MPI_Comm comm, int keyval, void* value, void* log) {
  (void)comm, (void)keyval;
  strncat(log, value, 1);
  return MPI_SUCCESS;
}

static int copy_next(MPI_Comm comm, int keyval, void* state, void* value, void* copy, int* flag) {
  (void)comm, (void)keyval, (void)state;
  *(char**)copy = (char*)value + 1;
  *flag = 1;
  return MPI_SUCCESS;
}

static char letter_at(MPI_Comm comm, int keyval) {
  const char* value = "-";
  int found = 0;
  MPI_Comm_get_attr(comm, keyval, &value, &found);
  CHECK(found == (*value != '-'));
  return *value;
}

static void attributes_are_copied_and_deleted(void) {
  MPI_Comm_copy_attr_function* const copiers[] = {MPI_COMM_NULL_COPY_FN, MPI_COMM_DUP_FN,
                                                  copy_next};
  int keys[3];
  MPI_Comm copy = MPI_COMM_NULL;
  deleted[0] = '\0';
  for (int i = 0; i < 3; ++i) {
    MPI_Comm_create_keyval(copiers[i], note_deletion, &keys[i], deleted);
    MPI_Comm_set_attr(WORLD, keys[i], &"abcd"[i]);
  }
  MPI_Comm_dup(WORLD, &copy);
  CHECK(letter_at(copy, keys[0]) == '-' && letter_at(copy, keys[1]) == 'b');
  CHECK(letter_at(copy, keys[2]) == 'd');
  MPI_Comm_set_attr(copy, keys[1], "e");
  MPI_Comm_delete_attr(copy, keys[2]);
  MPI_Comm_free(&copy);
  for (int i = 0; i < 3; ++i) {
    MPI_Comm_delete_attr(WORLD, keys[i]);
    MPI_Comm_free_keyval(&keys[i]);
  }
  CHECK(strcmp(deleted, "bdeabc") == 0 && keys[0] == MPI_KEYVAL_INVALID);
}

static void a_freed_key_lasts_while_a_value_has_it(void) {
  int key = MPI_KEYVAL_INVALID;
  int later = MPI_KEYVAL_INVALID;
  deleted[0] = '\0';
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, deleted);
  const int saved = key;
  MPI_Comm_set_attr(WORLD, key, "a");
  MPI_Comm_free_keyval(&key);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &later, NULL);
  CHECK(later != saved && letter_at(WORLD, saved) == 'a');
  MPI_Comm_delete_attr(WORLD, saved);
  CHECK(strcmp(deleted, "a") == 0);
  MPI_Comm_free_keyval(&later);
}

static int use_mpi_last(MPI_Comm comm, int keyval, void* value, void* state) {
  int finalized = 1;
  MPI_Finalized(&finalized);
  CHECK(!finalized && comm == MPI_COMM_SELF);
  note_deletion(comm, keyval, value, state);
  return MPI_Barrier(WORLD);
}

static void check_final_deletions(void) {
  if (strcmp(deleted, "yx") != 0) abort();
}

static void finalize_deletes_the_latest_first(void) {
  deleted[0] = '\0';
  for (int i = 0, key = 0; i < 2; ++i) {
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_mpi_last, &key, deleted);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &"xy"[i]);
  }
  atexit(check_final_deletions);
}

static void the_largest_tag_works(void) {
  int* largest = NULL;
  int found = 0;
  MPI_Status status;
  MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &largest, &found);
  CHECK(found && *largest >= 32767);
  MPI_Sendrecv(NULL, 0, MPI_INT, NEXT, *largest, NULL, 0, MPI_INT, PREVIOUS, MPI_ANY_TAG, WORLD,
               &status);
  CHECK(status.MPI_TAG == *largest);
}

static MPI_Comm troubled;
static int trouble;

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void note_error(MPI_Comm* comm, int* code, ...) {
  troubled = *comm;
  trouble = class_of(*code);
}

static void error_handlers_are_inherited(void) {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm child = MPI_COMM_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_dup(WORLD, &parent);
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(parent, handler);
  MPI_Errhandler_free(&handler);
  CHECK(handler == MPI_ERRHANDLER_NULL);
  MPI_Comm_split(parent, 0, 0, &child);
  MPI_Send(NULL, 0, MPI_INT, ranks, 0, child);
  CHECK(troubled == child && trouble == MPI_ERR_RANK);
  CHECK(MPI_Comm_call_errhandler(parent, MPI_ERR_OTHER) == MPI_SUCCESS);
  CHECK(troubled == parent && trouble == MPI_ERR_OTHER);
  MPI_Comm_get_errhandler(WORLD, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Comm_free(&parent);
  MPI_Comm_free(&child);
}

RUN_CASES(CASE(comparisons), CASE(groups), CASE(a_freed_communicator_serves_its_requests),
          CASE(attributes_are_copied_and_deleted), CASE(a_freed_key_lasts_while_a_value_has_it),
          CASE(the_largest_tag_works), CASE(error_handlers_are_inherited),
          CASE(finalize_deletes_the_latest_first))
