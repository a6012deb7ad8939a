#include "runtime/api/call.hpp"

using namespace minimpi;

MINIMPI_DEFINE(Type_size)(MPI_Datatype datatype, int* size) {
  return Call({"Type_size"}, MPI_COMM_WORLD)(
      [&] { required(size, "size") = static_cast<int>(datatype_of(datatype).size); });
}

MINIMPI_DEFINE(Type_get_name)(MPI_Datatype datatype, char* type_name, int* resultlen) {
  return Call({"Type_get_name"}, MPI_COMM_WORLD)([&] {
    return_text(datatype_of(datatype).name, type_name, "type_name", MPI_MAX_OBJECT_NAME, resultlen);
  });
}
