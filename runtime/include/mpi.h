/* minimpi: a subset of MPI, with MPICH's ABI. docs/mpi-subset.md lists what is here.
 * No value or layout in this file may change. */
#ifndef MINIMPI_MPI_H
#define MINIMPI_MPI_H

#define MINIMPI 1
#define MPI_VERSION 3
#define MPI_SUBVERSION 1

typedef long MPI_Aint;
typedef long MPI_Count;
typedef long MPI_Offset;
typedef int MPI_Fint;

typedef int MPI_Comm;
#define MPI_COMM_NULL ((MPI_Comm)0x04000000)
#define MPI_COMM_WORLD ((MPI_Comm)0x44000000)
#define MPI_COMM_SELF ((MPI_Comm)0x44000001)
#define MPI_COMM_TYPE_SHARED 1
#define MPI_COMM_TYPE_HW_GUIDED 2
#define MPI_COMM_TYPE_HW_UNGUIDED 3

#define MPI_GRAPH 1
#define MPI_CART 2
#define MPI_DIST_GRAPH 3

typedef int MPI_Group;
#define MPI_GROUP_NULL ((MPI_Group)0x08000000)
#define MPI_GROUP_EMPTY ((MPI_Group)0x48000000)

#define MPI_IDENT 0
#define MPI_CONGRUENT 1
#define MPI_SIMILAR 2
#define MPI_UNEQUAL 3

typedef int MPI_Request;
#define MPI_REQUEST_NULL ((MPI_Request)0x2c000000)

typedef int MPI_Message;
#define MPI_MESSAGE_NULL ((MPI_Message)0x2c000000)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x6c000000)

typedef int MPI_Info;
#define MPI_INFO_NULL ((MPI_Info)0x1c000000)
#define MPI_INFO_ENV ((MPI_Info)0x5c000001)

#define MPI_KEYVAL_INVALID 0x24000000
#define MPI_TAG_UB 0x64400001
#define MPI_HOST 0x64400003
#define MPI_IO 0x64400005
#define MPI_WTIME_IS_GLOBAL 0x64400007
#define MPI_UNIVERSE_SIZE 0x64400009
#define MPI_LASTUSEDCODE 0x6440000b
#define MPI_APPNUM 0x6440000d

typedef int MPI_Errhandler;
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0x14000000)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x54000000)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x54000001)

