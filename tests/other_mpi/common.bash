# shellcheck shell=bash
# For the tests of other MPIs. A program's name ends in its MPI: -debian (MPICH 4), -mpich, -mvapich,
# -impi, -openmpi or -openmpi4 (Debian's).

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

# The nodes share two processors, which no one agent can tell.
export OMPI_MCA_mpi_yield_when_idle=1
# shellcheck source=tests/other_mpi/debians.bash
source "${tests:?}/other_mpi/debians.bash"

# A second network, v0, which leads nowhere.
add_a_dead_network() {
  for node in 1 2; do
    on "node$node" "ip link add v0 type veth peer name v1; ip address add 198.51.100.$node/24 dev v0; ip link set v0 up; ip link set v1 up"
  done
}

# Runs a command with the variables that the last report's fix names.
with_the_fix() {
  local variables
  variables=$(jq -r '.findings[0].fix' report.json | grep -oE '\b[A-Z][A-Za-z0-9_]+=[^ ;]*[^ ;,]') || fail "the fix sets nothing"
  # shellcheck disable=SC2163,SC2086
  export $variables
  "$@"
}
