# shellcheck shell=bash
# Programs that were built for MPICH or MVAPICH, run as their packages install them.

# Guests inherit no environment, but know where their image is.
: "${TESTBED_CACHE:=$(dirname "$(</run/testbed/image)")}"
osu=$TESTBED_CACHE/peers/mvapich/libexec/osu-micro-benchmarks/mpi

# Only minimpi's ranks name their library, so this also proves that none ran on its own MPI.
swapped() {
  job --mpi minimpi --timeout 150 "$@"
  expect_report '[.snapshot.ranks[].state.library.path] | unique' "[\"${prefix:?}/lib/libminimpi.so.1\"]"
}

# netpipe LARGEST PLACEMENT...
netpipe() {
  local mode
  # Plain sends; receives posted first; synchronous sends. Its -z hangs on MPICH too.
  for mode in "" -a -S; do
    swapped "${@:2}" NPmpich2 -i -n 2 -u "$1" $mode
    expect_success
    has_lines 30 'bytes.*times' err || fail "too few sizes were tried"
    expect_equal "$(grep -c 'Integrity check passed' err)" "$(grep -c 'bytes.*times' err)"
  done
}

# osu PROGRAM SMALLEST:LARGEST OPTIONS PLACEMENT...
# It validates what it receives, and every size up to the largest must say "Pass".
osu() {
  local options
  read -ra options <<<"$3"
  swapped "${@:4}" "$osu/$1" -c -u 0 -m "$2" -i 2 -x 1 "${options[@]}"
  expect_success
  grep -qE "^${2#*:} .* Pass" out || fail "the largest size did not pass"
  expect_equal "$(grep -E '^[0-9]' out | grep -vc Pass)" 0
}

# shellcheck disable=SC2034 # for the tests
osu_collectives=(allgather{,v} allreduce alltoall{,v,w} bcast gather{,v} reduce{,_scatter{,_block}} scatter{,v})

scalapack=/usr/lib/$(cc -print-multiarch)/scalapack/mpich-tests

# ScaLAPACK's tests say what failed in several ways, and exit with 0 all the same.
expect_no_scalapack_failures() {
  grep -qi passed out || fail "nothing passed"
  expect_no_match -E '[1-9][0-9]* (tests completed and failed|FAILED)|[0-9] +FAILED$|^ *F(ailed|AILED)' out
  # shellcheck disable=SC2016 # for awk
  expect_nothing_from awk '$1 == "|" && $5 != 0' out
}

# scalapack HOSTS PROGRAM...
scalapack() {
  cp "$scalapack"/*.dat "$scalapack"/PBLAS/*.dat .
  # Its iterative refinement branches on an uninitialised variable, and can deadlock on any MPI.
  sed -i '/Test Cond/s/^T/F/' LU.dat LLT.dat
  for program in "${@:2}"; do
    swapped -hosts "$1" "$scalapack/$program"
    expect_success
    grep -qiE 'end of tests|2 +2 .* PASSED' out || fail "it did not reach its end"
    expect_no_scalapack_failures
  done
}
