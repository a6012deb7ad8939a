# shellcheck shell=bash
# on: namespaces 2 slow
# needs: conda:mpich conda:openmpi
# Stalls of programs on other MPIs, and jobs that are only slow.
# shellcheck source=tests/other_mpi/watch.bash
source "${tests:?}/other_mpi/watch.bash"
# shellcheck source=tests/faults/stalls.bash
source "$tests/faults/stalls.bash"

# build PEER SOURCE [ARGUMENT...] makes ./app.
build() { cc -g -pthread "${@:2}" -I"$peers/$1/include" -L"$peers/$1/lib" -Wl,-rpath,"$peers/$1/lib" -lmpi -o app; }
stalls=$tests/programs/stalls.c
partings=$tests/other_mpi/sources/partings.c

test_a_skipped_fence_or_collective_write_is_proved() {
  build openmpi "$stalls"
  job -np 3 ./app skipped-fence 1 0
  expect_finding collective-mismatch localhost "$(planted_rank)"
  expect_err "in MPI_Win_fence, on a window of ranks 0-2, called from skip_a_fence at"
  build mpich "$stalls"
  job -np 3 ./app skipped-write 1 0
  expect_finding collective-mismatch localhost "$(planted_rank)"
  expect_err "in MPI_File_write_at_all, on a file of ranks 0-2"
}

test_files_that_are_used_well_leave_the_record_whole() {
  build mpich "$partings"
  job -np 2 ./app files-then-deadlock
  expect_finding deadlock localhost 0,1
}

test_a_collective_that_fails_on_one_rank() {
  build mpich "$partings"
  start minirun "${impatient[@]}" -np 2 ./app read-wrongly
  eventually has_lines 1 '\[collective-failed\]' err
  end_stall
  expect_err "MPI_File_read_at_all returned an error on rank 1 on localhost alone"
}

test_a_window_lock_has_a_holder() {
  build mpich "$stalls"
  stall mpi-stalled minirun "${impatient[@]}" -np 3 ./app window-lock 1 0
  expect_err "has an exclusive lock on rank"
  expect_err "taken in lock_and_write at stalls.c"
}

test_an_idle_thread_takes_away_only_the_proof() {
  build openmpi "$stalls"
  begin_stall deadlock minirun "${impatient[@]}" --stop-after 0 -np 3 ./app idle-thread 1 0
  end_stall
  expect_status 143
  expect_err "is idle, but could yet send"
  expect_err "in await_work at stalls.c"
}

test_ranks_that_all_poll() {
  build openmpi "$stalls"
  for seed in 1 4; do
    stall mpi-stalled miniwatch "${impatient[@]}" "$peers/openmpi/bin/mpiexec" --oversubscribe -n 3 ./app all-poll $seed 0
    expect_err "from rank 2, tag 1"
  done
}

test_a_rank_is_not_said_to_poll_for_what_it_has_stopped_testing() {
  build openmpi "$partings"
  begin_stall mpi-stalled minirun "${impatient[@]}" -np 2 ./app poll-for-others
  end_stall
  expect_err "for an MPI_Irecv from rank 1, tag 200"
  expect_err "for an MPI_Irecv from rank 0, tag 200"
  expect_no_match 'tag 100' err
}

test_a_table_that_has_overflowed_is_named() {
  build openmpi "$partings"
  begin_stall mpi-stalled minirun "${impatient[@]}" -np 2 ./app overflow
  end_stall
  expect_err "it has had more requests than the recorder has room for"
}

