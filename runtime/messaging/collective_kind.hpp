// Which collective a message belongs to. It is the message's tag, so ranks that call different
// collectives wait for each other, and never take each other's data.
#pragma once

#include <array>
#include <string_view>

namespace minimpi {

enum class CollectiveKind : int {
  barrier,
  bcast,
  gather,
  gatherv,
  scatter,
  scatterv,
  allgather,
  allgatherv,
  alltoall,
  alltoallv,
  alltoallw,
  reduce,
  allreduce,
  reduce_scatter,
  reduce_scatter_block,
  scan,
  exscan,
  comm_dup,
  comm_split,
  comm_create,
  comm_create_group,
  comm_dup_with_info,
  comm_split_type,
  cart_create,
  cart_sub,
};

// Without "MPI_".
inline constexpr auto kCollectiveNames = std::to_array<std::string_view>({"Barrier",
                                                                          "Bcast",
                                                                          "Gather",
                                                                          "Gatherv",
                                                                          "Scatter",
                                                                          "Scatterv",
                                                                          "Allgather",
                                                                          "Allgatherv",
                                                                          "Alltoall",
                                                                          "Alltoallv",
                                                                          "Alltoallw",
                                                                          "Reduce",
                                                                          "Allreduce",
                                                                          "Reduce_scatter",
                                                                          "Reduce_scatter_block",
                                                                          "Scan",
                                                                          "Exscan",
                                                                          "Comm_dup",
                                                                          "Comm_split",
                                                                          "Comm_create",
                                                                          "Comm_create_group",
                                                                          "Comm_dup_with_info",
                                                                          "Comm_split_type",
                                                                          "Cart_create",
                                                                          "Cart_sub"});
static_assert(kCollectiveNames.size() == static_cast<int>(CollectiveKind::cart_sub) + 1);

constexpr std::string_view name_of(CollectiveKind kind) {
  return kCollectiveNames[static_cast<int>(kind)];
}

}  // namespace minimpi
