// Finds the earliest item with a given pattern in constant time, however many there are.
#pragma once

#include <mpi.h>

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/messaging/list.hpp"

namespace minimpi {

// What a receive asks for, or what a message is.
struct Pattern {
  // A shape is a set of these wildcards.
  static constexpr int kAnySender = 1;
  static constexpr int kAnyTag = 2;
  static constexpr int kShapes = 4;

  uint32_t context;
  int sender;  // in the world
  int tag;

  bool operator==(const Pattern&) const = default;

  [[nodiscard]] int shape() const {
    return (sender == MPI_ANY_SOURCE ? kAnySender : 0) | (tag == MPI_ANY_TAG ? kAnyTag : 0);
  }
  [[nodiscard]] Pattern in_shape(int wildcards) const {
    return {context, (wildcards & kAnySender) != 0 ? MPI_ANY_SOURCE : sender,
            (wildcards & kAnyTag) != 0 ? MPI_ANY_TAG : tag};
  }
};

// An item holds its own entries, so that adding one allocates nothing.
template <class T>
struct Entry {
  T* item;
  Pattern pattern;
  Hook<Entry> hook;
};

template <class T>
class Index {
 public:
  void add(Entry<T>& entry, T& item, Pattern pattern) {
    if (room_-- == 0) [[unlikely]] {
      grow();
    }
    entry.item = &item;
    entry.pattern = pattern;
    chains_[chain_of(pattern)].push_back(entry);
  }

  void remove(Entry<T>& entry) {
    ++room_;
    chains_[chain_of(entry.pattern)].remove(entry);
  }

  [[nodiscard]] T* find(const Pattern& pattern) const {
    const Entry<T>* found = chains_[chain_of(pattern)].find(
        [&](const Entry<T>& entry) { return entry.pattern == pattern; });
    return found != nullptr ? found->item : nullptr;
  }

 private:
  using Chain = List<Entry<T>, &Entry<T>::hook>;
  static constexpr size_t kFirstSize = 64;

  // Fibonacci hashing.
  [[nodiscard]] size_t chain_of(const Pattern& pattern) const {
    const uint64_t key = (uint64_t{pattern.context} << 44) + (uint64_t(pattern.sender) << 26) +
                         static_cast<uint32_t>(pattern.tag);
    return key * 0x9e3779b97f4a7c15 >> shift_;
  }

  // Equal patterns share a chain before and after, and so keep their order.
  [[gnu::noinline]] void grow() {
    std::vector<Chain> old = std::exchange(chains_, std::vector<Chain>(2 * chains_.size()));
    room_ += old.size();
    --shift_;
    for (Chain& chain : old) {
      while (Entry<T>* entry = chain.front()) {
        chain.remove(*entry);
        chains_[chain_of(entry->pattern)].push_back(*entry);
      }
    }
  }

  std::vector<Chain> chains_{kFirstSize};
  int shift_ = 64 - std::countr_zero(kFirstSize);
  size_t room_ = kFirstSize;  // until there are more entries than chains
};

}  // namespace minimpi
