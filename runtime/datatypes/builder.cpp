#include "runtime/datatypes/builder.hpp"

#include <algorithm>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

[[noreturn]] void reject_overflow() {
  reject(MPI_ERR_ARG, "the data would span more bytes than an MPI_Aint can count");
}

void widen(std::optional<Bounds>& bounds, Bounds more) {
  bounds = bounds ? Bounds{std::min(bounds->lower, more.lower), std::max(bounds->upper, more.upper)}
                  : more;
}

bool is_dense(const Datatype& type) {
  return type.shape.is_solid() && type.extent() == static_cast<MPI_Aint>(type.size);
}

}  // namespace

MPI_Aint checked_sum(MPI_Aint a, MPI_Aint b) {
  if (__builtin_add_overflow(a, b, &a)) reject_overflow();
  return a;
}

MPI_Aint checked_product(MPI_Aint a, MPI_Aint b) {
  if (__builtin_mul_overflow(a, b, &a)) reject_overflow();
  return a;
}

Bounds spanned(Bounds first, MPI_Aint count, MPI_Aint stride) {
  const MPI_Aint reach = checked_product(count - 1, stride);
  return {checked_sum(first.lower, std::min<MPI_Aint>(reach, 0)),
          checked_sum(first.upper, std::max<MPI_Aint>(reach, 0))};
}

void TypeBuilder::add(const Datatype& type, MPI_Aint offset, MPI_Aint length, MPI_Aint blocks,
                      MPI_Aint stride) {
  if (length == 0 || blocks == 0) return;
  const auto placed = [&](Bounds one) {
    const Bounds first{checked_sum(one.lower, offset), checked_sum(one.upper, offset)};
    return spanned(spanned(first, length, type.extent()), blocks, stride);
  };
  if (type.resized) widen(resized_, placed(type.bounds));
  if (type.size == 0) return;

  widen(natural_, placed(type.bounds));
  widen(data_, placed(type.data_bounds));
  size_ = checked_sum(size_, checked_product(length * blocks, type.size));
  alignment_ = std::max(alignment_, type.alignment);
  Signature::append(signatures_, type.signature, length * blocks);
  Shape shape = type.shape.repeated(length, type.extent()).repeated(blocks, stride);
  shape.offset += offset;
  shapes_.append(std::move(shape));
}

Datatype TypeBuilder::finish() {
  Datatype type{.resized = resized_.has_value(),
                .size = static_cast<size_t>(size_),
                .shape = std::move(shapes_).finish(),
                .bounds = resized_.value_or(natural_.value_or(Bounds{})),
                .data_bounds = data_.value_or(Bounds{}),
                .alignment = alignment_,
                .signature = Signature::sequence(std::move(signatures_))};
  const MPI_Aint extent = checked_sum(type.bounds.upper, checked_product(type.bounds.lower, -1));
  if (!type.resized && extent % alignment_ != 0) {
    type.bounds.upper = checked_sum(type.bounds.upper, alignment_ - extent % alignment_);
  }
  type.dense = is_dense(type);
  return type;
}

Datatype resize(const Datatype& type, MPI_Aint lower, MPI_Aint extent) {
  Datatype result{.resized = true,
                  .size = type.size,
                  .shape = type.shape,
                  .bounds = {lower, checked_sum(lower, extent)},
                  .data_bounds = type.data_bounds,
                  .alignment = type.alignment,
                  .signature = type.signature};
  result.dense = is_dense(result);
  return result;
}

}  // namespace minimpi
