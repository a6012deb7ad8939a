// Checks of arguments that many entry points share. Each throws an error that names the argument.
#pragma once

#include "runtime/world.hpp"

namespace minimpi {

template <class T>
T* not_null(T* pointer, const char* argument) {
  if (pointer == nullptr) reject(MPI_ERR_ARG, "{} is NULL", argument);
  return pointer;
}

template <class T>
T& required(T* pointer, const char* argument) {
  return *not_null(pointer, argument);
}

inline size_t checked_count(int count, const char* argument = "count",
                            int error_class = MPI_ERR_COUNT) {
  if (count < 0) reject(error_class, "{} is {}, which is negative", argument, count);
  return count;
}

// An empty array may be NULL.
template <class T>
std::span<T> checked_array(T* first, size_t count, const char* argument) {
  return {count == 0 ? first : not_null(first, argument), count};
}

inline void check_tag(int tag, const char* argument = "tag") {
  if (tag < 0) reject(MPI_ERR_TAG, "{} is {}, which is negative", argument, tag);
}

inline void check_member(const Communicator& communicator, int rank, const char* argument,
                         int error_class = MPI_ERR_RANK) {
  if (rank >= 0 && rank < communicator.size) return;
  reject(error_class, "{} is {}, but the communicator's ranks are 0 to {}", argument, rank,
         communicator.size - 1);
}

inline const Datatype& datatype_of(MPI_Datatype handle, const char* argument = "datatype") {
  const Datatype* predefined = find_predefined(handle);
  return predefined != nullptr ? *predefined : World::get().datatypes.at(handle, argument);
}

[[gnu::always_inline]] inline const Datatype& committed_type(MPI_Datatype handle,
                                                             const char* argument = "datatype") {
  const Datatype& type = datatype_of(handle, argument);
  if (!type.committed) reject(MPI_ERR_TYPE, "{} has not been given to MPI_Type_commit", argument);
  return type;
}

// What a function calls the three arguments that make up a buffer.
struct BufferNames {
  const char* buffer = "buf";
  const char* count = "count";
  const char* type = "datatype";
};
inline constexpr BufferNames kSendNames{"sendbuf", "sendcount", "sendtype"};
inline constexpr BufferNames kReceiveNames{"recvbuf", "recvcount", "recvtype"};

[[gnu::always_inline]] inline Buffer checked_elements(const void* base, size_t count,
                                                      MPI_Datatype datatype,
                                                      const BufferNames& names) {
  const Datatype& type = committed_type(datatype, names.type);
  ptrdiff_t size = 0;
  if (__builtin_mul_overflow(count, type.size, &size)) {
    reject(MPI_ERR_COUNT, "{} and {} make more bytes than memory has", names.count, names.type);
  }
  // NULL is also MPI_BOTTOM, for a datatype that holds whole addresses.
  if (size > 0 && (base == MPI_IN_PLACE || (base == nullptr && type.data_bounds.lower == 0))) {
    reject(MPI_ERR_BUFFER, "{} is {}", names.buffer, base == nullptr ? "NULL" : "MPI_IN_PLACE");
  }
  return {reinterpret_cast<Address>(base), count, &type};
}

[[gnu::always_inline]] inline Buffer checked_buffer(const void* base, int count,
                                                    MPI_Datatype datatype,
                                                    const BufferNames& names = {}) {
  return checked_elements(base, checked_count(count, names.count), datatype, names);
}

// Fills a C string of `capacity` bytes, and gives its length.
inline void return_text(std::string_view text, char* buffer, const char* argument, size_t capacity,
                        int* length) {
  const size_t copied = text.copy(not_null(buffer, argument), capacity - 1);
  buffer[copied] = '\0';
  required(length, "resultlen") = static_cast<int>(copied);
}

}  // namespace minimpi
