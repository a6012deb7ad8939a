// Absent functions that came after MPI 3.0, and some that MPIs have long differed on. MPICH's and
// Intel's Fortran bindings import them all, and do not load if one is missing.
//
// But programs such as mpi4py import them weakly, and fall back on older ones if they are missing.
// A stub would make those fail. So each is an indirect function, which the loader asks for its
// address: null if anything in the process imports it weakly, and otherwise a stub.
#include <link.h>

#include <algorithm>
#include <cstring>

#include "runtime/api/absent.hpp"

namespace {

// The loader adds the bias to these, unless the dynamic section is read-only.
template <class Entry>
const Entry* dynamic_table(const dl_phdr_info& object, const ElfW(Dyn) * dynamic, int64_t tag) {
  for (; dynamic->d_tag != DT_NULL; ++dynamic) {
    if (dynamic->d_tag != tag) continue;
    const uintptr_t value = dynamic->d_un.d_ptr;
    return reinterpret_cast<const Entry*>(value +
                                          (value < object.dlpi_addr ? object.dlpi_addr : 0));
  }
  return nullptr;
}

uint32_t gnu_hash(const char* name) {
  uint32_t hash = 5381;
  for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  return hash;
}

bool imports_weakly(const dl_phdr_info& object, const ElfW(Dyn) * dynamic, const char* name) {
  const auto* symbols = dynamic_table<ElfW(Sym)>(object, dynamic, DT_SYMTAB);
  const auto* names = dynamic_table<char>(object, dynamic, DT_STRTAB);
  const auto is_it = [&](const ElfW(Sym) & symbol) {
    return symbol.st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) == STB_WEAK &&
           std::strcmp(names + symbol.st_name, name) == 0;
  };
  const auto* table = dynamic_table<uint32_t>(object, dynamic, DT_GNU_HASH);
  if (table == nullptr) {
    table = dynamic_table<uint32_t>(object, dynamic, DT_HASH);  // its second word counts symbols
    return table != nullptr && std::any_of(symbols, symbols + table[1], is_it);
  }
  // Most imports come before the symbols that are hashed, but the linker hashes some.
  const uint32_t first_hashed = table[1];
  if (std::any_of(symbols, symbols + first_hashed, is_it)) return true;
  const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
  const uint32_t* chains = buckets + table[0];
  for (uint32_t i = buckets[gnu_hash(name) % table[0]]; i != 0; ++i) {
    if (is_it(symbols[i])) return true;
    if ((chains[i - first_hashed] & 1) != 0) break;
  }
  return false;
}

using Stub = int();

