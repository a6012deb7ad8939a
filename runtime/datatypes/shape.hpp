// Where a datatype's bytes lie in memory, in the order in which a message carries them.
// Repetition stays folded, so a shape is never larger than the arguments that described it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace minimpi {

// An integer, because a datatype may hold whole addresses, relative to the null MPI_BOTTOM.
using Address = intptr_t;

// `count` pieces of `length` bytes, `stride` apart. A piece is solid, or else made of `parts`.
struct Shape {
  ptrdiff_t offset = 0;
  size_t length = 0;
  size_t count = 1;
  ptrdiff_t stride = 0;
  std::shared_ptr<const std::vector<Shape>> parts;

  static Shape sequence(std::vector<Shape> shapes);
  [[nodiscard]] Shape repeated(size_t times, ptrdiff_t step) const;

  [[nodiscard]] size_t size() const { return count * length; }
  [[nodiscard]] bool is_solid() const { return count == 1 && !parts; }

  // Both stop at the end of the shape or of `packed`, whichever comes first.
  void pack(Address base, std::span<std::byte> packed) const;
  void unpack(std::span<const std::byte> packed, Address base) const;
};

}  // namespace minimpi
