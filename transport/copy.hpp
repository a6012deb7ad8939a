// Copying memory, where the way that it is done decides a message's speed.
#pragma once

#include <algorithm>
#include <span>

namespace minimpi {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

inline constexpr size_t kLongCopy = 2048;

// For all three, `to` is long enough. For the first two, it is apart from `from`.

void copy_long(Bytes from, std::byte* to);
// With non-temporal stores, where the processor has them: they write to memory, and so need not
// wait to take each line from the cache of whoever read it last. All are visible before any later
// store.
void copy_past_cache(Bytes from, std::byte* to);

inline void copy_bytes(Bytes from, MutableBytes to) {
  if (from.data() == to.data()) return;
  if (from.size() >= kLongCopy) return copy_long(from, to.data());
  std::copy_n(from.data(), from.size(), to.data());
}

}  // namespace minimpi