typedef int MPI_Datatype;
#define MPI_DATATYPE_NULL ((MPI_Datatype)0x0c000000)
/* C */
#define MPI_CHAR ((MPI_Datatype)0x4c000101)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x4c000118)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x4c000102)
#define MPI_WCHAR ((MPI_Datatype)0x4c00040e)
#define MPI_SHORT ((MPI_Datatype)0x4c000203)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x4c000204)
#define MPI_INT ((MPI_Datatype)0x4c000405)
#define MPI_UNSIGNED ((MPI_Datatype)0x4c000406)
#define MPI_LONG ((MPI_Datatype)0x4c000807)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x4c000808)
#define MPI_LONG_LONG_INT ((MPI_Datatype)0x4c000809)
#define MPI_LONG_LONG MPI_LONG_LONG_INT
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x4c000819)
#define MPI_FLOAT ((MPI_Datatype)0x4c00040a)
#define MPI_DOUBLE ((MPI_Datatype)0x4c00080b)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x4c00100c)
#define MPI_INT8_T ((MPI_Datatype)0x4c000137)
#define MPI_INT16_T ((MPI_Datatype)0x4c000238)
#define MPI_INT32_T ((MPI_Datatype)0x4c000439)
#define MPI_INT64_T ((MPI_Datatype)0x4c00083a)
#define MPI_UINT8_T ((MPI_Datatype)0x4c00013b)
#define MPI_UINT16_T ((MPI_Datatype)0x4c00023c)
#define MPI_UINT32_T ((MPI_Datatype)0x4c00043d)
#define MPI_UINT64_T ((MPI_Datatype)0x4c00083e)
#define MPI_C_BOOL ((MPI_Datatype)0x4c00013f)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)0x4c000840)
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001041)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002042)
/* C++ */
#define MPI_CXX_BOOL ((MPI_Datatype)0x4c000133)
#define MPI_CXX_FLOAT_COMPLEX ((MPI_Datatype)0x4c000834)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001035)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x4c002036)
/* Fortran */
#define MPI_CHARACTER ((MPI_Datatype)0x4c00011a)
#define MPI_LOGICAL ((MPI_Datatype)0x4c00041d)
#define MPI_INTEGER ((MPI_Datatype)0x4c00041b)
#define MPI_INTEGER1 ((MPI_Datatype)0x4c00012d)
#define MPI_INTEGER2 ((MPI_Datatype)0x4c00022f)
#define MPI_INTEGER4 ((MPI_Datatype)0x4c000430)
#define MPI_INTEGER8 ((MPI_Datatype)0x4c000831)
#define MPI_REAL ((MPI_Datatype)0x4c00041c)
#define MPI_REAL4 ((MPI_Datatype)0x4c000427)
#define MPI_REAL8 ((MPI_Datatype)0x4c000829)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x4c00081f)
#define MPI_COMPLEX ((MPI_Datatype)0x4c00081e)
#define MPI_COMPLEX8 ((MPI_Datatype)0x4c000828)
#define MPI_COMPLEX16 ((MPI_Datatype)0x4c00102a)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x4c001022)
/* Any language */
#define MPI_BYTE ((MPI_Datatype)0x4c00010d)
#define MPI_PACKED ((MPI_Datatype)0x4c00010f)
#define MPI_AINT ((MPI_Datatype)0x4c000843)
#define MPI_OFFSET ((MPI_Datatype)0x4c000844)
#define MPI_COUNT ((MPI_Datatype)0x4c000845)
/* A value and an index, for MPI_MINLOC and MPI_MAXLOC */
#define MPI_2INT ((MPI_Datatype)0x4c000816)
#define MPI_2INTEGER ((MPI_Datatype)0x4c000820)
#define MPI_2REAL ((MPI_Datatype)0x4c000821)
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x4c001023)
#define MPI_FLOAT_INT ((MPI_Datatype)0x8c000000)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x8c000001)
#define MPI_LONG_INT ((MPI_Datatype)0x8c000002)
#define MPI_SHORT_INT ((MPI_Datatype)0x8c000003)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x8c000004)

#define MPI_TYPECLASS_REAL 1
#define MPI_TYPECLASS_INTEGER 2
#define MPI_TYPECLASS_COMPLEX 3

#define MPI_ORDER_C 56
#define MPI_ORDER_FORTRAN 57
#define MPI_DISTRIBUTE_BLOCK 121
#define MPI_DISTRIBUTE_CYCLIC 122
#define MPI_DISTRIBUTE_NONE 123
#define MPI_DISTRIBUTE_DFLT_DARG (-49767)

typedef int MPI_Op;
#define MPI_OP_NULL ((MPI_Op)0x18000000)
#define MPI_MAX ((MPI_Op)0x58000001)
#define MPI_MIN ((MPI_Op)0x58000002)
#define MPI_SUM ((MPI_Op)0x58000003)
#define MPI_PROD ((MPI_Op)0x58000004)
#define MPI_LAND ((MPI_Op)0x58000005)
#define MPI_BAND ((MPI_Op)0x58000006)
#define MPI_LOR ((MPI_Op)0x58000007)
#define MPI_BOR ((MPI_Op)0x58000008)
#define MPI_LXOR ((MPI_Op)0x58000009)
#define MPI_BXOR ((MPI_Op)0x5800000a)
#define MPI_MINLOC ((MPI_Op)0x5800000b)
#define MPI_MAXLOC ((MPI_Op)0x5800000c)

