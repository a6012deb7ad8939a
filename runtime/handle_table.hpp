// The objects of one kind that a program has made, and the handles by which it names them.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/error.hpp"

namespace minimpi {

struct HandleKind {
  uint32_t first;  // has MPICH's class and kind bits
  int error_class;
  const char* noun;
  int null;
  const char* null_name;
};

// An object stays where it is until it is removed, and its memory is then used again.
template <class T>
class HandleTable {
 public:
  explicit HandleTable(const HandleKind& kind) : kind_(kind) {}

  template <class... Arguments>
  T& add(int& handle, Arguments&&... arguments) {
    if (free_ == nullptr) grow();
    Slot& slot = *free_;
    T& object = slot.object.emplace(std::forward<Arguments>(arguments)...);
    free_ = slot.next_free;
    handle = slot.handle;
    return object;
  }

  [[nodiscard]] T* find(int handle) const {
    const uint32_t index = handle - kind_.first;
    return index < slots_.size() && slots_[index]->object ? &*slots_[index]->object : nullptr;
  }

  // Throws the kind's error class.
  T& at(int handle, const char* argument) const {
    if (T* found = find(handle)) return *found;
    reject_handle(handle, argument);
  }
  [[noreturn]] void reject_handle(int handle, const char* argument) const {
    if (handle == kind_.null) reject(kind_.error_class, "{} is {}", argument, kind_.null_name);
    reject(kind_.error_class, "{} is {:#x}, which is not {}", argument,
           static_cast<unsigned>(handle), kind_.noun);
  }

  // The handle must be in use.
  void remove(int handle) {
    Slot& slot = *slots_[handle - kind_.first];
    slot.object.reset();
    slot.next_free = std::exchange(free_, &slot);
  }

 private:
  static constexpr size_t kMost = 1 << 25;

  struct Slot {
    int handle;
    Slot* next_free = nullptr;
    std::optional<T> object;
  };

  [[gnu::noinline]] void grow() {
    if (slots_.size() == kMost) reject(MPI_ERR_OTHER, "{} handles of one kind are in use", kMost);
    free_ = slots_.emplace_back(new Slot{static_cast<int>(kind_.first + slots_.size())}).get();
  }

  HandleKind kind_;
  std::vector<std::unique_ptr<Slot>> slots_;
  Slot* free_ = nullptr;
};

}  // namespace minimpi
