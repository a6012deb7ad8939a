# shellcheck shell=bash
# on: namespaces 1
# needs: conda:openmpi

test_an_open_mpi_program_under_minirun() {
  # shellcheck source=scripts/common.sh
  source "${tests:?}/../scripts/common.sh"
  compile_with_peer openmpi "$tests/../examples/hello.c" -o theirs
  job -np 2 ./theirs
  expect_finding foreign-mpi localhost 0,1
  expect_err libmpi.so.40
}
