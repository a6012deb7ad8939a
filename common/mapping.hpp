// Owned memory mappings. Pages cost nothing until they are touched.
#pragma once

#include <cstddef>
#include <memory>

#include "common/fd.hpp"

namespace minimpi {

// Shared memory with no name, so that nothing can be left behind and /dev/shm need not have room.
Fd make_memory_file(const char* label);

class Mapping {
 public:
  // Private zeroed pages.
  explicit Mapping(size_t size);
  // A memory file, which every user sets to the same size.
  Mapping(const Fd& file, size_t size);

  [[nodiscard]] std::byte* data() const { return pages_.get(); }
  [[nodiscard]] size_t size() const { return pages_.get_deleter().size; }

 private:
  struct Unmap {
    size_t size;
    void operator()(std::byte* pages) const;
  };
  std::unique_ptr<std::byte, Unmap> pages_;
};

}  // namespace minimpi
