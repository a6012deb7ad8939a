// Knowing an MPI library by its file.
#pragma once

#include "common/rank_messages.hpp"
#include "launcher/control/process_facts.hpp"

namespace minimpi {

// One ABI, which is also ours, under the sonames of MPICH, Debian's MPICH and MVAPICH.
inline constexpr std::array<std::string_view, 3> kMpichSonames{"libmpi.so.12", "libmpich.so.12",
                                                               "libmpi.so.0"};
// Open MPI 3 to 5, which have an ABI of their own.
inline constexpr std::string_view kOpenMpiSoname = "libmpi.so.40";

// `path` is that library, or a file that its name is a link to, such as libmpi.so.12.6.2.
bool has_soname(std::string_view path, std::string_view soname);
// Of any MPI, and not one of its language bindings.
bool is_mpi_library(std::string_view path);

// These read files, and so may hang.
// If it has, then that answers its calls, whatever library has been preloaded.
bool has_mpi_linked_in(const std::string& program);
MpiLibrary identify_mpi_library(const std::string& path);
std::vector<Interposer> interposers_among(const std::vector<std::string>& libraries);

}  // namespace minimpi
