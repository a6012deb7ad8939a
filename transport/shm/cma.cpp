#include "transport/shm/cma.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace minimpi {
namespace {

int copy_across(decltype(process_vm_readv) call, pid_t pid, uint64_t here, uint64_t there,
                uint64_t size) {
  // One call moves at most 2 GiB.
  for (uint64_t done = 0; done < size;) {
    const iovec local{reinterpret_cast<void*>(here + done), size - done};
    const iovec remote{reinterpret_cast<void*>(there + done), size - done};
    const ssize_t count = call(pid, &local, 1, &remote, 1, 0);
    if (count <= 0) return count == 0 ? EFAULT : errno;
    done += count;
  }
  return 0;
}

}  // namespace

ProcessMark ProcessMark::of_this_process() {
  static const uint64_t value = random_number();
  return {getpid(), reinterpret_cast<uint64_t>(&value), value};
}

int verify_process(const ProcessMark& mark) {
  uint64_t seen = 0;
  const int error =
      pull_from(mark.pid, {mark.address, reinterpret_cast<uint64_t>(&seen), sizeof seen});
  if (error != 0 && error != EFAULT) return error;
  return seen == mark.value ? 0 : ESRCH;
}

int pull_from(pid_t source, Move move) {
  return copy_across(process_vm_readv, source, move.destination, move.source, move.size);
}

int push_to(pid_t destination, Move move) {
  return copy_across(process_vm_writev, destination, move.source, move.destination, move.size);
}

}  // namespace minimpi
