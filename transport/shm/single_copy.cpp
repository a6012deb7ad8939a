#include "transport/shm/single_copy.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace minimpi {

ProcessMark ProcessMark::of_this_process() {
  static const uint64_t value = random_number();
  return {getpid(), reinterpret_cast<uint64_t>(&value), value};
}

int verify_process(const ProcessMark& mark) {
  uint64_t seen = 0;
  const int error =
      read_process(mark.pid, mark.address, std::as_writable_bytes(std::span(&seen, 1)));
  if (error != 0 && error != EFAULT) return error;
  return seen == mark.value ? 0 : ESRCH;
}

int read_process(pid_t pid, uint64_t address, MutableBytes into) {
  // One call moves at most 2 GiB.
  while (!into.empty()) {
    const iovec local{into.data(), into.size()};
    const iovec remote{reinterpret_cast<void*>(address), into.size()};
    const ssize_t count = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    if (count <= 0) return count == 0 ? EFAULT : errno;
    into = into.subspan(count);
    address += count;
  }
  return 0;
}

}  // namespace minimpi
