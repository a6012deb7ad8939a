#include "runtime/datatypes/reduction.hpp"

#include <algorithm>
#include <climits>

#include "runtime/datatypes/builder.hpp"

namespace minimpi {

// The program's function overwrites its right operand.
void Reduction::combine_by_function(Bytes left, Bytes right, MutableBytes result) const {
  if (!type_.dense || result.data() == left.data()) return call_on_unpacked(left, right, result);
  if (result.data() != right.data()) std::ranges::copy(right, result.begin());
  call(reinterpret_cast<Address>(left.data()) - type_.shape.offset,
       reinterpret_cast<Address>(result.data()) - type_.shape.offset, result.size() / type_.size);
}

void Reduction::call(Address left, Address right, size_t count) const {
  for (size_t done = 0; done < count; done += INT_MAX) {
    const MPI_Aint offset = static_cast<MPI_Aint>(done) * type_.extent();
    int length = static_cast<int>(std::min<size_t>(count - done, INT_MAX));
    MPI_Datatype handle = type_.handle;
    (*function_)(reinterpret_cast<void*>(left + offset), reinterpret_cast<void*>(right + offset),
                 &length, &handle);
  }
}

// The program's function expects its own layout, with its own alignment.
void Reduction::call_on_unpacked(Bytes left, Bytes right, MutableBytes result) const {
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
  shape.pack(second, result);
}

}  // namespace minimpi