typedef struct MPI_Status {
  int count_lo;
  int count_hi_and_cancelled;
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
} MPI_Status;
#define MPI_STATUS_IGNORE ((MPI_Status*)1)
#define MPI_STATUSES_IGNORE ((MPI_Status*)1)

#define MPI_PROC_NULL (-1)
#define MPI_ANY_SOURCE (-2)
#define MPI_ANY_TAG (-1)
#define MPI_UNDEFINED (-32766)
#define MPI_BOTTOM ((void*)0)
#define MPI_IN_PLACE ((void*)-1)

#define MPI_MAX_PROCESSOR_NAME 128
#define MPI_MAX_OBJECT_NAME 128
#define MPI_MAX_INFO_KEY 255
#define MPI_MAX_INFO_VAL 1024
#define MPI_MAX_ERROR_STRING 512
#define MPI_MAX_LIBRARY_VERSION_STRING 8192

#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE 3

#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_ROOT 7
#define MPI_ERR_GROUP 8
#define MPI_ERR_OP 9
#define MPI_ERR_TOPOLOGY 10
#define MPI_ERR_DIMS 11
#define MPI_ERR_ARG 12
#define MPI_ERR_UNKNOWN 13
#define MPI_ERR_TRUNCATE 14
#define MPI_ERR_OTHER 15
#define MPI_ERR_INTERN 16
#define MPI_ERR_IN_STATUS 17
#define MPI_ERR_PENDING 18
#define MPI_ERR_REQUEST 19
#define MPI_ERR_INFO 28
#define MPI_ERR_INFO_KEY 29
#define MPI_ERR_INFO_VALUE 30
#define MPI_ERR_INFO_NOKEY 31
#define MPI_ERR_NO_MEM 34
#define MPI_ERR_UNSUPPORTED_OPERATION 44
#define MPI_ERR_KEYVAL 48
#define MPI_T_ERR_NOT_INITIALIZED 60
#define MPI_T_ERR_INVALID_NAME 73
#define MPI_T_ERR_INVALID 74
#define MPI_ERR_LASTCODE 0x3fffffff

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef void(MPI_User_function)(void* invec, void* inoutvec, int* len, MPI_Datatype* datatype);
typedef void(MPI_Comm_errhandler_function)(MPI_Comm* comm, int* errorcode, ...);
typedef int(MPI_Comm_copy_attr_function)(MPI_Comm oldcomm, int keyval, void* extra_state,
                                         void* value_in, void* value_out, int* flag);
typedef int(MPI_Comm_delete_attr_function)(MPI_Comm comm, int keyval, void* value,
                                           void* extra_state);

MPI_Comm_copy_attr_function MPIR_Dup_fn;
#define MPI_COMM_DUP_FN (&MPIR_Dup_fn)
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function*)0)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function*)0)

/* The subset. Each function has a second name, PMPI_, for profilers that replace the first. */
#define MINIMPI_FUNCTION(result, name, parameters) \
  result MPI_##name parameters;                    \
  result PMPI_##name parameters

/* clang-format off */

/* Start and end */
MINIMPI_FUNCTION(int, Init, (int* argc, char*** argv));
MINIMPI_FUNCTION(int, Init_thread, (int* argc, char*** argv, int required, int* provided));
MINIMPI_FUNCTION(int, Initialized, (int* flag));
MINIMPI_FUNCTION(int, Finalize, (void));
MINIMPI_FUNCTION(int, Finalized, (int* flag));
MINIMPI_FUNCTION(int, Abort, (MPI_Comm comm, int errorcode));

/* Environment */
MINIMPI_FUNCTION(int, Query_thread, (int* provided));
MINIMPI_FUNCTION(int, Get_processor_name, (char* name, int* resultlen));
MINIMPI_FUNCTION(int, Get_version, (int* version, int* subversion));
MINIMPI_FUNCTION(int, Get_library_version, (char* version, int* resultlen));
MINIMPI_FUNCTION(double, Wtime, (void));
MINIMPI_FUNCTION(double, Wtick, (void));
MINIMPI_FUNCTION(int, Alloc_mem, (MPI_Aint size, MPI_Info info, void* baseptr));
MINIMPI_FUNCTION(int, Free_mem, (void* base));

