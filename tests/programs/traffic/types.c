/* Nested datatypes, each built twice: by MPI, and as a list of offsets. */
#include "traffic.h"

enum { kMostBlocks = 3, kLongestBlock = 2, kLongestSide = 5, kMostTypes = 1024 };

static MPI_Datatype committed[kMostTypes];
static int committed_count;

Type plain_type(int unit) {
  const MPI_Datatype handle = unit == 1 ? MPI_BYTE : unit == 4 ? MPI_UINT32_T : MPI_UINT64_T;
  return (Type){handle, unit, 1, ARRAY(long, 1), 0, unit};
}

static long extent_of(const Type* type) { return type->upper - type->lower; }

/* Parts are freed at once, which must not harm what is made of them. */
static void release(Type* part) {
  if (part->handle != plain_type(part->unit).handle) MPI_Type_free(&part->handle);
}

static void append(Type* whole, const Type* part, long offset, int length) {
  long* offsets = ARRAY(long, whole->units + length * part->units);
  for (int i = 0; i < whole->units; ++i) offsets[i] = whole->offsets[i];
  whole->offsets = offsets;
  for (int i = 0; i < length; ++i, offset += extent_of(part)) {
    const long lower = offset + part->lower;
    const long upper = offset + part->upper;
    if (whole->units == 0 || lower < whole->lower) whole->lower = lower;
    if (whole->units == 0 || upper > whole->upper) whole->upper = upper;
    for (int j = 0; j < part->units; ++j) offsets[whole->units++] = offset + part->offsets[j];
  }
}

static Type resized(Type part, long before, long after) {
  Type type = part;
  type.lower -= before;
  type.upper += after;
  MPI_Type_create_resized(part.handle, type.lower, extent_of(&type), &type.handle);
  release(&part);
  return type;
}

static Type contiguous(Type part) {
  Type type = {.unit = part.unit};
  const int count = 1 + below(kMostBlocks);
  append(&type, &part, 0, count);
  MPI_Type_contiguous(count, part.handle, &type.handle);
  release(&part);
  return type;
}

static Type vector(Type part) {
  Type type = {.unit = part.unit};
  const int count = 1 + below(kMostBlocks);
  const int length = 1 + below(kLongestBlock);
  int stride = length + below(2);
  if (one_in(4)) stride = -stride;
  for (int i = 0; i < count; ++i) append(&type, &part, i * stride * extent_of(&part), length);
  if (common_calls_only || one_in(2)) {
    MPI_Type_vector(count, length, stride, part.handle, &type.handle);
  } else {
    MPI_Type_create_hvector(count, length, stride * extent_of(&part), part.handle, &type.handle);
  }
  release(&part);
  return type;
}

static Type indexed(Type part) {
  Type type = {.unit = part.unit};
  const int count = 1 + below(kMostBlocks);
  int lengths[kMostBlocks] = {0};
  int places[kMostBlocks];
  MPI_Aint offsets[kMostBlocks];
  shuffle(places, count);
  const int way = common_calls_only ? 0 : below(4);
  for (int i = 0; i < count; ++i) {
    lengths[i] = i == 0 ? 1 + below(kLongestBlock) : way < 2 ? below(kLongestBlock + 1) : *lengths;
    places[i] = places[i] * kLongestBlock - 1;
    offsets[i] = places[i] * extent_of(&part);
    append(&type, &part, offsets[i], lengths[i]);
  }
  if (way == 0) MPI_Type_indexed(count, lengths, places, part.handle, &type.handle);
  if (way == 1) MPI_Type_create_hindexed(count, lengths, offsets, part.handle, &type.handle);
  if (way == 2) MPI_Type_create_indexed_block(count, *lengths, places, part.handle, &type.handle);
  if (way == 3) MPI_Type_create_hindexed_block(count, *lengths, offsets, part.handle, &type.handle);
  release(&part);
  return type;
}

static Type duplicate(Type part) {
  Type type = part;
  MPI_Type_dup(part.handle, &type.handle);
  release(&part);
  return type;
}

/* Those elements of a matrix whose row and column are both taken. */
static Type matrix_part(const Type* part, const int sizes[2], int taken[2][kLongestSide],
                        int order) {
  Type type = {.unit = part->unit};
  for (int i = 0; i < sizes[0] * sizes[1]; ++i) {
    const int row = order == MPI_ORDER_C ? i / sizes[1] : i % sizes[0];
    const int column = order == MPI_ORDER_C ? i % sizes[1] : i / sizes[0];
    if (taken[0][row] && taken[1][column]) append(&type, part, i * extent_of(part), 1);
  }
  type.lower = 0;
  type.upper = sizes[0] * sizes[1] * extent_of(part);
  return type;
}

