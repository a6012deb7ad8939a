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

class Sequence;

// `count` pieces of `length` bytes, `stride` apart. A piece is solid, or else made of `parts`.
struct Shape {
  ptrdiff_t offset = 0;
  size_t length = 0;
  size_t count = 1;
  ptrdiff_t stride = 0;
  std::shared_ptr<const Sequence> parts;

  [[nodiscard]] Shape repeated(size_t times, ptrdiff_t step) const;

  [[nodiscard]] size_t size() const { return count * length; }
  [[nodiscard]] bool is_solid() const { return count == 1 && !parts; }

  // `packed` holds the shape's bytes from the first that is not skipped, and no more than it has.
  void pack(Address base, std::span<std::byte> packed, size_t skipped = 0) const;
  void unpack(std::span<const std::byte> packed, Address base, size_t skipped = 0) const;
};

// Shapes, one after another. An indexed type may have millions, so solid ones take only 16 bytes.
class Sequence {
 public:
  struct Part {
    ptrdiff_t offset;
    size_t end;  // the bytes in this part and those before it
  };

  void append(Shape shape);
  Shape finish() &&;

  [[nodiscard]] std::span<const Part> parts() const { return parts_; }
  // Null if every part is solid. Otherwise there is one for each part, to be placed at its offset.
  [[nodiscard]] const Shape* shapes() const { return shapes_.empty() ? nullptr : shapes_.data(); }

 private:
  [[nodiscard]] size_t start_of(size_t part) const { return part == 0 ? 0 : parts_[part - 1].end; }
  [[nodiscard]] size_t size_of(size_t part) const { return parts_[part].end - start_of(part); }

  std::vector<Part> parts_;
  std::vector<Shape> shapes_;
};

}  // namespace minimpi
