// Datatypes that are part of an array of several dimensions.
#include "runtime/api/new_type.hpp"
#include "runtime/grid.hpp"

using namespace minimpi;

namespace {

// The indices that are taken along one dimension: `blocks` runs of `length`, which begin at `start`
// and are `stride` apart; and after those a shorter run of `rest`.
struct Selection {
  MPI_Aint size;
  MPI_Aint start;
  MPI_Aint length;
  MPI_Aint blocks = 1;
  MPI_Aint stride = 0;
  MPI_Aint rest = 0;
};

// It has the extent of the whole array.
Datatype array_part(std::vector<Selection> dimensions, int order, MPI_Datatype oldtype) {
  if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) {
    reject(MPI_ERR_ARG, "order is {}, which is not MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
  }
  if (order == MPI_ORDER_C) std::ranges::reverse(dimensions);
  Datatype type = datatype_of(oldtype, "oldtype");
  for (const auto& [size, start, length, blocks, stride, rest] : dimensions) {
    const auto bytes = [&](MPI_Aint elements) { return checked_product(elements, type.extent()); };
    TypeBuilder builder;
    builder.add(type, bytes(start), length, blocks, bytes(stride));
    builder.add(type, bytes(start + blocks * stride), rest);
    type = resize(builder.finish(), 0, bytes(size));
  }
  return type;
}

int checked_positive(int value, const char* argument, int error_class = MPI_ERR_ARG) {
  if (value <= 0) reject(error_class, "{} is {}, which is not positive", argument, value);
  return value;
}

// Every distribution deals out blocks in turn. They differ only in how long a block is.
MPI_Aint dealt_length(int distribution, int darg, MPI_Aint size, int ranks) {
  const bool by_default = darg == MPI_DISTRIBUTE_DFLT_DARG;
  switch (distribution) {
    case MPI_DISTRIBUTE_NONE:
      if (ranks == 1) return size;
      reject(MPI_ERR_ARG, "psizes has {} for a dimension that is not distributed", ranks);
    case MPI_DISTRIBUTE_BLOCK:
      if (by_default) return (size + ranks - 1) / ranks;
      if (MPI_Aint{darg} * ranks >= size) return darg;
      reject(MPI_ERR_ARG, "dargs has {}, and {} blocks of that do not cover {}", darg, ranks, size);
    case MPI_DISTRIBUTE_CYCLIC: return by_default ? 1 : checked_positive(darg, "one of dargs");
    default: reject(MPI_ERR_ARG, "distribs has {}, which is not a distribution", distribution);
  }
}

Selection dealt_to(int coordinate, int ranks, MPI_Aint length, MPI_Aint size) {
  const MPI_Aint start = coordinate * length;
  const MPI_Aint stride = ranks * length;
  const MPI_Aint blocks =
      length == 0 || size < start + length ? 0 : (size - start - length) / stride + 1;
  const MPI_Aint rest = std::max<MPI_Aint>(size - start - blocks * stride, 0);
  return {size, start, length, blocks, stride, rest};
}

}  // namespace

MINIMPI_DEFINE(Type_create_subarray)
(int ndims, const int* sizes, const int* subsizes, const int* starts, int order,
 MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return Call("Type_create_subarray"_name)([&] {
    std::vector<Selection> dimensions(checked_positive(ndims, "ndims", MPI_ERR_DIMS));
    for (int i = 0; i < ndims; ++i) {
      const int size = not_null(sizes, "sizes")[i];
      const int length = not_null(subsizes, "subsizes")[i];
      const int start = not_null(starts, "starts")[i];
      if (length < 0 || start < 0 || MPI_Aint{start} + length > size) {
        reject(MPI_ERR_ARG, "in dimension {}, a subsize of {} from {} is not within the size {}", i,
               length, start, size);
      }
      dimensions[i] = {size, start, length};
    }
    return_type(array_part(std::move(dimensions), order, oldtype), newtype);
  });
}

MINIMPI_DEFINE(Type_create_darray)
(int size, int rank, int ndims, const int* gsizes, const int* distribs, const int* dargs,
 const int* psizes, int order, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  return Call("Type_create_darray"_name)([&] {
    if (rank < 0 || rank >= checked_positive(size, "size")) {
      reject(MPI_ERR_RANK, "rank is {}, but size is {}", rank, size);
    }
    Grid grid;
    MPI_Aint ranks = 1;
    for (const int each : checked_array(psizes, checked_positive(ndims, "ndims"), "psizes")) {
      grid.axes.push_back({checked_positive(each, "one of psizes"), false});
      ranks = checked_product(ranks, each);
    }
    if (ranks != size) reject(MPI_ERR_ARG, "psizes make {} ranks, but size is {}", ranks, size);

    const std::vector<int> coordinates = grid.coordinates_of(rank);
    std::vector<Selection> dimensions(ndims);
    for (int i = 0; i < ndims; ++i) {
      const MPI_Aint whole =
          checked_count(not_null(gsizes, "gsizes")[i], "one of gsizes", MPI_ERR_ARG);
      const MPI_Aint length = dealt_length(not_null(distribs, "distribs")[i],
                                           not_null(dargs, "dargs")[i], whole, psizes[i]);
      dimensions[i] = dealt_to(coordinates[i], psizes[i], length, whole);
    }
    return_type(array_part(std::move(dimensions), order, oldtype), newtype);
  });
}
