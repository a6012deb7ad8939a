# shellcheck shell=bash
# on: namespaces 3
# needs: conda:mpich conda:mvapich
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"

# Starts a job that does not end until the file `go` exists.
launch() {
  : >job.out
  "$@" >job.out 2>job.err </dev/null &
  launcher=$!
  eventually has_lines 1 "about to" job.out
}

attach() {
  run minirun attach --report report.json "$@"
  cat out >>err
}

expect_the_job_to_finish() {
  touch go
  wait "$launcher" || fail "the job did not survive: $(cat job.err)"
}

test_a_rank_that_keeps_the_others_in_mpi_init() {
  launch "$mvapich/bin/mpiexec" "${four[@]}" misbehave-mvapich 2 before await
  attach -hosts node1,node2,node3 misbehave-mvapich
  expect_status 70
  expect_finding rank-late node2 2
  expect_report '[.snapshot.ranks[].node]' '[0,0,1,1]'
  expect_err "ranks 0-1,3 on node[1-2]: in MPI_Init, at the launcher's barrier"
  expect_err "act at misbehave.c"
  expect_the_job_to_finish
}

test_under_minirun_with_a_wrapper_and_two_names_for_a_host() {
  launch minirun "${four[@]}" sh -c 'misbehave 3 during await; true'
  attach "$programs/misbehave" -hosts node1,node2,192.0.2.2
  expect_status 0
  expect_report '[.snapshot.ranks[].node]' '[0,0,1,1]'
  expect_remark rank-outside-mpi node2
  expect_err "ranks 0-2 on node[1-2]: in MPI_Barrier"
  expect_the_job_to_finish
}

test_a_stopped_rank_stays_stopped() {
  launch "$mpich/bin/mpiexec" -hosts node1,node2 misbehave-mpich 1 during kill 19
  attach -hosts node1,node2 misbehave-mpich
  expect_finding rank-stopped node2 1
  expect_err "in MPI_Barrier, called from main at misbehave.c:58: spinning"
  stopped=$(jq '.snapshot.ranks[1].state.process.pid' report.json)
  expect_equal "$(ps -o state= -p "$stopped")" T
  kill -CONT "$stopped"
  expect_the_job_to_finish
}

test_a_firewall() {
  wall node2
  "$mvapich/bin/mpiexec" -hosts node1,node2,node3 ring-mvapich 1000 >job.out 2>&1 &
  launcher=$!
  eventually sh -c 'ss -Ht state syn-sent | grep -q .'
  attach -hosts node1,node2,node3 ring-mvapich
  expect_finding firewall node2
  expect_err "its call to 192.0.2.2"
  kill "$launcher"
}

test_a_deadlock_and_a_host_left_out() {
  launch "$mpich/bin/mpiexec" -hosts node1,node2,node3 misbehave-mpich -1 during receive -2
  attach -hosts node1,node3 misbehave-mpich
  expect_finding mpi-stalled ""
  expect_err "warning[ranks-missing]: rank 1 of 3 could not be found"
  expect_equal "$(grep -c 'PMPI_Recv' out)" 1
  kill "$launcher"
}

test_processes_that_no_launcher_has_numbered() {
  launch sh -c 'misbehave -1 during await & misbehave -1 during await && wait $!'
  eventually has_lines 2 "about to" job.out
  attach -hosts node1 misbehave
  expect_remark ranks-unnumbered ""
  expect_report '[.snapshot.ranks[].state.rank]' '[0,1]'
  expect_the_job_to_finish
}

test_no_such_job() {
  attach -hosts node1,node2 nothing
  expect_status 70
  expect_finding no-such-job ""
  run minirun attach -hosts node1
  expect_status 2
}
