# shellcheck shell=bash
# on: guests
# needs: netpipe-mpich2 conda:mvapich
# shellcheck source=tests/applications/common.bash
source "${tests:?}/applications/common.bash"

expect_device() { expect_report '[.snapshot.agreement.routes[].port.device] | unique' "[\"$1\"]"; }

test_netpipe_over_roce() {
  netpipe 524288 -hosts node1,node2
  expect_device rxe0
}

test_osu_over_roce() {
  osu pt2pt/osu_latency 1:262144 "" -hosts node1,node2
  osu pt2pt/osu_bibw 1:65536 "-W 8" -hosts node1,node2
  for program in allreduce alltoall bcast; do
    osu "collective/osu_$program" 4:65536 "" -hosts node1,node2,node3
  done
  expect_device rxe0
}

test_osu_over_iwarp() {
  osu pt2pt/osu_bw 1:65536 "-W 2" --device siw0 -hosts node1,node2
  osu collective/osu_allgather 4:65536 "" --device siw0 -hosts node1,node2,node3
  expect_device siw0
}
