/* Random valid MPI traffic, checked against a model that knows nothing of any implementation.
 * Every rank draws the same numbers, and so knows what all the others will do. */
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
void expect(int holds, const char* text, const char* file, int line);

/* Planted programs are for the recorder, on every MPI, and keep to the commonest calls. */
extern int common_calls_only;

void reseed(uint64_t seed);
uint64_t draw(void);
int below(int limit);
int one_in(int chances);
/* Fills `values` with 0 to count - 1, in some order. */
void shuffle(int* values, int count);
/* Mostly at or beside a size where some protocol or algorithm gives way to another. */
long draw_bytes(void);

/* Zeroed, and freed when the step ends. */
void* allocate(size_t count, size_t size);
#define ARRAY(type, count) ((type*)allocate(count, sizeof(type)))

/* A datatype, as the list of where its units are. A unit is 1, 4 or 8 bytes. */
typedef struct {
  MPI_Datatype handle;
  int unit;
  int units;
  long* offsets;
  long lower;
  long upper;
} Type;

int draw_unit(void);
Type plain_type(int unit);
/* Committed, and freed when the step ends. No two of its units overlap. */
Type draw_type(int unit);
void free_types(void);

/* Memory that MPI is given, and a copy in which the model does what MPI should. */
typedef struct Buffer {
  Type type;
  int count;
  char* data;
  char* model;
  long first; /* relative to both */
  long last;
  struct Buffer* next;
} Buffer;

Buffer* new_buffer(Type type, long count);
/* A key stands for an endless sequence of values. */
uint64_t value_of(uint64_t key, long index);
/* These count in units. */
void fill(Buffer* buffer, long start, long units, uint64_t key);
void foresee(Buffer* buffer, long start, long units, uint64_t key);
void foresee_value(Buffer* buffer, long index, uint64_t value);
/* Checks that every buffer, gaps and all, is as its model. */
void end_step(void);

typedef struct {
  MPI_Comm comm;
  MPI_Comm twin; /* the same ranks */
  int rank;
  int size;
} Party;

/* Its `comm` is MPI_COMM_NULL if this rank is left out. */
Party draw_party(void);
void disband(Party* party);

void storm(const Party* party);
void shift(const Party* party);
void broadcast(const Party* party);
void gather_or_scatter(const Party* party);
void all_to_all(const Party* party);
void reduction(const Party* party);
void persist(const Party* party);
void on_a_grid(const Party* party);

void plant(long seed);
