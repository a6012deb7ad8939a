// Packed data is just what a message would carry.
#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

// The next `size` bytes of a packed buffer. Moves the position past them.
MutableBytes take_packed(const void* packed, int capacity, int* position, size_t size,
                         const BufferNames& names) {
  const Packed whole = Packed::room_in(checked_buffer(packed, capacity, MPI_PACKED, names));
  const size_t start = checked_count(required(position, "position"), "position", MPI_ERR_ARG);
  if (start + size > whole.bytes().size()) {
    reject(MPI_ERR_TRUNCATE, "{} is {}, which is too little for {} bytes at position {}",
           names.count, capacity, size, start);
  }
  *position += static_cast<int>(size);
  return whole.bytes().subspan(start, size);
}

}  // namespace

MINIMPI_DEFINE(Pack)
(const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf, int outsize, int* position,
 MPI_Comm comm) {
  return Call("Pack"_name, comm)([&] {
    World::get().communicator(comm);
    const Buffer buffer = checked_buffer(inbuf, incount, datatype, {"inbuf", "incount"});
    buffer.shape().pack(
        buffer.base, take_packed(outbuf, outsize, position, buffer.size(), {"outbuf", "outsize"}));
  });
}

MINIMPI_DEFINE(Unpack)
(const void* inbuf, int insize, int* position, void* outbuf, int outcount, MPI_Datatype datatype,
 MPI_Comm comm) {
  return Call("Unpack"_name, comm)([&] {
    World::get().communicator(comm);
    const Buffer buffer = checked_buffer(outbuf, outcount, datatype, {"outbuf", "outcount"});
    buffer.shape().unpack(take_packed(inbuf, insize, position, buffer.size(), {"inbuf", "insize"}),
                          buffer.base);
  });
}

MINIMPI_DEFINE(Pack_size)(int incount, MPI_Datatype datatype, MPI_Comm comm, int* size) {
  return Call("Pack_size"_name, comm)([&] {
    World::get().communicator(comm);
    int bytes = 0;
    const bool too_many = __builtin_mul_overflow(checked_count(incount, "incount"),
                                                 datatype_of(datatype).size, &bytes);
    required(size, "size") = too_many ? MPI_UNDEFINED : bytes;
  });
}
