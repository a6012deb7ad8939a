// An operation, predefined or the program's, applied to packed elements of one datatype.
#pragma once

#include "runtime/datatypes/operators.hpp"
#include "transport/link.hpp"

namespace minimpi {

class Reduction {
 public:
  Reduction(MPI_Op predefined, const Datatype& type)
      : type_(type), predefined_(combiner_of(predefined, type)) {}
  Reduction(MPI_User_function* function, const Datatype& type) : type_(type), function_(function) {}

  // right[i] = left[i] op right[i]
  void combine(Bytes left, MutableBytes right) const;
  [[nodiscard]] size_t element_size() const { return type_.size; }

 private:
  void call(Address left, Address right, size_t count) const;
  void call_on_unpacked(Bytes left, MutableBytes right) const;

  const Datatype& type_;
  Combine predefined_ = nullptr;
  MPI_User_function* function_ = nullptr;
};

}  // namespace minimpi
