// MPI_Status, which holds a message's size in bytes above a bit that says it was cancelled.
#pragma once

#include "runtime/api/arguments.hpp"

namespace minimpi {

inline void check_status(const MPI_Status* status) { not_null(status, "status"); }

// MPI_ERROR is left alone, as the standard asks.
inline void describe(MPI_Status* status, const MatchBits& match_bits, uint64_t size,
                     bool cancelled = false) {
  if (status == MPI_STATUS_IGNORE) return;
  status->count_lo = static_cast<int>(size);
  status->count_hi_and_cancelled = static_cast<int>(size >> 32 << 1) | (cancelled ? 1 : 0);
  status->MPI_SOURCE = match_bits.source;
  status->MPI_TAG = match_bits.tag;
}

inline void describe_nothing(MPI_Status* status) {
  describe(status, {}, 0);
  if (status != MPI_STATUS_IGNORE) status->MPI_ERROR = MPI_SUCCESS;
}

inline const MPI_Status& filled_status(const MPI_Status* status) {
  if (status == MPI_STATUS_IGNORE) reject(MPI_ERR_ARG, "status is MPI_STATUS_IGNORE");
  return required(status, "status");
}

inline uint64_t size_in(const MPI_Status& status) {
  const uint64_t high = static_cast<uint32_t>(status.count_hi_and_cancelled) >> 1;
  return high << 32 | static_cast<uint32_t>(status.count_lo);
}

inline bool cancelled_in(const MPI_Status& status) {
  return (status.count_hi_and_cancelled & 1) != 0;
}

// Shows the program what a receive that is no longer pending has got.
[[gnu::always_inline]] inline void finish_receive(const Request& request, MPI_Status* status) {
  describe(status, request.match_bits, request.received());
  if (!request.truncated()) return;
  reject(MPI_ERR_TRUNCATE,
         "count leaves room for {} bytes, but the message from rank {} with tag {} has {}",
         request.buffer.size(), request.match_bits.source, request.match_bits.tag,
         request.message_size);
}

}  // namespace minimpi
