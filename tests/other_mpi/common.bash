# shellcheck shell=bash
# For the tests of this directory. A program's name ends in its MPI: -debian, -mpich or -mvapich.

: "${programs:?}"
peers=$(readlink -f "${stage:?}/peers")
# shellcheck disable=SC2034 # each file uses some of these
{
  mpich=$peers/mpich
  mvapich=$peers/mvapich
  four=(-hosts "node1:2,node2:2")
}
# Namespaces share a kernel, and so UCX would try shared memory between them.
[[ -e /run/testbed/image ]] || export UCX_TLS=tcp,self

expect_hello_from_four() { expect_lines "rank "{0,1}" of 4 on node1" "rank "{2,3}" of 4 on node2"; }

# Builds tests/programs/traffic with a peer, as ./traffic-PEER.
build_traffic() {
  cc -g "${tests:?}"/programs/traffic/*.c -I"$peers/$1/include" -L"$peers/$1/lib" -Wl,-rpath,"$peers/$1/lib" -lmpi -o "traffic-$1"
}
