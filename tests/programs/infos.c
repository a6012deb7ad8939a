/* Info objects, communicators' names, and handles for Fortran. */
#include "check.h"

static int has_value(MPI_Info info, const char* key, int longest, const char* expected) {
  char value[MPI_MAX_INFO_VAL + 1] = "unset";
  int found = -1;
  MPI_Info_get(info, key, longest, value, &found);
  return strcmp(value, expected) == 0 && found == (strcmp(expected, "unset") != 0);
}

static void an_info_keeps_its_keys_in_order(void) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info copy = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "zebra", "first");
  MPI_Info_set(info, "mole", "second");
  MPI_Info_set(info, "ant", "third");
  MPI_Info_set(info, "zebra", "again");
  MPI_Info_dup(info, &copy);
  MPI_Info_delete(info, "mole");
  CHECK(has_value(info, "mole", 9, "unset") && has_value(copy, "mole", 9, "second"));
  CHECK(has_value(info, "zebra", 5, "again") && has_value(info, "Zebra", 9, "unset"));

  char key[MPI_MAX_INFO_KEY + 1];
  int count = -1;
  MPI_Info_get_nkeys(info, &count);
  MPI_Info_get_nthkey(info, 1, key);
  CHECK(count == 2 && strcmp(key, "ant") == 0);
  MPI_Info_free(&info);
  MPI_Info_free(&copy);
  CHECK(info == MPI_INFO_NULL);
}

static void a_value_is_cut_to_the_room_for_it(void) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "key", "value");
  char value[] = "------";
  int length = 0;
  int found = 0;
  MPI_Info_get_string(info, "key", &length, value, &found);
  CHECK(found && length == 6 && value[0] == '-');
  length = 3;
  MPI_Info_get_string(info, "key", &length, value, &found);
  CHECK(length == 6 && memcmp(value, "va\0-", 4) == 0);
  MPI_Info_get_valuelen(info, "key", &length, &found);
  CHECK(length == 5);
  MPI_Info_get_valuelen(info, "other", &length, &found);
  CHECK(!found && length == 5);
  MPI_Info_free(&info);
}

static int is_named(MPI_Comm comm, const char* expected) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  MPI_Comm_get_name(comm, name, &length);
  return strcmp(name, expected) == 0 && length == (int)strlen(expected);
}

static void a_name_is_not_inherited(void) {
  CHECK(is_named(WORLD, "MPI_COMM_WORLD") && is_named(MPI_COMM_SELF, "MPI_COMM_SELF"));
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &copy);
  CHECK(is_named(copy, ""));
  char name[2 * MPI_MAX_OBJECT_NAME] = {0};
  memset(name, 'n', sizeof name - 1);
  MPI_Comm_set_name(copy, name);
  name[MPI_MAX_OBJECT_NAME - 1] = '\0';
  CHECK(is_named(copy, name));
  MPI_Comm_free(&copy);
}

static void an_unknown_hint_is_taken_and_not_given_back(void) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm copy = MPI_COMM_NULL;
  void* memory = NULL;
  int result = -1;
  MPI_Info_dup(MPI_INFO_ENV, &info);
  MPI_Info_set(info, "colour", "blue");
  MPI_Alloc_mem(8, info, &memory);
  MPI_Free_mem(memory);
  MPI_Comm_dup_with_info(WORLD, info, &copy);
  MPI_Comm_set_info(copy, info);
  MPI_Info_free(&info);
  MPI_Comm_get_info(copy, &info);
  MPI_Comm_compare(WORLD, copy, &result);
  CHECK(result == MPI_CONGRUENT && has_value(info, "colour", 9, "unset"));
  MPI_Info_free(&info);
  MPI_Comm_free(&copy);
}

static void a_fortran_handle_is_the_same_integer(void) {
  CHECK(MPI_Comm_c2f(WORLD) == 0x44000000 && MPI_Comm_f2c(0x44000001) == MPI_COMM_SELF);
  CHECK(MPI_Type_c2f(MPI_INT) == 0x4c000405 && MPI_Op_f2c(0x58000003) == MPI_SUM);
}

static void errors(void) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  char text[MPI_MAX_INFO_VAL + 2] = {0};
  int number = 0;
  return_errors();
  FAILS(MPI_Info_get_nkeys, (info, &number), MPI_ERR_ARG, "info is MPI_INFO_NULL");
  FAILS(MPI_Info_free, (&info), MPI_ERR_ARG, "info is MPI_INFO_NULL");
  FAILS(MPI_Comm_dup_with_info, (WORLD, MPI_INT, &comm), MPI_ERR_INFO, "not an info");
  MPI_Info_create(&info);
  FAILS(MPI_Info_set, (info, "", "value"), MPI_ERR_INFO_KEY, "key has 0 characters");
  FAILS(MPI_Info_set, (info, "key", NULL), MPI_ERR_ARG, "value is NULL");
  memset(text, 'x', sizeof text - 1);
  FAILS(MPI_Info_set, (info, "key", text), MPI_ERR_INFO_VALUE, "value has 1025 characters");
  FAILS(MPI_Info_get_valuelen, (info, text, &number, &number), MPI_ERR_INFO_KEY, "1 to 255");
  FAILS(MPI_Info_get, (info, "key", -1, text, &number), MPI_ERR_ARG, "valuelen is -1");
  FAILS(MPI_Info_delete, (info, "key"), MPI_ERR_INFO_NOKEY, "no key \"key\"");
  FAILS(MPI_Info_get_nthkey, (info, 0, text), MPI_ERR_ARG, "info has 0 keys");
  FAILS(MPI_Comm_set_name, (WORLD, NULL), MPI_ERR_ARG, "comm_name is NULL");
  MPI_Info_free(&info);
}

RUN_CASES(CASE(an_info_keeps_its_keys_in_order), CASE(a_value_is_cut_to_the_room_for_it),
          CASE(a_name_is_not_inherited), CASE(an_unknown_hint_is_taken_and_not_given_back),
          CASE(a_fortran_handle_is_the_same_integer), CASE(errors))
