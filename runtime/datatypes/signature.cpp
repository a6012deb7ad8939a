#include "runtime/datatypes/signature.hpp"

namespace minimpi {
namespace {

Signature total_of(const std::vector<Signature>& parts) {
  Signature total;
  for (const Signature& part : parts) {
    total.bytes += part.bytes;
    total.elements += part.elements;
  }
  return total;
}

bool repeat_the_same(const Signature& one, const Signature& other) {
  return one.pattern == other.pattern && one.bytes / one.elements == other.bytes / other.elements;
}

}  // namespace

void Signature::append(std::vector<Signature>& parts, const Signature& next, size_t times) {
  if (parts.empty() || !repeat_the_same(parts.back(), next)) parts.push_back({0, 0, next.pattern});
  parts.back().bytes += times * next.bytes;
  parts.back().elements += times * next.elements;
}

Signature Signature::sequence(std::vector<Signature> parts) {
  if (parts.size() == 1) return parts.front();
  Signature whole = total_of(parts);
  if (!parts.empty()) whole.pattern = std::make_shared<std::vector<Signature>>(std::move(parts));
  return whole;
}

std::optional<size_t> Signature::elements_in(size_t length) const {
  if (length == 0) return 0;
  if (bytes == 0) return std::nullopt;
  if (!pattern) {
    const size_t each = bytes / elements;
    return length % each == 0 ? std::optional(length / each) : std::nullopt;
  }
  const Signature period = total_of(*pattern);
  size_t count = length / period.bytes * period.elements;
  length %= period.bytes;
  auto part = pattern->begin();
  for (; length > part->bytes; ++part) {
    length -= part->bytes;
    count += part->elements;
  }
  const auto rest = part->elements_in(length);
  return rest ? std::optional(count + *rest) : std::nullopt;
}

}  // namespace minimpi
