# shellcheck shell=bash
# on: namespaces 2
# needs: conda:mpich conda:mvapich conda:impi gfortran
# Fortran programs on our library, through the bindings of the MPI that they were built with.
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"

# runs_on_minimpi COMPILER [OPTION...]
runs_on_minimpi() {
  "$1" -fallow-argument-mismatch -w "$tests/other_mpi/sources/everyday.F90" "${@:2}" -o everyday
  job --mpi minimpi -hosts node1,node2 ./everyday
  expect_success
  expect_lines passed passed
  expect_report .snapshot.missing_calls "[{\"file\":\"$PWD/everyday\",\"calls\":[\"MPI_Ibarrier\"]}]"
}

# built_with PEER HEADERS
built_with() { runs_on_minimpi gfortran -I"$2" -L"$peers/$1/lib" -Wl,-rpath,"$peers/$1/lib" -lmpifort -lmpi; }

test_mpich_5() { built_with mpich "$mpich/include"; }

test_mvapich() { built_with mvapich "$mvapich/include"; }

# Intel's package has no mpif.h, and Debian's MPICH's fits it.
test_intel_mpi() { built_with impi "$(pkg-config --variable=includedir mpich)"; }

test_debians_mpich() {
  runs_on_minimpi mpif90.mpich
  runs_on_minimpi mpif90.mpich -DF08
}
