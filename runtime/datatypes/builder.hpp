// Derives a datatype from others, by the standard's rules for bounds and padding.
#pragma once

#include <optional>

#include "runtime/datatypes/datatype.hpp"

namespace minimpi {

// These throw MPI_ERR_ARG if the result does not fit in an MPI_Aint.
MPI_Aint checked_sum(MPI_Aint a, MPI_Aint b);
MPI_Aint checked_product(MPI_Aint a, MPI_Aint b);

// What a run of `count` things covers, if the first covers `first`.
Bounds spanned(Bounds first, MPI_Aint count, MPI_Aint stride);

class TypeBuilder {
 public:
  // Appends blocks of `length` elements each. `offset` and `stride` are in bytes.
  void add(const Datatype& type, MPI_Aint offset, MPI_Aint length, MPI_Aint blocks = 1,
           MPI_Aint stride = 0);
  Datatype finish();

 private:
  std::vector<Signature> signatures_;
  Sequence shapes_;
  MPI_Aint size_ = 0;
  MPI_Aint alignment_ = 1;
  std::optional<Bounds> data_;
  std::optional<Bounds> natural_;
  std::optional<Bounds> resized_;  // these win
};

Datatype resize(const Datatype& type, MPI_Aint lower, MPI_Aint extent);

}  // namespace minimpi
