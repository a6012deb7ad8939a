# shellcheck shell=bash
# on: namespaces 2

# stuck CODE HOSTS RANKS ARGUMENT...
stuck() {
  job --transport tcp --timeout 100 -hosts node1:2,node2:2 "${@:4}"
  expect_status 70
  expect_finding "${@:1:3}"
}

# The line of mistakes.c that has this text.
line_of() { echo "mistakes.c:$(grep -nF -m 1 "$1" "${tests:?}/programs/mistakes.c" | cut -d : -f 1)"; }

test_large_sends_in_a_ring() {
  stuck deadlock node1,node2 0,1,2,3 mistakes send_first 1048576
  expect_err "0 -> 1 -> 2 -> 3 -> 0"
  expect_err "rank 3 on node2: in MPI_Send to rank 0, tag 5, 1 MiB, called from send_to at $(line_of 'MPI_Send(')"
  expect_err MPI_Sendrecv
}

test_small_sends_work_only_by_buffering() {
  job -np 2 mistakes send_first
  expect_success
  stuck deadlock node1,node2 0,1,2,3 --synchronous-sends mistakes send_first
  job --synchronous-sends -np 3 collectives
  expect_success
}

test_only_the_cycle_is_accused() {
  stuck deadlock node1,node2 1,2 mistakes receive_first
  expect_err "stuck   ranks 0,3"
  expect_err "rank 1 on node1: in MPI_Recv from rank 2, tag 7, 4 B"
}

test_near_misses() {
  stuck deadlock node1 1 mistakes wrong_tag
  expect_err "4 B from rank 0 with tag 1 has arrived, but the tag is another"
  stuck deadlock node1 1 mistakes wrong_communicator
  expect_err "on another communicator"
  stuck deadlock node1 1 mistakes neither_tag
  expect_err "with tag 3 has arrived, but it fits none of the requests"
  stuck finalized-early node1 0 mistakes unrelated_message
  expect_no_match -E 'near miss|sent it tag' err
}

test_communicators_are_shown_by_name() {
  NAME="halo exchange" stuck collective-mismatch node1 1 mistakes named_communicators
  expect_err 'rank 0 on node1: in MPI_Barrier, on communicator "halo exchange" (0.6)'
  expect_err 'rank 1 on node1: in MPI_Recv from rank 0, tag 2, 4 B, on communicator "halo exchange" (0.6)'
  expect_err 'has arrived, but on another communicator, "rows" (0.4)'
  expect_err 'ranks 2-3 on node2: in MPI_Barrier, on a communicator of ranks 0-3,'
  run minirun explain report.json
  expect_out '"halo exchange" (0.6)'
}

test_a_wrong_tag_that_keeps_a_rank_from_a_collective() {
  stuck deadlock node1 1 mistakes wrong_tag_then_sum
  expect_err "waits for tag 2, but rank 0 sent it tag 1"
}

test_a_rank_that_finalizes_early() {
  stuck finalized-early node2 3 mistakes never_sent
  expect_err "in MPI_Wait from rank 3, tag 3, 4 B, called from never_sent at $(line_of 'MPI_Wait(')"
}

test_a_persistent_send_that_is_not_started_again() {
  stuck deadlock node1 0,1 mistakes not_restarted
  expect_err "rank 0 on node1: in MPI_Waitall from rank 1, tag 6, 4 B, called from not_restarted at $(line_of 'MPI_Waitall(')"
}

test_a_skipped_collective() {
  stuck collective-mismatch node2 2 mistakes skip_sum
  expect_err "others wait in MPI_Allreduce"
}

test_a_skipped_collective_that_holds_nobody_up_is_only_warned_of() {
  job --transport tcp -hosts node1:2,node2:2 mistakes skip_broadcast
  expect_success
  expect_remark collective-mismatch node2
  expect_err "rank 3 on node2 reached MPI_Finalize without joining an MPI_Bcast"
}

test_another_collective_or_another_root() {
  stuck collective-mismatch node2 2 mistakes other_collective
  expect_err "rank 2 on node2: in MPI_Barrier"
  job -np 2 mistakes other_root
  expect_finding collective-mismatch localhost 0,1
  expect_err "in MPI_Bcast with root 1"
}

test_the_calls_that_make_communicators_are_collectives_of_their_own() {
  stuck collective-mismatch node2 2 mistakes skip_grid
  expect_err "others wait in MPI_Cart_create"
  stuck collective-mismatch node2 2,3 mistakes other_split
  expect_err "rank 2 on node2: in MPI_Comm_split_type, on a communicator of"
  expect_err "called from other_split at $(line_of MPI_Comm_split_type)"
  expect_err "rank 3 on node2: in MPI_Comm_dup_with_info"
  expect_err "in MPI_Cart_sub"
}

test_a_larger_group_does_not_outvote_a_smaller() {
  stuck collective-mismatch node1,node2 0,1,2,3 mistakes skip_in_group
  expect_err "are not in the same collective call, and wait for each other"
  stuck collective-mismatch node2 3 mistakes barrier_on_a_copy
}

# Crowded ranks meet in shared memory, with no messages to count.
test_collectives_within_a_crowded_node() {
  for mistake in skip_sum other_collective; do
    job --timeout 100 -np $(($(nproc) + 4)) mistakes "$mistake"
    expect_finding collective-mismatch localhost 2
  done
}

test_a_rank_alone_and_with_no_ptrace() {
  run deny_ptrace minirun --report report.json mistakes never_sent
  expect_finding deadlock localhost 0
  expect_err "waits for itself"
  expect_err "never_sent at mistakes.c"
  run minirun explain report.json
  expect_out "never_sent at mistakes.c"
}

test_a_large_job_fits_on_a_screen() {
  be_patient
  job -np 64 mistakes send_first 1048576
  expect_finding deadlock localhost
  expect_err "8 -> 9 -> ... -> 0"
}

test_compare_lays_it_on_the_program() {
  run minirun compare --timeout "$(stretched 3)" --with /usr -np 2 mistakes wrong_tag
  expect_out "The program is at fault: under minimpi"
}
