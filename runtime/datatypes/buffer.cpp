#include "runtime/datatypes/buffer.hpp"

namespace minimpi {

void MessageBuffer::keep_shape(Buffer buffer) {
  Shape shape = buffer.shape();
  if (shape.is_solid()) {
    start_ += shape.offset;
  } else {
    shape_ = std::make_unique<Shape>(std::move(shape));
  }
}

Packed Packed::scattered(Buffer buffer, bool filled) {
  Shape shape = buffer.shape();
  if (shape.is_solid()) return {buffer.base + shape.offset, shape.length};
  return staged(std::move(shape), buffer.base, filled);
}

Packed Packed::staged(Shape shape, Address base, bool filled) {
  const size_t size = shape.size();
  Packed packed;
  packed.copy_ = std::make_unique<Copy>(
      Copy{std::move(shape), base, std::make_unique_for_overwrite<std::byte[]>(size)});
  packed.start_ = packed.copy_->bytes.get();
  packed.size_ = size;
  if (filled) packed.copy_->shape.pack(base, packed.bytes());
  return packed;
}

}  // namespace minimpi