/* Messages */
MINIMPI_FUNCTION(int, Send, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                             MPI_Comm comm));
MINIMPI_FUNCTION(int, Ssend, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                              MPI_Comm comm));
MINIMPI_FUNCTION(int, Rsend, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                              MPI_Comm comm));
MINIMPI_FUNCTION(int, Isend, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                              MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Issend, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                               MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Irsend, (const void* buf, int count, MPI_Datatype datatype, int dest, int tag,
                               MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Recv, (void* buf, int count, MPI_Datatype datatype, int source, int tag,
                             MPI_Comm comm, MPI_Status* status));
MINIMPI_FUNCTION(int, Irecv, (void* buf, int count, MPI_Datatype datatype, int source, int tag,
                              MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Sendrecv, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                 int dest, int sendtag, void* recvbuf, int recvcount,
                                 MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                                 MPI_Status* status));
MINIMPI_FUNCTION(int, Sendrecv_replace, (void* buf, int count, MPI_Datatype datatype, int dest,
                                         int sendtag, int source, int recvtag, MPI_Comm comm,
                                         MPI_Status* status));
MINIMPI_FUNCTION(int, Probe, (int source, int tag, MPI_Comm comm, MPI_Status* status));
MINIMPI_FUNCTION(int, Iprobe, (int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status));
MINIMPI_FUNCTION(int, Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message* message,
                               MPI_Status* status));
MINIMPI_FUNCTION(int, Mrecv, (void* buf, int count, MPI_Datatype datatype, MPI_Message* message,
                              MPI_Status* status));
MINIMPI_FUNCTION(int, Get_count, (const MPI_Status* status, MPI_Datatype datatype, int* count));

/* Requests */
MINIMPI_FUNCTION(int, Wait, (MPI_Request* request, MPI_Status* status));
MINIMPI_FUNCTION(int, Waitall, (int count, MPI_Request* requests, MPI_Status* statuses));
MINIMPI_FUNCTION(int, Waitany, (int count, MPI_Request* requests, int* index, MPI_Status* status));
MINIMPI_FUNCTION(int, Waitsome, (int incount, MPI_Request* requests, int* outcount, int* indices,
                                 MPI_Status* statuses));
MINIMPI_FUNCTION(int, Test, (MPI_Request* request, int* flag, MPI_Status* status));
MINIMPI_FUNCTION(int, Testall, (int count, MPI_Request* requests, int* flag, MPI_Status* statuses));
MINIMPI_FUNCTION(int, Testany, (int count, MPI_Request* requests, int* index, int* flag,
                                MPI_Status* status));
MINIMPI_FUNCTION(int, Testsome, (int incount, MPI_Request* requests, int* outcount, int* indices,
                                 MPI_Status* statuses));
MINIMPI_FUNCTION(int, Request_free, (MPI_Request* request));
MINIMPI_FUNCTION(int, Cancel, (MPI_Request* request));
MINIMPI_FUNCTION(int, Test_cancelled, (const MPI_Status* status, int* flag));

