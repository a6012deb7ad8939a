#include "common/machine.hpp"

#include <sys/utsname.h>

#include <filesystem>

#include "common/fd.hpp"
#include "common/text.hpp"

namespace minimpi {

std::string own_hostname() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

std::string own_boot_id() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

std::string own_network_id() {
  std::error_code unknown;
  return own_boot_id() + " " + std::filesystem::read_symlink("/proc/self/ns/net", unknown).native();
}

}  // namespace minimpi