// This runs while the loader is still relocating, before any constructor.
[[gnu::noinline]] Stub* unless_imported_weakly(const char* pmpi_name, Stub* stub) {
  const auto look = [](dl_phdr_info* object, size_t /*size*/, void* wanted) {
    for (int i = 0; i < object->dlpi_phnum; ++i) {
      if (object->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
      const auto* dynamic =
          reinterpret_cast<const ElfW(Dyn)*>(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
      const char* name = static_cast<const char*>(wanted);
      return imports_weakly(*object, dynamic, name) || imports_weakly(*object, dynamic, name + 1)
                 ? 1
                 : 0;
    }
    return 0;
  };
  return dl_iterate_phdr(look, const_cast<char*>(pmpi_name)) != 0 ? nullptr : stub;
}

}  // namespace

#define OPTIONAL(name)                                                               \
  Stub* absent_resolve_##name() {                                                    \
    return unless_imported_weakly("P" #name, [] { return minimpi::refuse(#name); }); \
  }                                                                                  \
  [[gnu::ifunc("absent_resolve_" #name)]] int absent_##name();                       \
  MINIMPI_FOR_LOADER(absent_##name, name)                                            \
  MINIMPI_FOR_LOADER(absent_##name, P##name)
#define NEWER(name) OPTIONAL(MPI_##name)
#define LARGE(name) OPTIONAL(MPI_##name##_c)
#define MPIX(name) OPTIONAL(MPIX_##name)

#pragma GCC visibility push(default)
extern "C" {

// clang-format off
NEWER(Abi_get_fortran_booleans) NEWER(Abi_get_fortran_info) NEWER(Abi_get_info)
NEWER(Abi_get_version) NEWER(Abi_set_fortran_booleans) NEWER(Abi_set_fortran_info)
NEWER(Allgather_init) NEWER(Allgatherv_init) NEWER(Allreduce_init) NEWER(Alltoall_init)
NEWER(Alltoallv_init) NEWER(Alltoallw_init) NEWER(Barrier_init) NEWER(Bcast_init)
NEWER(Buffer_flush) NEWER(Buffer_iflush) NEWER(Comm_attach_buffer) NEWER(Comm_create_from_group)
NEWER(Comm_detach_buffer) NEWER(Comm_flush_buffer) NEWER(Comm_idup_with_info)
NEWER(Comm_iflush_buffer) NEWER(Comm_toint) NEWER(Errhandler_toint) NEWER(Exscan_init)
NEWER(File_c2f) NEWER(File_f2c) NEWER(File_iread_all) NEWER(File_iread_at_all)
NEWER(File_iwrite_all) NEWER(File_iwrite_at_all) NEWER(File_toint) NEWER(Gather_init)
NEWER(Gatherv_init) NEWER(Get_hw_resource_info) NEWER(Group_from_session_pset) NEWER(Group_toint)
NEWER(Info_create_env) NEWER(Info_toint) NEWER(Intercomm_create_from_groups) NEWER(Isendrecv)
NEWER(Isendrecv_replace) NEWER(Message_toint) NEWER(Neighbor_allgather_init)
NEWER(Neighbor_allgatherv_init) NEWER(Neighbor_alltoall_init) NEWER(Neighbor_alltoallv_init)
NEWER(Neighbor_alltoallw_init) NEWER(Op_toint) NEWER(Parrived) NEWER(Pready) NEWER(Pready_list)
NEWER(Pready_range) NEWER(Precv_init) NEWER(Psend_init) NEWER(Reduce_init)
NEWER(Reduce_scatter_block_init) NEWER(Reduce_scatter_init) NEWER(Remove_error_class)
NEWER(Remove_error_code) NEWER(Remove_error_string) NEWER(Request_get_status_all)
NEWER(Request_get_status_any) NEWER(Request_get_status_some) NEWER(Request_toint) NEWER(Scan_init)
NEWER(Scatter_init) NEWER(Scatterv_init) NEWER(Session_attach_buffer) NEWER(Session_c2f)
NEWER(Session_call_errhandler) NEWER(Session_create_errhandler) NEWER(Session_detach_buffer)
NEWER(Session_finalize) NEWER(Session_flush_buffer) NEWER(Session_get_errhandler)
NEWER(Session_get_info) NEWER(Session_get_nth_pset) NEWER(Session_get_num_psets)
NEWER(Session_get_pset_info) NEWER(Session_iflush_buffer) NEWER(Session_init)
NEWER(Session_set_errhandler) NEWER(Session_toint) NEWER(Status_get_error) NEWER(Status_get_source)
NEWER(Status_get_tag) NEWER(Status_set_error) NEWER(Status_set_source) NEWER(Status_set_tag)
NEWER(Type_create_f90_complex) NEWER(Type_create_f90_integer) NEWER(Type_create_f90_real)
NEWER(Type_get_value_index) NEWER(Type_toint) NEWER(Win_c2f) NEWER(Win_toint)

// The forms for large counts
LARGE(Accumulate) LARGE(Allgather) LARGE(Allgather_init) LARGE(Allgatherv) LARGE(Allgatherv_init)
LARGE(Allreduce) LARGE(Allreduce_init) LARGE(Alltoall) LARGE(Alltoall_init) LARGE(Alltoallv)
LARGE(Alltoallv_init) LARGE(Alltoallw) LARGE(Alltoallw_init) LARGE(Bcast) LARGE(Bcast_init)
LARGE(Bsend) LARGE(Bsend_init) LARGE(Buffer_attach) LARGE(Buffer_detach) LARGE(Comm_attach_buffer)
LARGE(Comm_detach_buffer) LARGE(Exscan) LARGE(Exscan_init) LARGE(File_iread_all)
LARGE(File_iread_at_all) LARGE(File_iread_at) LARGE(File_iread) LARGE(File_iread_shared)
LARGE(File_iwrite_all) LARGE(File_iwrite_at_all) LARGE(File_iwrite_at) LARGE(File_iwrite)
LARGE(File_iwrite_shared) LARGE(File_read_all_begin) LARGE(File_read_all)
LARGE(File_read_at_all_begin) LARGE(File_read_at_all) LARGE(File_read_at) LARGE(File_read)
LARGE(File_read_ordered_begin) LARGE(File_read_ordered) LARGE(File_read_shared)
LARGE(File_write_all_begin) LARGE(File_write_all) LARGE(File_write_at_all_begin)
LARGE(File_write_at_all) LARGE(File_write_at) LARGE(File_write) LARGE(File_write_ordered_begin)
LARGE(File_write_ordered) LARGE(File_write_shared) LARGE(Gather) LARGE(Gather_init) LARGE(Gatherv)
LARGE(Gatherv_init) LARGE(Get_accumulate) LARGE(Get) LARGE(Get_count) LARGE(Get_elements)
LARGE(Iallgather) LARGE(Iallgatherv) LARGE(Iallreduce) LARGE(Ialltoall) LARGE(Ialltoallv)
LARGE(Ialltoallw) LARGE(Ibcast) LARGE(Ibsend) LARGE(Iexscan) LARGE(Igather) LARGE(Igatherv)
LARGE(Imrecv) LARGE(Ineighbor_allgather) LARGE(Ineighbor_allgatherv) LARGE(Ineighbor_alltoall)
LARGE(Ineighbor_alltoallv) LARGE(Ineighbor_alltoallw) LARGE(Irecv) LARGE(Ireduce)
LARGE(Ireduce_scatter_block) LARGE(Ireduce_scatter) LARGE(Irsend) LARGE(Iscan) LARGE(Iscatter)
LARGE(Iscatterv) LARGE(Isend) LARGE(Isendrecv) LARGE(Isendrecv_replace) LARGE(Issend) LARGE(Mrecv)
LARGE(Neighbor_allgather) LARGE(Neighbor_allgather_init) LARGE(Neighbor_allgatherv)
LARGE(Neighbor_allgatherv_init) LARGE(Neighbor_alltoall) LARGE(Neighbor_alltoall_init)
LARGE(Neighbor_alltoallv) LARGE(Neighbor_alltoallv_init) LARGE(Neighbor_alltoallw)
LARGE(Neighbor_alltoallw_init) LARGE(Op_create) LARGE(Pack) LARGE(Pack_external)
LARGE(Pack_external_size) LARGE(Pack_size) LARGE(Put) LARGE(Raccumulate) LARGE(Recv)
LARGE(Recv_init) LARGE(Reduce) LARGE(Reduce_init) LARGE(Reduce_local) LARGE(Reduce_scatter_block)
LARGE(Reduce_scatter_block_init) LARGE(Reduce_scatter) LARGE(Reduce_scatter_init)
LARGE(Register_datarep) LARGE(Rget_accumulate) LARGE(Rget) LARGE(Rput) LARGE(Rsend)
LARGE(Rsend_init) LARGE(Scan) LARGE(Scan_init) LARGE(Scatter) LARGE(Scatter_init) LARGE(Scatterv)
LARGE(Scatterv_init) LARGE(Send) LARGE(Send_init) LARGE(Sendrecv) LARGE(Sendrecv_replace)
LARGE(Session_attach_buffer) LARGE(Session_detach_buffer) LARGE(Ssend) LARGE(Ssend_init)
LARGE(Status_set_elements) LARGE(Type_contiguous) LARGE(Type_create_darray)
LARGE(Type_create_hindexed_block) LARGE(Type_create_hindexed) LARGE(Type_create_hvector)
LARGE(Type_create_indexed_block) LARGE(Type_create_struct) LARGE(Type_create_subarray)
LARGE(Type_get_contents) LARGE(Type_get_envelope) LARGE(Type_indexed) LARGE(Type_size)
LARGE(Type_vector) LARGE(Unpack) LARGE(Unpack_external) LARGE(Win_allocate)
LARGE(Win_allocate_shared) LARGE(Win_create) LARGE(Win_shared_query)

// MPICH's and Intel's extensions
MPIX(Allreduce_enqueue) MPIX(Allreduce_enqueue_c) MPIX(Comm_agree) MPIX(Comm_failure_ack)
MPIX(Comm_failure_get_acked) MPIX(Comm_get_failed) MPIX(Comm_get_stream) MPIX(Comm_revoke)
MPIX(Comm_shrink) MPIX(Comm_test_threadcomm) MPIX(Delete_error_class) MPIX(Delete_error_code)
MPIX(Delete_error_string) MPIX(File_create_errhandler_x) MPIX(GPU_query_support) MPIX(Get_notify)
MPIX(Get_notify_c) MPIX(Info_set_hex) MPIX(Irecv_enqueue) MPIX(Irecv_enqueue_c) MPIX(Isend_enqueue)
MPIX(Isend_enqueue_c) MPIX(Put_notify) MPIX(Put_notify_c) MPIX(Query_cuda_support)
MPIX(Query_hip_support) MPIX(Query_ze_support) MPIX(Recv_enqueue) MPIX(Recv_enqueue_c)
MPIX(Request_is_complete) MPIX(Send_enqueue) MPIX(Send_enqueue_c) MPIX(Session_create_errhandler_x)
MPIX(Start_progress_thread) MPIX(Stop_progress_thread) MPIX(Stream_comm_create)
MPIX(Stream_comm_create_multiplex) MPIX(Stream_create) MPIX(Stream_free) MPIX(Stream_irecv)
MPIX(Stream_irecv_c) MPIX(Stream_isend) MPIX(Stream_isend_c) MPIX(Stream_progress) MPIX(Stream_recv)
MPIX(Stream_recv_c) MPIX(Stream_send) MPIX(Stream_send_c) MPIX(Threadcomm_finish)
MPIX(Threadcomm_free) MPIX(Threadcomm_init) MPIX(Threadcomm_start) MPIX(Wait_enqueue)
MPIX(Waitall_enqueue) MPIX(Win_create_errhandler_x) MPIX(Win_create_notify) MPIX(Win_free_notify)
MPIX(Win_get_notify) MPIX(Win_get_notify_request) MPIX(Win_set_notify)
// clang-format on
}
#pragma GCC visibility pop
#undef MPIX
#undef LARGE
#undef NEWER
#undef OPTIONAL
