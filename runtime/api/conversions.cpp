// Handles between C and Fortran. They are the same integer in both.
#include <mpi.h>

#define SAME_INTEGER(name)                                                        \
  extern "C" [[gnu::weak, gnu::alias("PMPI_" #name)]] int MPI_##name(int handle); \
  extern "C" int PMPI_##name(int handle) { return handle; }
#define CONVERSIONS(kind) SAME_INTEGER(kind##_c2f) SAME_INTEGER(kind##_f2c)

CONVERSIONS(Comm)
CONVERSIONS(Errhandler)
CONVERSIONS(Group)
CONVERSIONS(Info)
CONVERSIONS(Message)
CONVERSIONS(Op)
CONVERSIONS(Request)
CONVERSIONS(Type)

#undef CONVERSIONS
#undef SAME_INTEGER
