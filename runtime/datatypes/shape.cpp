#include "runtime/datatypes/shape.hpp"

#include <algorithm>
#include <cstring>

namespace minimpi {
namespace {

// Single numbers are the commonest pieces, and a call to memcpy would be most of their cost.
void copy_piece(void* to, const void* from, size_t length) {
  switch (length) {
    case 4: std::memcpy(to, from, 4); break;
    case 8: std::memcpy(to, from, 8); break;
    default: std::memcpy(to, from, length);
  }
}

// Calls copy(memory, packed, length) for each solid piece, and returns what is left of `packed`.
template <class Packed, class Copy>
Packed walk(const Shape& shape, Address base, Packed packed, Copy copy) {
  Address piece = base + shape.offset;
  for (size_t i = 0; i < shape.count && !packed.empty(); ++i, piece += shape.stride) {
    if (shape.parts) {
      for (const Shape& part : *shape.parts) packed = walk(part, piece, packed, copy);
    } else {
      const size_t length = std::min(shape.length, packed.size());
      copy(reinterpret_cast<void*>(piece), packed.data(), length);
      packed = packed.subspan(length);
    }
  }
  return packed;
}

}  // namespace

Shape Shape::sequence(std::vector<Shape> shapes) {
  std::vector<Shape> joined;
  size_t total = 0;
  for (Shape& next : shapes) {
    if (next.size() == 0) continue;
    total += next.size();
    if (!joined.empty() && joined.back().is_solid() && next.is_solid() &&
        next.offset == joined.back().offset + static_cast<ptrdiff_t>(joined.back().length)) {
      joined.back().length += next.length;
    } else {
      joined.push_back(std::move(next));
    }
  }
  if (joined.empty()) return {};
  if (joined.size() == 1) return joined.front();
  return {.length = total, .parts = std::make_shared<std::vector<Shape>>(std::move(joined))};
}

Shape Shape::repeated(size_t times, ptrdiff_t step) const {
  if (times == 0 || size() == 0) return {};
  if (times == 1) return *this;
  if (is_solid() && step == static_cast<ptrdiff_t>(length)) return {offset, times * length};
  if (count == 1) return {offset, length, times, step, parts};
  return {0, size(), times, step, std::make_shared<std::vector<Shape>>(1, *this)};
}

void Shape::pack(Address base, std::span<std::byte> packed) const {
  walk(*this, base, packed,
       [](const void* memory, void* to, size_t bytes) { copy_piece(to, memory, bytes); });
}

void Shape::unpack(std::span<const std::byte> packed, Address base) const {
  walk(*this, base, packed,
       [](void* memory, const void* from, size_t bytes) { copy_piece(memory, from, bytes); });
}

}  // namespace minimpi
