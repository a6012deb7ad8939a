/* For programs that are a list of named cases. They pass on MPICH too, which keeps them honest. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define WORLD MPI_COMM_WORLD
#define NEXT ((rank + 1) % ranks)
#define PREVIOUS ((rank + ranks - 1) % ranks)

static int rank;
static int ranks;

static inline void check(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: not so: %s\n", rank, line, text);
  exit(1);
}

static inline unsigned char pattern(size_t index, int seed) {
  return (unsigned char)(index % 251 + index / 65521 + (size_t)seed);
}

static inline unsigned char* filled(size_t size, int seed) {
  unsigned char* bytes = malloc(size + 1);
  CHECK(bytes != NULL);
  for (size_t i = 0; i <= size; ++i) bytes[i] = pattern(i, seed);
  return bytes;
}

static inline int holds(const unsigned char* bytes, size_t from, size_t to, int seed) {
  for (size_t i = from; i < to; ++i) {
    if (bytes[i] != pattern(i, seed)) return 0;
  }
  return 1;
}

static inline int count_of(const MPI_Status* status, MPI_Datatype datatype) {
  int count = -1;
  MPI_Get_count(status, datatype, &count);
  return count;
}

static inline int class_of(int error) {
  int error_class = -1;
  MPI_Error_class(error, &error_class);
  return error_class;
}

/* Whether an error is of that class, and its text names the call, this rank and the cause. */
static inline int refused(int error, int error_class, const char* call, const char* cause) {
  char text[MPI_MAX_ERROR_STRING];
  char who[32];
  int length = 0;
  MPI_Error_string(error, text, &length);
  snprintf(who, sizeof who, "rank %d", rank);
  if (class_of(error) == error_class && length == (int)strlen(text) && strstr(text, call) &&
      strstr(text, who) && strstr(text, cause)) {
    return 1;
  }
  fprintf(stderr, "the error was: %s\n", text);
  return 0;
}

/* An error of the class that MPICH gives too. Only ours must also name the cause in these words. */
#ifdef MINIMPI
#define FAILS(call, arguments, error_class, cause) \
  CHECK(refused(call arguments, error_class, #call, cause))
#else
#define FAILS(call, arguments, error_class, cause) CHECK(class_of(call arguments) == error_class)
#endif

/* An error that concerns no communicator goes to one or the other, by the version of MPI. */
static inline void return_errors(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

struct Case {
  const char* name;
  void (*run)(void);
};
#define CASE(name) \
  { #name, name }

/* Runs the case that is named, or else all, and says how many passed. */
static inline int run_cases(int argc, char** argv, const struct Case* cases, size_t count) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  int passed = 0;
  for (size_t i = 0; i < count; ++i) {
    if (argc > 1 && strcmp(argv[1], cases[i].name) != 0) continue;
    cases[i].run();
    MPI_Barrier(WORLD);
    ++passed;
  }
  CHECK(passed > 0);
  if (rank == 0) printf("%d passed\n", passed);
  MPI_Finalize();
  return 0;
}
#define RUN_CASES(...)                                                 \
  int main(int argc, char** argv) {                                    \
    const struct Case cases[] = {__VA_ARGS__};                         \
    return run_cases(argc, argv, cases, sizeof cases / sizeof *cases); \
  }
