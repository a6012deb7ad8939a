#include "runtime/collectives.hpp"

#include "runtime/api/call.hpp"

using namespace minimpi;

namespace {

Collective begin(const Call& call, MPI_Comm comm) {
  World& world = World::get();
  call.announce(world);
  return {world.engine, world.communicator(comm)};
}

bool is_root(MPI_Comm comm, int root) {
  const Communicator& communicator = World::get().communicator(comm);
  check_member(communicator, root, "root", MPI_ERR_ROOT);
  return communicator.rank == root;
}

// The arguments of a reduction, checked.
struct Operands {
  Operands(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
           bool gets_result)
      : reduction{combiner_of(op, datatype_of(datatype)), checked_count(count)} {
    if (gets_result) output = checked_buffer(recvbuf, "recvbuf", count, datatype);
    const bool in_place = gets_result && sendbuf == MPI_IN_PLACE;
    input = in_place ? output : checked_buffer(sendbuf, "sendbuf", count, datatype);
    if (gets_result && count > 0 && sendbuf == recvbuf) {
      reject(MPI_ERR_BUFFER, "sendbuf is the same as recvbuf; pass MPI_IN_PLACE for that");
    }
  }

  Reduction reduction;
  Bytes input;
  MutableBytes output;
};

}  // namespace

MINIMPI_DEFINE(Barrier)(MPI_Comm comm) {
  Call call({"Barrier"}, comm);
  return call([&] { begin(call, comm).barrier(); });
}

MINIMPI_DEFINE(Bcast)(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  Call call({"Bcast"}, comm);
  return call([&] {
    Collective collective = begin(call, comm);
    check_member(World::get().communicator(comm), root, "root", MPI_ERR_ROOT);
    collective.broadcast(checked_buffer(buffer, "buffer", count, datatype), root);
  });
}

MINIMPI_DEFINE(Reduce)
(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root,
 MPI_Comm comm) {
  Call call({"Reduce"}, comm);
  return call([&] {
    Collective collective = begin(call, comm);
    const Operands operands(sendbuf, recvbuf, count, datatype, op, is_root(comm, root));
    collective.reduce(operands.input, operands.output, operands.reduction, root);
  });
}

MINIMPI_DEFINE(Allreduce)
(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  Call call({"Allreduce"}, comm);
  return call([&] {
    Collective collective = begin(call, comm);
    const Operands operands(sendbuf, recvbuf, count, datatype, op, true);
    collective.allreduce(operands.input, operands.output, operands.reduction);
  });
}
