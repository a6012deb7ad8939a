#include "transport/copy.hpp"

#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace minimpi {

#if defined(__x86_64__)

namespace {

// Whole lines of `to` are stored as vectors, and the parts of lines at its ends by memcpy.
template <bool PastCache>
[[gnu::target("avx2")]] void copy_by_lines(Bytes from, std::byte* to) {
  constexpr size_t kLine = 64;
  size_t done = std::min(-reinterpret_cast<uintptr_t>(to) % kLine, from.size());
  std::memcpy(to, from.data(), done);
  for (; done + kLine <= from.size(); done += kLine) {
    const auto* source = reinterpret_cast<const __m256i_u*>(from.data() + done);
    auto* line = reinterpret_cast<__m256i*>(to + done);
    const __m256i low = _mm256_loadu_si256(source);
    const __m256i high = _mm256_loadu_si256(source + 1);
    PastCache ? _mm256_stream_si256(line, low) : _mm256_store_si256(line, low);
    PastCache ? _mm256_stream_si256(line + 1, high) : _mm256_store_si256(line + 1, high);
  }
  std::memcpy(to + done, from.data() + done, from.size() - done);
  if (PastCache) _mm_sfence();
}

}  // namespace

// glibc's memcpy uses `rep movsb` for such sizes. On AMD's Zen 3 that is ten times slower when the
// two buffers are a few bytes apart modulo a page, as one from malloc and one of ours often are.
void copy_long(Bytes from, std::byte* to) {
  constexpr size_t kBeyondCaches = 8 << 20;
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") && from.size() < kBeyondCaches) {
    return copy_by_lines<false>(from, to);
  }
  std::memcpy(to, from.data(), from.size());
}

void copy_past_cache(Bytes from, std::byte* to) {
  __builtin_cpu_supports("avx2") ? copy_by_lines<true>(from, to) : copy_long(from, to);
}

#else

void copy_long(Bytes from, std::byte* to) { std::memcpy(to, from.data(), from.size()); }
void copy_past_cache(Bytes from, std::byte* to) { copy_long(from, to); }

#endif

}  // namespace minimpi
