// The absent functions of MPI 3.0 and before. A function that programs may import weakly, so as to
// fall back on another, must not be listed here: see unsupported_newer.cpp.
#include "common/wording.hpp"
#include "runtime/api/absent.hpp"
#include "runtime/api/error_handlers.hpp"
#include "runtime/world.hpp"

int minimpi::refuse(const char* name) {
  // The program may handle the error and fail later, and compare must not then blame anyone.
  static bool has_told = false;
  if (World::find() != nullptr && !std::exchange(has_told, true)) {
    bootstrap().send(Fallback{{kAbsentCallOperation, 0, name}});
  }
  return handle_error(name, {MPI_COMM_WORLD},
                      MpiError(MPI_ERR_UNSUPPORTED_OPERATION, "not supported by minimpi"));
}

#define ABSENT(name)                                            \
  int absent_##name() { return minimpi::refuse("MPI_" #name); } \
  MINIMPI_FOR_LOADER(absent_##name, MPI_##name)                 \
  MINIMPI_FOR_LOADER(absent_##name, PMPI_##name)

#pragma GCC visibility push(default)
extern "C" {

// Only functions outside the subset give these a meaning.
int* MPI_UNWEIGHTED = nullptr;
int* MPI_WEIGHTS_EMPTY = nullptr;

// clang-format off
// One-sided calls
ABSENT(Accumulate) ABSENT(Compare_and_swap) ABSENT(Fetch_and_op) ABSENT(Get) ABSENT(Get_accumulate)
ABSENT(Put) ABSENT(Raccumulate) ABSENT(Rget) ABSENT(Rget_accumulate) ABSENT(Rput)
ABSENT(Win_allocate) ABSENT(Win_allocate_shared) ABSENT(Win_attach) ABSENT(Win_call_errhandler)
ABSENT(Win_complete) ABSENT(Win_create) ABSENT(Win_create_dynamic) ABSENT(Win_create_errhandler)
ABSENT(Win_create_keyval) ABSENT(Win_delete_attr) ABSENT(Win_detach) ABSENT(Win_fence)
ABSENT(Win_flush) ABSENT(Win_flush_all) ABSENT(Win_flush_local) ABSENT(Win_flush_local_all)
ABSENT(Win_free) ABSENT(Win_free_keyval) ABSENT(Win_get_attr) ABSENT(Win_get_errhandler)
ABSENT(Win_get_group) ABSENT(Win_get_info) ABSENT(Win_get_name) ABSENT(Win_lock)
ABSENT(Win_lock_all) ABSENT(Win_post) ABSENT(Win_set_attr) ABSENT(Win_set_errhandler)
ABSENT(Win_set_info) ABSENT(Win_set_name) ABSENT(Win_shared_query) ABSENT(Win_start)
ABSENT(Win_sync) ABSENT(Win_test) ABSENT(Win_unlock) ABSENT(Win_unlock_all) ABSENT(Win_wait)

// I/O
ABSENT(File_call_errhandler) ABSENT(File_close) ABSENT(File_create_errhandler) ABSENT(File_delete)
ABSENT(File_get_amode) ABSENT(File_get_atomicity) ABSENT(File_get_byte_offset)
ABSENT(File_get_errhandler) ABSENT(File_get_group) ABSENT(File_get_info) ABSENT(File_get_position)
ABSENT(File_get_position_shared) ABSENT(File_get_size) ABSENT(File_get_type_extent)
ABSENT(File_get_view) ABSENT(File_iread) ABSENT(File_iread_at) ABSENT(File_iread_shared)
ABSENT(File_iwrite) ABSENT(File_iwrite_at) ABSENT(File_iwrite_shared) ABSENT(File_open)
ABSENT(File_preallocate) ABSENT(File_read) ABSENT(File_read_all) ABSENT(File_read_all_begin)
ABSENT(File_read_all_end) ABSENT(File_read_at) ABSENT(File_read_at_all)
ABSENT(File_read_at_all_begin) ABSENT(File_read_at_all_end) ABSENT(File_read_ordered)
ABSENT(File_read_ordered_begin) ABSENT(File_read_ordered_end) ABSENT(File_read_shared)
ABSENT(File_seek) ABSENT(File_seek_shared) ABSENT(File_set_atomicity) ABSENT(File_set_errhandler)
ABSENT(File_set_info) ABSENT(File_set_size) ABSENT(File_set_view) ABSENT(File_sync)
ABSENT(File_write) ABSENT(File_write_all) ABSENT(File_write_all_begin) ABSENT(File_write_all_end)
ABSENT(File_write_at) ABSENT(File_write_at_all) ABSENT(File_write_at_all_begin)
ABSENT(File_write_at_all_end) ABSENT(File_write_ordered) ABSENT(File_write_ordered_begin)
ABSENT(File_write_ordered_end) ABSENT(File_write_shared) ABSENT(Register_datarep)

// Spawning and intercommunicators
ABSENT(Close_port) ABSENT(Comm_accept) ABSENT(Comm_connect) ABSENT(Comm_disconnect)
ABSENT(Comm_get_parent) ABSENT(Comm_join) ABSENT(Comm_remote_group) ABSENT(Comm_remote_size)
ABSENT(Comm_spawn) ABSENT(Comm_spawn_multiple) ABSENT(Intercomm_create) ABSENT(Intercomm_merge)
ABSENT(Lookup_name) ABSENT(Open_port) ABSENT(Publish_name) ABSENT(Unpublish_name)

// Graph topologies, and collectives among neighbours
ABSENT(Dist_graph_create) ABSENT(Dist_graph_create_adjacent) ABSENT(Dist_graph_neighbors)
ABSENT(Dist_graph_neighbors_count) ABSENT(Graph_create) ABSENT(Graph_get) ABSENT(Graph_map)
ABSENT(Graph_neighbors) ABSENT(Graph_neighbors_count) ABSENT(Graphdims_get)
ABSENT(Ineighbor_allgather) ABSENT(Ineighbor_allgatherv) ABSENT(Ineighbor_alltoall)
ABSENT(Ineighbor_alltoallv) ABSENT(Ineighbor_alltoallw) ABSENT(Neighbor_allgather)
ABSENT(Neighbor_allgatherv) ABSENT(Neighbor_alltoall) ABSENT(Neighbor_alltoallv)
ABSENT(Neighbor_alltoallw)

// Nonblocking collectives
ABSENT(Iallgather) ABSENT(Iallgatherv) ABSENT(Iallreduce) ABSENT(Ialltoall) ABSENT(Ialltoallv)
ABSENT(Ialltoallw) ABSENT(Ibarrier) ABSENT(Ibcast) ABSENT(Iexscan) ABSENT(Igather) ABSENT(Igatherv)
ABSENT(Ireduce) ABSENT(Ireduce_scatter) ABSENT(Ireduce_scatter_block) ABSENT(Iscan) ABSENT(Iscatter)
ABSENT(Iscatterv)

// Other kinds of message and request
ABSENT(Bsend) ABSENT(Bsend_init) ABSENT(Buffer_attach) ABSENT(Buffer_detach)
ABSENT(Grequest_complete) ABSENT(Grequest_start) ABSENT(Ibsend) ABSENT(Improbe) ABSENT(Imrecv)
ABSENT(Request_get_status) ABSENT(Status_set_cancelled) ABSENT(Status_set_elements)
ABSENT(Status_set_elements_x)

// Datatypes
ABSENT(Pack_external) ABSENT(Pack_external_size) ABSENT(Type_create_keyval) ABSENT(Type_delete_attr)
ABSENT(Type_free_keyval) ABSENT(Type_get_attr) ABSENT(Type_get_contents) ABSENT(Type_get_envelope)
ABSENT(Type_set_attr) ABSENT(Type_set_name) ABSENT(Unpack_external)

// Communicators and their attributes
ABSENT(Attr_delete) ABSENT(Attr_get) ABSENT(Attr_put) ABSENT(Comm_idup) ABSENT(Keyval_create)
ABSENT(Keyval_free)

// The rest
ABSENT(Add_error_class) ABSENT(Add_error_code) ABSENT(Add_error_string) ABSENT(Errhandler_create)
ABSENT(Errhandler_get) ABSENT(Errhandler_set) ABSENT(Is_thread_main) ABSENT(Op_commutative)
ABSENT(Pcontrol) ABSENT(T_cvar_handle_alloc) ABSENT(T_cvar_handle_free) ABSENT(T_cvar_write)
// clang-format on
}
#pragma GCC visibility pop
#undef ABSENT
