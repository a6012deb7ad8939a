#include <stdlib.h>
#include <string.h>

#include "traffic.h"

typedef struct Allocation {
  struct Allocation* next;
  max_align_t memory[];
} Allocation;

static Allocation* allocations;
static Buffer* buffers;

void* allocate(size_t count, size_t size) {
  Allocation* allocation = calloc(1, sizeof *allocation + count * size);
  if (allocation == NULL) abort();
  allocation->next = allocations;
  allocations = allocation;
  return allocation->memory;
}

Buffer* new_buffer(Type type, long count) {
  enum { kMargin = 64 };
  const long first = type.lower - kMargin;
  const long last = type.lower + count * (type.upper - type.lower) + kMargin;
  Buffer* buffer = ARRAY(Buffer, 1);
  *buffer = (Buffer){
      type, (int)count, ARRAY(char, last - first) - first, ARRAY(char, last - first) - first, first,
      last, buffers};
  /* Different on each rank and in each buffer, so that a gap that is sent shows. */
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int background = rank * 16 + (buffers == NULL ? 1 : buffers->model[buffers->first] + 1);
  memset(buffer->data + first, background, last - first);
  memset(buffer->model + first, background, last - first);
  return buffers = buffer;
}

uint64_t value_of(uint64_t key, long index) {
  const uint64_t bits = (key * 0xbf58476d1ce4e5b9 + index) * 0x9e3779b97f4a7c15;
  return bits ^ bits >> 37;
}

static void store(char* memory, int unit, uint64_t value) {
  if (unit == 1) *memory = (char)value;
  if (unit == 4) *(uint32_t*)memory = (uint32_t)value;
  if (unit == 8) *(uint64_t*)memory = value;
}

static void store_all(const Type* type, char* memory, long start, long units, uint64_t key) {
  const long extent = type->upper - type->lower;
  memory += start / type->units * extent;
  for (long i = 0, within = start % type->units; i < units; ++i) {
    store(memory + type->offsets[within], type->unit, value_of(key, i));
    if (++within < type->units) continue;
    within = 0;
    memory += extent;
  }
}

void fill(Buffer* buffer, long start, long units, uint64_t key) {
  store_all(&buffer->type, buffer->data, start, units, key);
  foresee(buffer, start, units, key);
}

void foresee(Buffer* buffer, long start, long units, uint64_t key) {
  store_all(&buffer->type, buffer->model, start, units, key);
}

void foresee_value(Buffer* buffer, long index, uint64_t value) {
  const Type* type = &buffer->type;
  const long element = index / type->units * (type->upper - type->lower);
  store(buffer->model + element + type->offsets[index % type->units], type->unit, value);
}

void end_step(void) {
  for (; buffers != NULL; buffers = buffers->next) {
    const long first = buffers->first;
    EXPECT(memcmp(buffers->data + first, buffers->model + first, buffers->last - first) == 0);
  }
  free_types();
  while (allocations != NULL) {
    Allocation* next = allocations->next;
    free(allocations);
    allocations = next;
  }
}
