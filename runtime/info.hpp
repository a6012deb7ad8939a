// Info objects: keys with values, both text.
#pragma once

#include <string>

#include "runtime/handle_table.hpp"

namespace minimpi {

struct InfoEntry {
  std::string key;
  std::string value;
};
// In the order in which the keys were first set.
using Info = std::vector<InfoEntry>;

// Not part of the World, since programs use infos before MPI_Init and after MPI_Finalize.
inline HandleTable<Info>& infos() {
  static auto& table = *new HandleTable<Info>{
      {0x9c000000, MPI_ERR_INFO, "an info that the program made", MPI_INFO_NULL, "MPI_INFO_NULL"}};
  return table;
}

// These throw MPI_ERR_INFO, or like MPICH MPI_ERR_ARG if the info is null.
inline Info& own_info(MPI_Info handle) {
  if (handle == MPI_INFO_NULL) reject(MPI_ERR_ARG, "info is MPI_INFO_NULL");
  return infos().at(handle, "info");
}
inline const Info& info_of(MPI_Info handle) {
  static const Info& environment = *new Info;
  return handle == MPI_INFO_ENV ? environment : own_info(handle);
}
inline void check_hints(MPI_Info handle) {
  if (handle != MPI_INFO_NULL) info_of(handle);
}

}  // namespace minimpi
