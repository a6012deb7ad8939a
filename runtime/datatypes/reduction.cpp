#include "runtime/datatypes/reduction.hpp"

#include <climits>

#include "runtime/datatypes/builder.hpp"

namespace minimpi {

void Reduction::combine(Bytes left, MutableBytes right) const {
  if (right.empty()) return;
  const size_t count = right.size() / type_.size;
  if (predefined_ != nullptr) return predefined_(left.data(), right.data(), count);
  if (!type_.dense) return call_on_unpacked(left, right);
  call(reinterpret_cast<Address>(left.data()) - type_.shape.offset,
       reinterpret_cast<Address>(right.data()) - type_.shape.offset, count);
}

void Reduction::call(Address left, Address right, size_t count) const {
  for (size_t done = 0; done < count; done += INT_MAX) {
    const MPI_Aint offset = static_cast<MPI_Aint>(done) * type_.extent();
    int length = static_cast<int>(std::min<size_t>(count - done, INT_MAX));
    MPI_Datatype handle = type_.handle;
    function_(reinterpret_cast<void*>(left + offset), reinterpret_cast<void*>(right + offset),
              &length, &handle);
  }
}

// The program's function expects its own layout, with its own alignment.
void Reduction::call_on_unpacked(Bytes left, MutableBytes right) const {
  constexpr MPI_Aint kAlignment = alignof(std::max_align_t);
  const size_t count = right.size() / type_.size;
  // Padding counts too, for a function that assigns whole structs.
  const Bounds one{std::min(type_.data_bounds.lower, type_.bounds.lower),
                   std::max(type_.data_bounds.upper, type_.bounds.upper)};
  const Bounds all = spanned(one, count, type_.extent());
  const MPI_Aint start = all.lower & -kAlignment;
  const MPI_Aint span = (all.upper - start + kAlignment - 1) & -kAlignment;
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(2 * span);
  const Address first = reinterpret_cast<Address>(memory.get()) - start;
  const Address second = first + span;

  const Shape shape = type_.shape.repeated(count, type_.extent());
  shape.unpack(left, first);
  shape.unpack(right, second);
  call(first, second, count);
  shape.pack(second, right);
}

}  // namespace minimpi
