/* Nested datatypes, each built twice: by MPI, and as a list of offsets. */
#include "traffic.h"

enum { kMostBlocks = 3, kLongestBlock = 2, kMostTypes = 1024 };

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
  MPI_Type_vector(count, length, stride, part.handle, &type.handle);
  release(&part);
  return type;
}

static Type indexed(Type part) {
  Type type = {.unit = part.unit};
  const int count = 1 + below(kMostBlocks);
  int lengths[kMostBlocks];
  int places[kMostBlocks];
  shuffle(places, count);
  for (int i = 0; i < count; ++i) {
    lengths[i] = i == 0 ? 1 + below(kLongestBlock) : below(kLongestBlock + 1);
    places[i] = places[i] * kLongestBlock - 1;
    append(&type, &part, places[i] * extent_of(&part), lengths[i]);
  }
  MPI_Type_indexed(count, lengths, places, part.handle, &type.handle);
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
  switch (below(5)) {
    case 0: return contiguous(nested(unit, depth - 1));
    case 1: return vector(nested(unit, depth - 1));
    case 2: return indexed(nested(unit, depth - 1));
    case 3: return structure(unit, depth - 1);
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
  return type;
}

void free_types(void) {
  while (committed_count > 0) MPI_Type_free(&committed[--committed_count]);
}
