# shellcheck shell=bash
# on: namespaces 2
# needs: conda:mpi4py
# shellcheck source=tests/applications/common.bash
source "${tests:?}/applications/common.bash"

python=$TESTBED_CACHE/peers/mpi4py/bin/python

on_three_ranks() {
  swapped -hosts "$1" "$python" -m mpi4py.bench helloworld
  expect_success
  expect_lines "Hello, World! I am process "{"0 of 3 on node1","1 of 3 on node1","2 of 3 on $2"}.
  for size in 1 1000000; do
    swapped -hosts "$1" "$python" -m mpi4py.bench ringtest -n "$size" -l 5
    expect_success
    expect_out "(3 processes, $size bytes)"
    expect_equal "$(cat out err | grep -c 'does not match')" 0
  done
  swapped -hosts "$1" "$python" -m mpi4py "$tests/applications/objects.py"
  expect_success
  expect_lines "rank "{0,1,2}" passed"
}

test_on_one_node() { on_three_ranks node1:3 node1; }

test_across_nodes() { on_three_ranks node1:2,node2 node2; }

test_a_cartesian_halo_exchange() {
  swapped -hosts node1:4,node2:2 "$python" -m mpi4py "$tests/applications/halo.py"
  expect_success
  expect_lines "rank "{0..3}" passed, 4 on its node" "rank "{4,5}" passed, 2 on its node"
}

# It would call a stub, where it now falls back on an older function.
test_no_weak_import_is_a_plain_stub() {
  nm -D --undefined-only "$TESTBED_CACHE"/peers/mpi4py/lib/python3.12/site-packages/mpi4py/MPI.*.so |
    sed -n 's/^ *w \(MPI_.*\)/\1/p' >weak
  has_lines 200 . weak || fail "too few weak imports were found"
  nm -D --defined-only "$prefix/lib/libminimpi.so" | sed -n 's/.* T \(.*\)@MINIMPI_ABSENT/\1/p' >defined
  has_lines 100 MPI_ defined || fail "too few definitions were found"
  expect_no_match -Fxf weak defined
}