test_the_users_line_is_shown_beside_a_librarys() {
  mkdir lib
  cc -shared -fPIC -x c - -I"$mpich/include" -o lib/libsolver.so <<'C'
#include <mpi.h>
static void descend(int depth) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  depth > 0 ? descend(depth - 1) : (void)MPI_Recv(&rank, 1, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
void KSPSolve(void) { descend(60); }
C
  printf '%s\n' '#include <mpi.h>' 'void KSPSolve(void);' 'int main(void) { MPI_Init(0, 0);' 'KSPSolve(); }' >main.c
  build mpich main.c -Llib -lsolver -Wl,-rpath,"$PWD/lib"
  job -np 2 ./app
  expect_finding deadlock localhost 0,1
  expect_err "called from main at main.c:4, in libsolver's KSPSolve"
}

test_the_rank_that_dies_first_under_another_launcher() {
  build mpich "$partings"
  start miniwatch "${impatient[@]}" --patience 0.01 "${hydra[@]}" ./app grow-and-die
  eventually has_lines 1 grown
  # Once this is said, the agents have seen it grow.
  eventually has_lines 1 '^warning\[rank-outside-mpi\]' err
  touch go
  finish
  grep -qE '^warning\[rank-died\]: rank 3 on node2 .* first to die, with 2[0-9]{2} MiB in memory' err || fail "rank 3 is not named"
}

# Attaches to a job that takes steps, until the file "go" ends it.
attach_to_steps() {
  build openmpi "$partings"
  minirun --report own.json -hosts node1:2,node2 ./app "$1" >job.out &
  eventually has_lines 1 begun job.out
  run minirun attach --report report.json --report page.html -hosts node1,node2 app
  touch go
  wait $!
}

test_the_rank_that_others_mostly_wait_for() {
  attach_to_steps one-is-slow
  expect_remark imbalance node1
  expect_out "the other ranks mostly wait for rank 1 on node1"
  expect_out "of its time in MPI_Allreduce"
  expect_page "Time in MPI, by rank"
}

test_verbose_says_so_when_the_job_ends() {
  build openmpi "$partings"
  start miniwatch --verbose "$peers/openmpi/bin/mpiexec" --oversubscribe -n 3 ./app one-is-slow
  eventually has_lines 1 begun
  # Agents take five samples a second, however busy the machine is.
  sleep 12
  touch go
  finish
  expect_err "note[imbalance]: the other ranks mostly wait for rank 1"
}

test_ranks_that_are_slow_in_turn_are_balanced() {
  attach_to_steps slow-in-turns
  expect_report '[([.snapshot.ranks[].profile.in_mpi] | min > 0), [.findings[].code]]' '[true,["status"]]'
}

# A stand-in for a library that loses it: the program swallows its MPI's first long write, and all after it.
test_a_message_that_never_arrives_is_not_the_programs_fault() {
  build openmpi -rdynamic -DSWALLOW "$partings"
  begin_stall mpi-stalled minirun "${impatient[@]}" --mca pml ob1 --mca btl tcp,self -hosts node1,node2 ./app long-message
  end_stall
  expect_err "a message that rank 0 has sent to rank 1 never arrives, though its receive is posted"
  expect_err "the program is not at fault"
  expect_err "minimpi's own probes pass"
}

# Something on the way cuts off any connection to those ports that has carried 2 MB. They are below
# the ports that the kernel hands out, so that no trial meets one by chance.
test_trials_send_such_a_message_again() {
  build mpich "$partings"
  for node in node1 node2; do
    filter "$node" input 'meta l4proto tcp ct original proto-dst 20000-20200 ct bytes > 2000000 drop'
  done
  UCX_TCP_PORT_RANGE=20000-20200 start minirun "${impatient[@]}" --trials 120 --link-timeout 0 -hosts node1,node2 ./app long-message
  until has_lines 1 '^  tried' err; do sleep 0.5; done
  end_stall
  expect_err "hello with a message of 4 MiB"
  expect_err "fix     unset UCX_TCP_PORT_RANGE"
  job -hosts node1,node2 ./app long-message
  expect_success
}

test_a_launchers_own_time_limit_kills_nobody_first() {
  watched "$peers/openmpi/bin/mpiexec" --timeout 5 --oversubscribe -n 2 misbehave-openmpi -1 during await
  expect_err "time limit for job execution has been reached"
  expect_report .snapshot.launch.timeout 5
  expect_no_match rank-died err
}

test_a_deadline_stops_a_deadlock_that_would_be_left_alone() {
  start miniwatch --report report.json --stop-after never --timeout "$(stretched 6)" "$mpich/bin/mpiexec" -n 3 mistakes-mpich receive_first
  finish
  expect_status 70
  expect_err "--timeout"
}