static Type subarray(Type part) {
  const int order = one_in(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  int sizes[2];
  int lengths[2];
  int starts[2];
  int taken[2][kLongestSide] = {{0}};
  for (int axis = 0; axis < 2; ++axis) {
    sizes[axis] = 1 + below(kLongestSide);
    starts[axis] = below(sizes[axis]);
    lengths[axis] = 1 + below(sizes[axis] - starts[axis]);
    for (int i = 0; i < lengths[axis]; ++i) taken[axis][starts[axis] + i] = 1;
  }
  Type type = matrix_part(&part, sizes, taken, order);
  MPI_Type_create_subarray(2, sizes, lengths, starts, order, part.handle, &type.handle);
  release(&part);
  return type;
}

/* The share of whichever rank owns some element, so that it is never empty. */
static Type distributed(Type part) {
  const int order = one_in(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  int sizes[2];
  int ways[2];
  int arguments[2];
  int grid[2];
  int owner[2];
  int taken[2][kLongestSide];
  for (int axis = 0; axis < 2; ++axis) {
    sizes[axis] = 1 + below(kLongestSide);
    ways[axis] = one_in(2)   ? MPI_DISTRIBUTE_CYCLIC
                 : one_in(3) ? MPI_DISTRIBUTE_NONE
                             : MPI_DISTRIBUTE_BLOCK;
    grid[axis] = ways[axis] == MPI_DISTRIBUTE_NONE ? 1 : 1 + below(3);
    const int least = ways[axis] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[axis] - 1) / grid[axis] + 1;
    const int length = least + below(2);
    arguments[axis] = length == least && one_in(2) ? MPI_DISTRIBUTE_DFLT_DARG : length;
    owner[axis] = below(sizes[axis]) / length % grid[axis];
    for (int i = 0; i < sizes[axis]; ++i) taken[axis][i] = i / length % grid[axis] == owner[axis];
  }
  Type type = matrix_part(&part, sizes, taken, order);
  MPI_Type_create_darray(grid[0] * grid[1], owner[0] * grid[1] + owner[1], 2, sizes, ways,
                         arguments, grid, order, part.handle, &type.handle);
  release(&part);
  return type;
}

static Type nested(int unit, int depth);

static Type structure(int unit, int depth) {
  Type type = {.unit = unit};
  Type parts[2] = {nested(unit, depth), nested(unit, 0)};
  const MPI_Datatype handles[2] = {parts[0].handle, parts[1].handle};
  const int lengths[2] = {1 + below(kLongestBlock), 1};
  const long gap = below(2) * unit;
  const MPI_Aint offsets[2] = {0, one_in(2) ? parts[0].lower - gap - unit
                                            : parts[0].lower + lengths[0] * extent_of(parts) + gap};
  for (int i = 0; i < 2; ++i) append(&type, &parts[i], offsets[i], lengths[i]);
  MPI_Type_create_struct(2, lengths, offsets, handles, &type.handle);
  release(&parts[0]);
  /* Implementations differ on the bounds of a struct of which only some parts were resized. */
  return depth > 0 ? resized(type, 0, 0) : type;
}

static Type nested(int unit, int depth) {
  if (depth == 0) return plain_type(unit);
  switch (below(common_calls_only ? 5 : 8)) {
    case 0: return contiguous(nested(unit, depth - 1));
    case 1: return vector(nested(unit, depth - 1));
    case 2: return indexed(nested(unit, depth - 1));
    case 3: return structure(unit, depth - 1);
    case 5: return duplicate(nested(unit, depth - 1));
    /* Of plain elements, since an array's bounds leave out any data that lies before its own. */
    case 6: return subarray(plain_type(unit));
    case 7: return distributed(plain_type(unit));
    default: {
      const long before = below(2) * unit;
      const long after = below(2) * unit;
      return resized(nested(unit, depth - 1), before, after);
    }
  }
}

Type draw_type(int unit) {
#ifdef OPEN_MPI
  /* It lays out a few nested types otherwise than MPICH and this model do. */
  return plain_type(unit);
#endif
  if (one_in(2)) return plain_type(unit);
  Type type = nested(unit, 1 + below(3));
  MPI_Type_commit(&type.handle);
  EXPECT(committed_count < kMostTypes);
  committed[committed_count++] = type.handle;

  int size = 0;
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Type_size(type.handle, &size);
  MPI_Type_get_extent(type.handle, &lower, &extent);
  EXPECT(size == type.units * unit && lower == type.lower && extent == extent_of(&type));

  long first = type.offsets[0];
  long last = first;
  for (int i = 0; i < type.units; ++i) {
    if (type.offsets[i] < first) first = type.offsets[i];
    if (type.offsets[i] > last) last = type.offsets[i];
  }
  MPI_Count wide[3];
  MPI_Type_size_x(type.handle, &wide[0]);
  MPI_Type_get_extent_x(type.handle, &wide[1], &wide[2]);
  EXPECT(wide[0] == size && wide[1] == lower && wide[2] == extent);
  MPI_Type_get_true_extent(type.handle, &lower, &extent);
  MPI_Type_get_true_extent_x(type.handle, &wide[1], &wide[2]);
  EXPECT(wide[1] == lower && wide[2] == extent);
  EXPECT(lower <= first && MPI_Aint_add(lower, extent) >= last + unit);
#ifdef MINIMPI /* MPICH's true extent is sometimes wider than the data. */
  EXPECT(lower == first && extent == MPI_Aint_diff(last + unit, first));
#endif
  return type;
}

void free_types(void) {
  while (committed_count > 0) MPI_Type_free(&committed[--committed_count]);
}
