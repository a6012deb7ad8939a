// The memory of a process that keeps running, and so may hold anything at any address.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace minimpi {

// Zero if `bytes` is too short.
template <class T = uint64_t>
T number_in(std::string_view bytes, size_t offset) {
  T value{};
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

class ProcessMemory {
 public:
  explicit ProcessMemory(pid_t pid) : pid_(pid) {}

  // All the bytes, or nothing.
  std::optional<std::string> bytes_at(uint64_t address, uint64_t size) {
    if (size > kLongestRead || size + kCostOfCall > allowance_) return std::nullopt;
    allowance_ -= size + kCostOfCall;
    std::string bytes(size, '\0');
    const iovec ours{bytes.data(), size};
    const iovec theirs{reinterpret_cast<void*>(address), size};
    const ssize_t copied = process_vm_readv(pid_, &ours, 1, &theirs, 1, 0);
    if (copied != static_cast<ssize_t>(size)) return std::nullopt;
    return bytes;
  }

  // Zero if it cannot be read.
  template <class T = uint64_t>
  T number_at(uint64_t address) {
    return number_in<T>(bytes_at(address, sizeof(T)).value_or(""), 0);
  }

 private:
  static constexpr uint64_t kLongestRead = 4 << 20;
  static constexpr uint64_t kCostOfCall = 128;

  pid_t pid_;
  // Reads fail once this many bytes are spent, which bounds the time that garbage can cost.
  uint64_t allowance_ = 512 << 20;
};

}  // namespace minimpi