/* Persistent requests */
MINIMPI_FUNCTION(int, Send_init, (const void* buf, int count, MPI_Datatype datatype, int dest,
                                  int tag, MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Ssend_init, (const void* buf, int count, MPI_Datatype datatype, int dest,
                                   int tag, MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Rsend_init, (const void* buf, int count, MPI_Datatype datatype, int dest,
                                   int tag, MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Recv_init, (void* buf, int count, MPI_Datatype datatype, int source, int tag,
                                  MPI_Comm comm, MPI_Request* request));
MINIMPI_FUNCTION(int, Start, (MPI_Request* request));
MINIMPI_FUNCTION(int, Startall, (int count, MPI_Request* requests));

/* Collectives */
MINIMPI_FUNCTION(int, Barrier, (MPI_Comm comm));
MINIMPI_FUNCTION(int, Bcast, (void* buffer, int count, MPI_Datatype datatype, int root,
                              MPI_Comm comm));
MINIMPI_FUNCTION(int, Gather, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                               void* recvbuf, int recvcount, MPI_Datatype recvtype, int root,
                               MPI_Comm comm));
MINIMPI_FUNCTION(int, Gatherv, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                void* recvbuf, const int* recvcounts, const int* displs,
                                MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_FUNCTION(int, Scatter, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                void* recvbuf, int recvcount, MPI_Datatype recvtype, int root,
                                MPI_Comm comm));
MINIMPI_FUNCTION(int, Scatterv, (const void* sendbuf, const int* sendcounts, const int* displs,
                                 MPI_Datatype sendtype, void* recvbuf, int recvcount,
                                 MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_FUNCTION(int, Allgather, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                  void* recvbuf, int recvcount, MPI_Datatype recvtype,
                                  MPI_Comm comm));
MINIMPI_FUNCTION(int, Allgatherv, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                   void* recvbuf, const int* recvcounts, const int* displs,
                                   MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_FUNCTION(int, Alltoall, (const void* sendbuf, int sendcount, MPI_Datatype sendtype,
                                 void* recvbuf, int recvcount, MPI_Datatype recvtype,
                                 MPI_Comm comm));
MINIMPI_FUNCTION(int, Alltoallv, (const void* sendbuf, const int* sendcounts, const int* sdispls,
                                  MPI_Datatype sendtype, void* recvbuf, const int* recvcounts,
                                  const int* rdispls, MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_FUNCTION(int, Alltoallw, (const void* sendbuf, const int* sendcounts, const int* sdispls,
                                  const MPI_Datatype* sendtypes, void* recvbuf,
                                  const int* recvcounts, const int* rdispls,
                                  const MPI_Datatype* recvtypes, MPI_Comm comm));

/* Reductions */
MINIMPI_FUNCTION(int, Reduce, (const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                               MPI_Op op, int root, MPI_Comm comm));
MINIMPI_FUNCTION(int, Allreduce, (const void* sendbuf, void* recvbuf, int count,
                                  MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
MINIMPI_FUNCTION(int, Reduce_scatter, (const void* sendbuf, void* recvbuf, const int* recvcounts,
                                       MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
MINIMPI_FUNCTION(int, Reduce_scatter_block, (const void* sendbuf, void* recvbuf, int recvcount,
                                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm));
MINIMPI_FUNCTION(int, Scan, (const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                             MPI_Op op, MPI_Comm comm));
MINIMPI_FUNCTION(int, Exscan, (const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype,
                               MPI_Op op, MPI_Comm comm));
MINIMPI_FUNCTION(int, Reduce_local, (const void* inbuf, void* inoutbuf, int count,
                                     MPI_Datatype datatype, MPI_Op op));
MINIMPI_FUNCTION(int, Op_create, (MPI_User_function* user_fn, int commute, MPI_Op* op));
MINIMPI_FUNCTION(int, Op_free, (MPI_Op* op));

/* Communicators */
MINIMPI_FUNCTION(int, Comm_rank, (MPI_Comm comm, int* rank));
MINIMPI_FUNCTION(int, Comm_size, (MPI_Comm comm, int* size));
MINIMPI_FUNCTION(int, Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int* result));
MINIMPI_FUNCTION(int, Comm_test_inter, (MPI_Comm comm, int* flag));
MINIMPI_FUNCTION(int, Comm_dup, (MPI_Comm comm, MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Comm_split_type, (MPI_Comm comm, int split_type, int key, MPI_Info info,
                                        MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Comm_create_group, (MPI_Comm comm, MPI_Group group, int tag,
                                          MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Comm_set_name, (MPI_Comm comm, const char* comm_name));
MINIMPI_FUNCTION(int, Comm_get_name, (MPI_Comm comm, char* comm_name, int* resultlen));
MINIMPI_FUNCTION(int, Comm_set_info, (MPI_Comm comm, MPI_Info info));
MINIMPI_FUNCTION(int, Comm_get_info, (MPI_Comm comm, MPI_Info* info_used));
MINIMPI_FUNCTION(int, Comm_free, (MPI_Comm* comm));

/* Cartesian topologies */
MINIMPI_FUNCTION(int, Dims_create, (int nnodes, int ndims, int* dims));
MINIMPI_FUNCTION(int, Cart_create, (MPI_Comm comm_old, int ndims, const int* dims,
                                    const int* periods, int reorder, MPI_Comm* comm_cart));
MINIMPI_FUNCTION(int, Cart_sub, (MPI_Comm comm, const int* remain_dims, MPI_Comm* newcomm));
MINIMPI_FUNCTION(int, Cart_map, (MPI_Comm comm, int ndims, const int* dims, const int* periods,
                                 int* newrank));
MINIMPI_FUNCTION(int, Topo_test, (MPI_Comm comm, int* status));
MINIMPI_FUNCTION(int, Cartdim_get, (MPI_Comm comm, int* ndims));
MINIMPI_FUNCTION(int, Cart_get, (MPI_Comm comm, int maxdims, int* dims, int* periods, int* coords));
MINIMPI_FUNCTION(int, Cart_coords, (MPI_Comm comm, int rank, int maxdims, int* coords));
MINIMPI_FUNCTION(int, Cart_rank, (MPI_Comm comm, const int* coords, int* rank));
MINIMPI_FUNCTION(int, Cart_shift, (MPI_Comm comm, int direction, int disp, int* rank_source,
                                   int* rank_dest));

/* Groups */
MINIMPI_FUNCTION(int, Comm_group, (MPI_Comm comm, MPI_Group* group));
MINIMPI_FUNCTION(int, Group_size, (MPI_Group group, int* size));
MINIMPI_FUNCTION(int, Group_rank, (MPI_Group group, int* rank));
MINIMPI_FUNCTION(int, Group_compare, (MPI_Group group1, MPI_Group group2, int* result));
MINIMPI_FUNCTION(int, Group_incl, (MPI_Group group, int n, const int* ranks, MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_excl, (MPI_Group group, int n, const int* ranks, MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_range_incl, (MPI_Group group, int n, int ranges[][3],
                                         MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_range_excl, (MPI_Group group, int n, int ranges[][3],
                                         MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_intersection, (MPI_Group group1, MPI_Group group2,
                                           MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
MINIMPI_FUNCTION(int, Group_translate_ranks, (MPI_Group group1, int n, const int* ranks1,
                                              MPI_Group group2, int* ranks2));
MINIMPI_FUNCTION(int, Group_free, (MPI_Group* group));

/* Attributes */
MINIMPI_FUNCTION(int, Comm_create_keyval, (MPI_Comm_copy_attr_function* copy_fn,
                                           MPI_Comm_delete_attr_function* delete_fn, int* keyval,
                                           void* extra_state));
MINIMPI_FUNCTION(int, Comm_free_keyval, (int* keyval));
MINIMPI_FUNCTION(int, Comm_set_attr, (MPI_Comm comm, int keyval, void* attribute_val));
MINIMPI_FUNCTION(int, Comm_get_attr, (MPI_Comm comm, int keyval, void* attribute_val, int* flag));
MINIMPI_FUNCTION(int, Comm_delete_attr, (MPI_Comm comm, int keyval));

/* Info objects */
MINIMPI_FUNCTION(int, Info_create, (MPI_Info* info));
MINIMPI_FUNCTION(int, Info_dup, (MPI_Info info, MPI_Info* newinfo));
MINIMPI_FUNCTION(int, Info_free, (MPI_Info* info));
MINIMPI_FUNCTION(int, Info_set, (MPI_Info info, const char* key, const char* value));
MINIMPI_FUNCTION(int, Info_delete, (MPI_Info info, const char* key));
MINIMPI_FUNCTION(int, Info_get, (MPI_Info info, const char* key, int valuelen, char* value,
                                 int* flag));
MINIMPI_FUNCTION(int, Info_get_string, (MPI_Info info, const char* key, int* buflen, char* value,
                                        int* flag));
MINIMPI_FUNCTION(int, Info_get_valuelen, (MPI_Info info, const char* key, int* valuelen,
                                          int* flag));
MINIMPI_FUNCTION(int, Info_get_nkeys, (MPI_Info info, int* nkeys));
MINIMPI_FUNCTION(int, Info_get_nthkey, (MPI_Info info, int n, char* key));

/* Making datatypes */
MINIMPI_FUNCTION(int, Type_contiguous, (int count, MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_vector, (int count, int blocklength, int stride, MPI_Datatype oldtype,
                                    MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_hvector, (int count, int blocklength, MPI_Aint stride,
                                            MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_indexed, (int count, const int* blocklengths, const int* displacements,
                                     MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_hindexed, (int count, const int* blocklengths,
                                             const MPI_Aint* displacements, MPI_Datatype oldtype,
                                             MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_indexed_block, (int count, int blocklength,
                                                  const int* displacements, MPI_Datatype oldtype,
                                                  MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_hindexed_block, (int count, int blocklength,
                                                   const MPI_Aint* displacements,
                                                   MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_struct, (int count, const int* blocklengths,
                                           const MPI_Aint* displacements, const MPI_Datatype* types,
                                           MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_subarray, (int ndims, const int* sizes, const int* subsizes,
                                             const int* starts, int order, MPI_Datatype oldtype,
                                             MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_darray, (int size, int rank, int ndims, const int* gsizes,
                                           const int* distribs, const int* dargs, const int* psizes,
                                           int order, MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_create_resized, (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                                            MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_dup, (MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_commit, (MPI_Datatype* datatype));
MINIMPI_FUNCTION(int, Type_free, (MPI_Datatype* datatype));

/* Using datatypes */
MINIMPI_FUNCTION(int, Type_size, (MPI_Datatype datatype, int* size));
MINIMPI_FUNCTION(int, Type_size_x, (MPI_Datatype datatype, MPI_Count* size));
MINIMPI_FUNCTION(int, Type_get_extent, (MPI_Datatype datatype, MPI_Aint* lb, MPI_Aint* extent));
MINIMPI_FUNCTION(int, Type_get_extent_x, (MPI_Datatype datatype, MPI_Count* lb, MPI_Count* extent));
MINIMPI_FUNCTION(int, Type_get_true_extent, (MPI_Datatype datatype, MPI_Aint* lb,
                                             MPI_Aint* extent));
MINIMPI_FUNCTION(int, Type_get_true_extent_x, (MPI_Datatype datatype, MPI_Count* lb,
                                               MPI_Count* extent));
MINIMPI_FUNCTION(int, Type_get_name, (MPI_Datatype datatype, char* type_name, int* resultlen));
MINIMPI_FUNCTION(int, Type_match_size, (int typeclass, int size, MPI_Datatype* datatype));
MINIMPI_FUNCTION(int, Get_elements, (const MPI_Status* status, MPI_Datatype datatype, int* count));
MINIMPI_FUNCTION(int, Get_elements_x, (const MPI_Status* status, MPI_Datatype datatype,
                                       MPI_Count* count));
MINIMPI_FUNCTION(int, Get_address, (const void* location, MPI_Aint* address));
MINIMPI_FUNCTION(MPI_Aint, Aint_add, (MPI_Aint base, MPI_Aint disp));
MINIMPI_FUNCTION(MPI_Aint, Aint_diff, (MPI_Aint addr1, MPI_Aint addr2));
MINIMPI_FUNCTION(int, Pack, (const void* inbuf, int incount, MPI_Datatype datatype, void* outbuf,
                             int outsize, int* position, MPI_Comm comm));
MINIMPI_FUNCTION(int, Unpack, (const void* inbuf, int insize, int* position, void* outbuf,
                               int outcount, MPI_Datatype datatype, MPI_Comm comm));
MINIMPI_FUNCTION(int, Pack_size, (int incount, MPI_Datatype datatype, MPI_Comm comm, int* size));

/* Datatypes, by their MPI-1 names */
MINIMPI_FUNCTION(int, Type_hvector, (int count, int blocklength, MPI_Aint stride,
                                     MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_hindexed, (int count, int* blocklengths, MPI_Aint* displacements,
                                      MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_struct, (int count, int* blocklengths, MPI_Aint* displacements,
                                    MPI_Datatype* types, MPI_Datatype* newtype));
MINIMPI_FUNCTION(int, Type_extent, (MPI_Datatype datatype, MPI_Aint* extent));
MINIMPI_FUNCTION(int, Type_lb, (MPI_Datatype datatype, MPI_Aint* displacement));
MINIMPI_FUNCTION(int, Type_ub, (MPI_Datatype datatype, MPI_Aint* displacement));
MINIMPI_FUNCTION(int, Address, (void* location, MPI_Aint* address));

/* Errors */
MINIMPI_FUNCTION(int, Comm_create_errhandler, (MPI_Comm_errhandler_function* errhandler_fn,
                                               MPI_Errhandler* errhandler));
MINIMPI_FUNCTION(int, Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
MINIMPI_FUNCTION(int, Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* errhandler));
MINIMPI_FUNCTION(int, Comm_call_errhandler, (MPI_Comm comm, int errorcode));
MINIMPI_FUNCTION(int, Errhandler_free, (MPI_Errhandler* errhandler));
MINIMPI_FUNCTION(int, Error_class, (int errorcode, int* errorclass));
MINIMPI_FUNCTION(int, Error_string, (int errorcode, char* string, int* resultlen));

/* Handles for Fortran */
MINIMPI_FUNCTION(MPI_Fint, Comm_c2f, (MPI_Comm comm));
MINIMPI_FUNCTION(MPI_Comm, Comm_f2c, (MPI_Fint comm));
MINIMPI_FUNCTION(MPI_Fint, Errhandler_c2f, (MPI_Errhandler errhandler));
MINIMPI_FUNCTION(MPI_Errhandler, Errhandler_f2c, (MPI_Fint errhandler));
MINIMPI_FUNCTION(MPI_Fint, Group_c2f, (MPI_Group group));
MINIMPI_FUNCTION(MPI_Group, Group_f2c, (MPI_Fint group));
MINIMPI_FUNCTION(MPI_Fint, Info_c2f, (MPI_Info info));
MINIMPI_FUNCTION(MPI_Info, Info_f2c, (MPI_Fint info));
MINIMPI_FUNCTION(MPI_Fint, Message_c2f, (MPI_Message message));
MINIMPI_FUNCTION(MPI_Message, Message_f2c, (MPI_Fint message));
MINIMPI_FUNCTION(MPI_Fint, Op_c2f, (MPI_Op op));
MINIMPI_FUNCTION(MPI_Op, Op_f2c, (MPI_Fint op));
MINIMPI_FUNCTION(MPI_Fint, Request_c2f, (MPI_Request request));
MINIMPI_FUNCTION(MPI_Request, Request_f2c, (MPI_Fint request));
MINIMPI_FUNCTION(MPI_Fint, Type_c2f, (MPI_Datatype datatype));
MINIMPI_FUNCTION(MPI_Datatype, Type_f2c, (MPI_Fint datatype));

/* Tools */
MINIMPI_FUNCTION(int, T_init_thread, (int required, int* provided));
MINIMPI_FUNCTION(int, T_finalize, (void));
MINIMPI_FUNCTION(int, T_cvar_get_index, (const char* name, int* cvar_index));
/* clang-format on */

#undef MINIMPI_FUNCTION
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
