// What glibc 2.17 lacks, though the kernel has it. This header is C.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

// <linux/fcntl.h> has these, but cannot be included beside <fcntl.h>.
#ifndef F_ADD_SEALS
#define F_ADD_SEALS 1033
#define F_GET_SEALS 1034
#define F_SEAL_SHRINK 2
#endif
#ifndef F_OFD_SETLK
#define F_OFD_SETLK 37
#endif

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

#ifndef PTRACE_EVENT_STOP
#define PTRACE_EVENT_STOP 128
#endif

// closefrom() came in 2.34.
static inline void close_from(int lowest) {
  // The process may have used up its descriptors, and the listing needs one.
  close(lowest);
  DIR* listing = opendir("/proc/self/fd");
  if (!listing) return;
  for (const struct dirent* entry = readdir(listing); entry; entry = readdir(listing)) {
    const int descriptor = atoi(entry->d_name);
    if (descriptor >= lowest && descriptor != dirfd(listing)) close(descriptor);
  }
  closedir(listing);
}
