# shellcheck shell=bash
# on: namespaces 2
# needs: conda:hypre
# shellcheck source=tests/applications/common.bash
source "${tests:?}/applications/common.bash"

test_poisson_across_nodes() {
  local hypre=$TESTBED_CACHE/peers/hypre
  cc -O1 "$tests/applications/poisson.c" -I"$hypre/include" -L"$hypre/lib" -Wl,-rpath,"$hypre/lib" -lHYPRE -lmpi -lm -o poisson
  OMP_NUM_THREADS=1 swapped -hosts node1:3,node2:2 ./poisson
  expect_success
  expect_equal "$(uniq -c out | xargs)" "5 0 wrong, error 0, fast"
  expect_report .snapshot.missing_calls '[]'
}
