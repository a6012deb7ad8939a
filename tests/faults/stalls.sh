# shellcheck shell=bash
# on: namespaces 2 slow asleep
# needs: e2fsprogs
# Stalls that are no cycle of waits, on our own library. tests/harmless has their healthy look-alikes.
# shellcheck source=tests/faults/stalls.bash
source "${tests:?}/faults/stalls.bash"

ours() { stall "$1" minirun "${impatient[@]}" --report page.html -hosts node1:2,node2 stalls "$2" "${3:-1}" 0; }

test_a_rank_that_waits_for_standard_input() {
  ours rank-outside-mpi stdin
  expect_err "others wait for rank 0 on node1, waiting for standard input, in read_input at $(planted_line)"
  expect_page "Who waits for whom" "Stacks, merged" "waiting for standard input"
  expect_no_match -e "Paths between nodes" -e "<script" page.html
  run minirun explain report.json --anonymize --report public.json
  expect_no_match -oE 'node[12]|stalls\.c' public.json
}

test_and_the_warning_is_taken_back_once_it_has_some() {
  begin_stall rank-outside-mpi minirun "${impatient[@]}" -np 3 stalls stdin 1 0
  echo 42 >&3
  finish
  expect_status 0
}

test_a_fifo() {
  ours rank-outside-mpi fifo
  expect_err "waiting for the other end of the FIFO $PWD/stall.1, in open_a_fifo at $(planted_line)"
}

test_a_lock_that_a_waiting_rank_holds() {
  for seed in 1 2; do
    ours rank-outside-mpi flock "$seed"
    expect_err "waiting for a lock on $PWD/stall.$seed, which rank $((($(planted_rank) + 1) % 3)) holds"
  done
}

test_a_child() {
  ours rank-outside-mpi child
  expect_err "waiting for its child cat (pid "
}

test_a_socket() {
  stall rank-outside-mpi minirun "${impatient[@]}" -np 3 stalls socket 1 0
  expect_err "blocked on a socket connected to 127.0.0.1 port "
}

test_a_thread_behind_its_waiting_master() {
  ours rank-outside-mpi mutex
  expect_err "another thread: waiting for a mutex that thread"
  expect_err "in lock_the_mutex at $(planted_line)"
}

test_an_exit_handler() {
  ours rank-outside-mpi exit-handler
  expect_err "past MPI_Finalize, waiting for the other end of the FIFO"
}

test_a_file_system_that_is_frozen() {
  truncate -s 200M disk && mkfs.ext4 -q disk && mkdir scratch && mount -o loop disk scratch
  trap 'fsfreeze -u scratch 2>/dev/null || true; umount -l scratch' EXIT
  start minirun "${impatient[@]}" -wdir "$PWD/scratch" -np 3 stalls healthy-checkpoint 1 30000
  eventually test -s scratch/stall.1
  fsfreeze -f scratch
  eventually has_lines 1 "blocked on $PWD/scratch/stall.1, on the mount $PWD/scratch (ext4)" err
  grep -qE '^warning\[rank-in-kernel\].* blocked for [0-9]+ s' err || fail "the warning has no time"
  fsfreeze -u scratch
  end_stall
}

test_a_loop() {
  stall rank-outside-mpi minirun "${impatient[@]}" --patience 0.02 -np 3 stalls loop 1 0
  expect_err "at work, in never_converge at $(planted_line)"
}

test_a_rank_that_only_polls() {
  ours mpi-stalled one-polls
  expect_err "the odd one out is rank $(planted_rank)"
  expect_err "from rank $((($(planted_rank) + 2) % 3)), tag 1"
}
