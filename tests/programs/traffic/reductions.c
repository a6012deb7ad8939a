/* The model of a reduction: fold the ranks' values from left to right. */
#include <string.h>

#include "traffic.h"

typedef uint64_t Fold(uint64_t left, uint64_t right);

static uint64_t sum(uint64_t left, uint64_t right) { return left + right; }
static uint64_t exclusive_or(uint64_t left, uint64_t right) { return left ^ right; }

/* A value is the function x -> high * x + low. Composing them is associative, but does not commute.
 */
static uint64_t compose(uint64_t left, uint64_t right) {
  const uint32_t factor = (uint32_t)(left >> 32) | 1;
  const uint32_t high = factor * ((uint32_t)(right >> 32) | 1);
  return (uint64_t)high << 32 | (uint32_t)(factor * (uint32_t)right + (uint32_t)left);
}

static Type type;
static Fold* fold;

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is MPI's */
static void apply(void* in, void* inout, int* count, MPI_Datatype* handle) {
  EXPECT(*handle == type.handle);
  for (long i = 0; i < *count; ++i) {
    for (int j = 0; j < type.units; ++j) {
      const long offset = i * (type.upper - type.lower) + type.offsets[j];
      uint64_t* right = (uint64_t*)((char*)inout + offset);
      *right = fold(*(const uint64_t*)((const char*)in + offset), *right);
    }
  }
}

static MPI_Op draw_operation(void) {
  const int choice = below(4);
  fold = choice == 0 ? exclusive_or : choice == 3 ? compose : sum;
  type = choice < 2 ? plain_type(8) : draw_type(8);
#ifndef MINIMPI /* MPICH 5's MPI_Reduce_scatter_block overruns a buffer of its own with these. */
  if (type.lower < 0) type = plain_type(8);
#endif
  MPI_Op op = choice == 0 ? MPI_BXOR : MPI_SUM;
  if (choice >= 2) MPI_Op_create(apply, fold != compose, &op);
  return op;
}

/* `count` elements of the result of the first `ranks` ranks, from element `first` on. */
static void foresee_result(Buffer* buffer, uint64_t key, int ranks, long first, long count) {
  for (long i = 0; i < count * type.units && ranks > 0; ++i) {
    const long index = first * type.units + i;
    uint64_t value = value_of(key, index);
    for (int rank = 1; rank < ranks; ++rank) value = fold(value, value_of(key + rank, index));
    foresee_value(buffer, i, value);
  }
}

/* The standard leaves open what these elements hold. */
static void accept(Buffer* buffer, long from_element) {
  const long start = type.lower + from_element * (type.upper - type.lower);
  memcpy(buffer->model + start, buffer->data + start, buffer->last - start);
}

enum Kind { kReduce, kAllreduce, kScan, kExscan, kScatter, kScatterBlock, kKinds };

void reduction(const Party* party) {
  MPI_Op op = draw_operation();
  const enum Kind kind = below(kKinds);
  const int root = below(party->size);
  const int in_place = one_in(3) && (kind != kReduce || party->rank == root);
  const uint64_t key = draw();
  int count = (int)(draw_bytes() / 8 / type.units);

  int first = 0;
  int mine = count;
  int* counts = ARRAY(int, party->size);
  if (kind >= kScatter) {
    const int each = count / party->size;
    count = 0;
    for (int rank = 0; rank < party->size; count += counts[rank++]) {
      counts[rank] = kind == kScatterBlock ? each : one_in(4) ? 0 : below(2 * each + 2);
      if (rank == party->rank) first = count;
    }
    mine = counts[party->rank];
  }
  if (kind == kReduce && party->rank != root) mine = 0;

  Buffer* input = new_buffer(type, count);
  Buffer* output = in_place ? input : new_buffer(type, mine);
  fill(input, 0, (long)count * type.units, key + party->rank);
  const int ranks = kind == kScan ? party->rank + 1 : kind == kExscan ? party->rank : party->size;
  foresee_result(output, key, ranks, first, mine);

  const void* data = in_place ? MPI_IN_PLACE : input->data;
  void* room = output->data;
  switch (kind) {
    case kReduce: MPI_Reduce(data, room, count, type.handle, op, root, party->comm); break;
    case kAllreduce: MPI_Allreduce(data, room, count, type.handle, op, party->comm); break;
    case kScan: MPI_Scan(data, room, count, type.handle, op, party->comm); break;
    case kExscan: MPI_Exscan(data, room, count, type.handle, op, party->comm); break;
    case kScatter: MPI_Reduce_scatter(data, room, counts, type.handle, op, party->comm); break;
    default: MPI_Reduce_scatter_block(data, room, mine, type.handle, op, party->comm);
  }
  if (ranks == 0) accept(output, 0);
  if (in_place && kind >= kScatter) accept(output, mine);
  if (op != MPI_SUM && op != MPI_BXOR) MPI_Op_free(&op);
}
