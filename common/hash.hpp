// Weights for checksums.
#pragma once

#include <cstdint>

namespace minimpi {

// SplitMix64's finaliser, made odd so that no count times it is 0.
constexpr uint64_t odd_hash(uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return (value ^ value >> 31) | 1;
}

}  // namespace minimpi
