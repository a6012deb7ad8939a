// Memory for the length of one call. It is on the stack when it is small, since allocating would be
// a good part of a short collective's time.
#pragma once

#include <array>
#include <memory>

#include "transport/copy.hpp"

namespace minimpi {

// Uninitialised bytes.
class Scratch {
 public:
  explicit Scratch(size_t size)
      : heap_(size > sizeof local_ ? new std::byte[size] : nullptr),
        bytes_(heap_ ? heap_.get() : local_.data(), size) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

 private:
  alignas(std::max_align_t) std::array<std::byte, 512> local_;
  std::unique_ptr<std::byte[]> heap_;
  MutableBytes bytes_;
};

template <class T>
requires std::is_trivially_destructible_v<T>
class ScratchArray {
 public:
  // make(i) gives each item.
  template <class Make>
  ScratchArray(size_t size, Make make) : memory_(size * sizeof(T)), size_(size) {
    for (size_t i = 0; i < size; ++i) new (begin() + i) T(make(i));
  }
  explicit ScratchArray(size_t size) : ScratchArray(size, [](size_t) { return T{}; }) {}

  [[nodiscard]] T* begin() const { return reinterpret_cast<T*>(memory_.bytes().data()); }
  [[nodiscard]] T* end() const { return begin() + size_; }
  T& operator[](size_t index) const { return begin()[index]; }

  template <class Test>
  void erase_if(Test test) {
    size_ = std::remove_if(begin(), end(), test) - begin();
  }

 private:
  Scratch memory_;
  size_t size_;
};

}  // namespace minimpi
