#include "transport/copy.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

#include "common/clock.hpp"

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

void copy_by_rep_movsb(Bytes from, std::byte* to) {
  const void* source = from.data();
  size_t count = from.size();
  asm volatile("rep movsb" : "+D"(to), "+S"(source), "+c"(count) : : "memory");
}

// The least of several, since any one may be interrupted.
Seconds time_of(void (*copy)(Bytes, std::byte*), Bytes from, std::byte* to) {
  Seconds least = kForever;
  for (int i = 0; i < 5; ++i) {
    const Seconds start = now();
    copy(from, to);
    least = std::min(least, now() - start);
  }
  return least;
}

// On some processors it is ten times slower when the two buffers are a few bytes apart modulo a
// page, as one from malloc and one of ours often are.
bool rep_movsb_crawls() {
  constexpr size_t kPage = 4096;
  constexpr size_t kSize = 8 * kPage;
  constexpr double kCrawl = 3;
  std::vector<std::byte> memory(2 * (kSize + kPage));
  const Bytes from = Bytes(memory).subspan(-reinterpret_cast<uintptr_t>(memory.data()) % 64, kSize);
  return std::ranges::any_of(std::array{-16, 8, 16}, [&](int apart) {
    std::byte* to = const_cast<std::byte*>(from.data()) + kSize + kPage + apart;
    return time_of(copy_by_rep_movsb, from, to) > kCrawl * time_of(copy_by_lines<false>, from, to);
  });
}

}  // namespace

// Whether memcpy uses `rep movsb` depends on the processor and on glibc's version, and it matters.
// Where it never crawls, it passes lines between cores up to half as fast again as vectors do.
void copy_long(Bytes from, std::byte* to) {
  constexpr size_t kBeyondCaches = 8 << 20;
  constexpr size_t kShortestRepMovsb = 3 << 10;
  if (!__builtin_cpu_supports("avx2") || from.size() >= kBeyondCaches) {
    std::memcpy(to, from.data(), from.size());
    return;
  }
  static const bool crawls = rep_movsb_crawls();
  crawls || from.size() < kShortestRepMovsb ? copy_by_lines<false>(from, to)
                                            : copy_by_rep_movsb(from, to);
}

void copy_past_cache(Bytes from, std::byte* to) {
  __builtin_cpu_supports("avx2") ? copy_by_lines<true>(from, to) : copy_long(from, to);
}

#else

void copy_long(Bytes from, std::byte* to) { std::memcpy(to, from.data(), from.size()); }
void copy_past_cache(Bytes from, std::byte* to) { copy_long(from, to); }

#endif

}  // namespace minimpi
