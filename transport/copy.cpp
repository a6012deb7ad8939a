#include "transport/copy.hpp"

#include <cstdint>
#include <cstring>

#if defined(__x86_64__)
#include <cpuid.h>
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

void copy_by_rep_movsb(Bytes from, void* to) {
  const void* source = from.data();
  size_t count = from.size();
  asm volatile("rep movsb" : "+D"(to), "+S"(source), "+c"(count) : : "memory");
}

// The compiler's __builtin_cpu_is knows only the families that are older than itself.
unsigned processor_family() {
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  return (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
}

}  // namespace

// On AMD's processors, whether memcpy uses `rep movsb` depends on glibc's version, and it matters.
// On Zen 3 it is ten times slower when the two buffers are a few bytes apart modulo a page, as one
// from malloc and one of ours often are. Zen 5 has no such case, and passes lines between cores up
// to half as fast again with it as with vectors.
void copy_long(Bytes from, std::byte* to) {
  constexpr size_t kBeyondCaches = 8 << 20;
  constexpr size_t kShortestRepMovsb = 3 << 10;
  constexpr unsigned kZen5 = 26;
  static const unsigned family = processor_family();
  if (!__builtin_cpu_is("amd") || !__builtin_cpu_supports("avx2") || from.size() >= kBeyondCaches) {
    std::memcpy(to, from.data(), from.size());
  } else if (family >= kZen5 && from.size() >= kShortestRepMovsb) {
    copy_by_rep_movsb(from, to);
  } else {
    copy_by_lines<false>(from, to);
  }
}

void copy_past_cache(Bytes from, std::byte* to) {
  __builtin_cpu_supports("avx2") ? copy_by_lines<true>(from, to) : copy_long(from, to);
}

#else

void copy_long(Bytes from, std::byte* to) { std::memcpy(to, from.data(), from.size()); }
void copy_past_cache(Bytes from, std::byte* to) { copy_long(from, to); }

#endif

}  // namespace minimpi
