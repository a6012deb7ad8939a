#include "common/mapping.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include "common/failure.hpp"

namespace minimpi {
namespace {

std::byte* map(size_t size, int flags, int fd) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, fd, 0);
  if (pages == MAP_FAILED) fail("mmap", errno, fmt::format("{} bytes", size));
  return static_cast<std::byte*>(pages);
}

}  // namespace

Fd make_memory_file(const char* label) {
  return Fd(checked(memfd_create(label, MFD_CLOEXEC), "memfd_create"));
}

Mapping::Mapping(size_t size) : pages_(map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1), Unmap{size}) {}

Mapping::Mapping(const Fd& file, size_t size)
    : pages_(map(size, MAP_SHARED, file.get()), Unmap{size}) {
  checked(ftruncate(file.get(), static_cast<off_t>(size)), "ftruncate", "shared memory");
  // Dumping core would fill in every untouched page.
  madvise(data(), size, MADV_DONTDUMP);
}

void Mapping::Unmap::operator()(std::byte* pages) const { munmap(pages, size); }

}  // namespace minimpi
