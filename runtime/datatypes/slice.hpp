// A run of a message's bytes, as they lie in memory: end to end, or with a datatype's gaps. It is
// to such a buffer what a span is to an array, so messages are packed and unpacked as they move.
#pragma once

#include "runtime/datatypes/shape.hpp"
#include "transport/link.hpp"

namespace minimpi {

class Slice {
 public:
  Slice() = default;
  // One that is made from bytes that are constant must never be written.
  Slice(Bytes bytes)  // NOLINT(google-explicit-constructor)
      : start_(reinterpret_cast<Address>(bytes.data())), size_(bytes.size()) {}
  Slice(MutableBytes bytes) : Slice(Bytes(bytes)) {}  // NOLINT(google-explicit-constructor)
  // The shape must outlive it.
  Slice(const Shape& shape, Address base) : start_(base), size_(shape.size()), shape_(&shape) {}

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool has_gaps() const { return shape_ != nullptr; }
  // Only if it has no gaps.
  [[nodiscard]] MutableBytes bytes() const {
    return {reinterpret_cast<std::byte*>(start_ + skipped_), size_};
  }

  [[nodiscard]] Slice subspan(size_t offset, size_t count) const {
    Slice part = *this;
    part.skipped_ += offset;
    part.size_ = count;
    return part;
  }
  [[nodiscard]] Slice subspan(size_t offset) const { return subspan(offset, size_ - offset); }
  [[nodiscard]] Slice first(size_t count) const { return subspan(0, count); }

  // Both start at its first byte, and must not pass its last.
  void copy_from(Bytes from) const {
    has_gaps() ? shape_->unpack(from, start_, skipped_) : copy_bytes(from, bytes());
  }
  void copy_to(MutableBytes to) const {
    has_gaps() ? shape_->pack(start_, to, skipped_) : copy_bytes(bytes().first(to.size()), to);
  }

 private:
  Address start_ = 0;
  size_t size_ = 0;
  const Shape* shape_ = nullptr;
  size_t skipped_ = 0;
};

}  // namespace minimpi
