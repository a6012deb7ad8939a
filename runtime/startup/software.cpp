#include "runtime/startup/software.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "common/build_id.hpp"
#include "common/text.hpp"
#include "common/watched_calls.hpp"

namespace minimpi {
namespace {

std::vector<Interposer> find_interposers() {
  void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  std::vector<Interposer> found;
  for (const char* call : kWatchedCalls) {
    void* in_effect = dlsym(RTLD_DEFAULT, call);
    Dl_info owner{};
    if (in_effect == nullptr || in_effect == dlsym(libc, call) || dladdr(in_effect, &owner) == 0) {
      continue;
    }
    if (contains(owner.dli_fname, "/libibverbs.so")) continue;
    if (found.empty() || found.back().library != owner.dli_fname) {
      found.push_back({owner.dli_fname});
    }
    found.back().calls.emplace_back(call);
  }
  dlerror();  // the program should not find our failed look-ups there
  return found;
}

}  // namespace

Software describe_software() {
  std::error_code unknown;
  return {.program = std::filesystem::read_symlink("/proc/self/exe", unknown),
          .program_build = build_id_at(nullptr),
          .library_build = build_id_at(kWatchedCalls),
          .interposers = find_interposers(),
          .memlock = limit_of(RLIMIT_MEMLOCK)};
}

}  // namespace minimpi
