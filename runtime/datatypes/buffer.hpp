// Between a program's typed buffers and the runs of bytes that messages and collectives work on.
#pragma once

#include "runtime/datatypes/datatype.hpp"
#include "transport/link.hpp"

namespace minimpi {

struct Buffer {
  Address base;
  size_t count;
  const Datatype* type;

  [[nodiscard]] size_t size() const { return count * type->size; }
  [[nodiscard]] Shape shape() const { return type->shape.repeated(count, type->extent()); }
};

// A buffer as one run of bytes: its own memory if that has no gaps, and otherwise a copy.
// It does not need the datatype to live on.
class Packed {
 public:
  Packed() = default;

  static Packed contents_of(const Buffer& buffer) {
    return buffer.type->dense ? Packed(buffer) : scattered(buffer, true);
  }
  static Packed room_in(const Buffer& buffer) {
    return buffer.type->dense ? Packed(buffer) : scattered(buffer, false);
  }
  // For a buffer that will be overwritten while its contents are still needed.
  static Packed copy_of(const Buffer& buffer) { return staged(buffer.shape(), buffer.base, true); }

  [[nodiscard]] MutableBytes bytes() const { return {start_, size_}; }
  // Makes the first `count` bytes show in the buffer.
  void write_back(size_t count) const {
    if (copy_) copy_->shape.unpack(bytes().first(count), copy_->base);
  }
  void write_back() const { write_back(size_); }

 private:
  struct Copy {
    Shape shape;
    Address base;
    std::unique_ptr<std::byte[]> bytes;
  };

  Packed(Address start, size_t size) : start_(reinterpret_cast<std::byte*>(start)), size_(size) {}
  explicit Packed(const Buffer& dense)
      : Packed(dense.base + dense.type->shape.offset, dense.size()) {}
  static Packed scattered(Buffer buffer, bool filled);
  static Packed staged(Shape shape, Address base, bool filled);

  std::byte* start_ = nullptr;
  size_t size_ = 0;
  std::unique_ptr<Copy> copy_;
};

}  // namespace minimpi
