# shellcheck shell=bash
# on: namespaces 2
# needs: conda:openmpi debian:openmpi4
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"

test_a_node_without_libpmix() {
  libpmix=$(ldd "${prefix:?}/lib/minimpi/minimpi-pmix" | awk '/libpmix/ { print $3 }')
  on node2 mount -t tmpfs none "$(dirname "$(readlink -f "$libpmix")")"
  job -hosts node1,node2 sh -c 'hello-openmpi; true'
  expect_finding pmix-failed node2
  expect_err "libpmix.so.2: cannot open shared object file"
  expect_lines ""
  job "${four[@]}" sh -c 'hello; true'
  expect_hello_from_four
  # The fix.
  job -x "LD_LIBRARY_PATH=$peers/openmpi/lib" "${four[@]}" hello-openmpi
  expect_hello_from_four
}

test_a_firewall() {
  wall node1
  wall node2
  job -hosts node1,node2 ring-openmpi 1000
  expect_finding firewall node1,node2
  expect_no_match UCX_ err
  for node in node1 node2; do on "$node" nft insert rule inet test input tcp dport 50000-50999 accept; done
  with_the_fix job -hosts node1,node2 ring-openmpi 1000
  expect_success
}

test_a_firewall_that_rejects() {
  wall node1 'reject with tcp reset'
  wall node2 'reject with tcp reset'
  debians job -hosts node1,node2 ring-openmpi4 1000
  expect_finding firewall node1,node2
  expect_err btl_tcp_port_min_v4
}

test_the_wrong_interface() {
  add_a_dead_network
  export OMPI_MCA_btl_tcp_if_include=v0
  job -hosts node1,node2 ring-openmpi 1000
  expect_finding wrong-interface node1,node2
  with_the_fix job -hosts node1,node2 ring-openmpi 1000
  expect_success
}

test_a_rank_that_never_arrives() {
  job --init-timeout "$(stretched 3)" -hosts node1,node2 misbehave-openmpi 1 before sleep 100
  expect_finding rank-late node2 1
  expect_err "act at misbehave.c"
}

test_a_library_that_gives_up_in_start_up() {
  job -x OMPI_MCA_pml=nope -hosts node1 hello-openmpi
  expect_finding mpi-failed node1
}

test_another_library_cannot_be_swapped_in() {
  job --mpi minimpi -np 2 hello-openmpi
  expect_finding foreign-mpi localhost 0,1
  expect_err libmpi.so.40
}
