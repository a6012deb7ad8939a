# shellcheck shell=bash
# on: namespaces 2

both=(--transport tcp -hosts "node1:2,node2:2")

test_exit_before_init() {
  job "${both[@]}" misbehave 2 before exit 0
  expect_status 70
  expect_finding rank-left-early node2 2
  expect_err 'last said "about to exit"'
  expect_no_deadline_passed
}

test_a_wrapper_that_never_runs_the_program() {
  # shellcheck disable=SC2016
  job "${both[@]}" sh -c '[ $PMI_RANK = 1 ] && exit 4; hello'
  expect_status 4
  expect_finding rank-left-early node1 1
}

test_exit_without_finalize() {
  job "${both[@]}" misbehave 3 during exit 0
  expect_status 70
  expect_finding rank-left-early node2 3
  expect_err "without MPI_Finalize"
}

test_a_wrapper_that_outlives_the_program() {
  job "${both[@]}" sh -c 'misbehave 0 during exit 0; sleep 7777'
  expect_finding rank-left-early node1 0
  expect_no_deadline_passed
}

test_killed() {
  job "${both[@]}" misbehave 2 during kill 9
  expect_status 137
  expect_finding rank-crashed node2 2
}
