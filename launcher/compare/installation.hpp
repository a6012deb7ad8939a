// MPIs that are installed on this machine, and have MPICH's ABI.
#pragma once

#include "launcher/control/process_facts.hpp"

namespace minimpi {

struct Installation {
  MpiLibrary library;
  std::string launcher;  // its own mpiexec, if it has one
};

Installation our_installation();
// `place` is "minimpi", a prefix, or the library itself. Throws UsageError.
Installation installation_at(const std::string& place);
std::optional<Installation> installation_linked_to(const std::string& program);
std::vector<Installation> installations_on_path();

}  // namespace minimpi
