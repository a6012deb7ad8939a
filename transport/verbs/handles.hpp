// Owners for the handles of libibverbs and librdmacm. Declare them in the order of creation.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "common/failure.hpp"
#include "common/fd.hpp"

namespace minimpi::verbs {

using DeviceList = Owned<ibv_device*, ibv_free_device_list>;
using Context = Owned<ibv_context, ibv_close_device>;
using ProtectionDomain = Owned<ibv_pd, ibv_dealloc_pd>;
using CompletionChannel = Owned<ibv_comp_channel, ibv_destroy_comp_channel>;
using CompletionQueue = Owned<ibv_cq, ibv_destroy_cq>;
using MemoryRegion = Owned<ibv_mr, ibv_dereg_mr>;
using QueuePair = Owned<ibv_qp, ibv_destroy_qp>;
using EventChannel = Owned<rdma_event_channel, rdma_destroy_event_channel>;
using ConnectionId = Owned<rdma_cm_id, rdma_destroy_id>;

// For calls whose result is the errno, which soft-iWARP negates.
inline void succeed(int result, std::string_view operation, std::string_view detail = {}) {
  if (result != 0) fail(operation, std::abs(result), detail);
}

inline int bytes_in(ibv_mtu mtu) { return 128 << mtu; }
inline ibv_mtu mtu_of(int bytes) { return static_cast<ibv_mtu>(__builtin_ctz(bytes) - 7); }

}  // namespace minimpi::verbs
