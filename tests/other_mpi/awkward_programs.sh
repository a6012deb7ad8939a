# shellcheck shell=bash
# on: namespaces 2 unsanitized
# Programs of Debian's MPICH that need more than the usual.

export UCX_TLS=tcp,self

# build NAME STATEMENTS [FLAG...]: a program that does this between MPI_Init and MPI_Finalize.
build() {
  printf '#include <mpi.h>\n#include <stdio.h>\nint main(void) { MPI_Init(0, 0); %s; return MPI_Finalize(); }\n' "$2" >"$1.c"
  mpicc.mpich "$1.c" -o "$1" "${@:3}"
}

test_each_program_has_its_appnum() {
  build tell 'int *number, set; MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &set); printf("%d\n", set ? *number : -1)'
  job -hosts node1:2,node2:2 -n 1 ./tell : -n 2 ./tell : -n 1 ./tell
  expect_lines 0 1 1 2
}

test_a_symbol_that_the_other_mpi_lacks() {
  build tool 'int count; MPI_T_pvar_get_num(&count)'
  job --mpi minimpi ./tool
  expect_finding library-missing localhost 0
  expect_err "the program needs MPI_T_pvar_get_num, which minimpi"
  expect_no_match install err
}

test_a_symbol_that_one_nodes_library_lacks() {
  echo 'void solve(void) {}' | cc -shared -fPIC -x c - -o libsolver.so
  cc -shared -x c /dev/null -o older.so
  on node2 "mount --bind '$PWD/older.so' '$PWD/libsolver.so'"
  build user 'void solve(void); solve()' -L. -lsolver
  LD_LIBRARY_PATH=. job -hosts node1,node2 ./user
  expect_finding library-missing node2 1
  expect_err "no library on node2 has the symbol solve"
}

test_a_static_mpi_cannot_be_swapped() {
  build static '' -s -Wl,-Bstatic -lmpich -Wl,-Bdynamic -lhwloc -lucp -lucs -lm -Wl,--as-needed
  for library in minimpi /usr; do
    job --mpi "$library" -np 2 ./static
    expect_finding library-not-swapped localhost
    expect_err "is linked statically, so it cannot be swapped"
    expect_no_match -E 'answered by minimpi|every rank runs on' err
  done
}
