# shellcheck shell=bash
# on: namespaces 3
# needs: conda:mpich conda:mvapich
# Watching a rank of another MPI changes nothing, and says nothing that is not so.
# shellcheck source=tests/other_mpi/common.bash
source "${tests:?}/other_mpi/common.bash"

test_a_rank_that_sleeps_in_a_system_call_is_not_woken() {
  job -np 2 habits-mpich sleep
  expect_success
  expect_lines undisturbed undisturbed
  expect_silence
}

test_nor_is_it_by_attach() {
  "$mpich/bin/mpiexec" -np 2 habits-mpich sleep >job.out &
  local launcher=$!
  eventually pgrep -f '^sleep 7'
  run minirun attach habits-mpich
  wait "$launcher"
  expect_equal "$(paste -sd ' ' job.out)" "undisturbed undisturbed"
}

test_a_child_that_calls_mpi_init_is_not_the_rank() {
  for program in habits habits-mpich; do
    job -hosts node1,node2 "$program" child hello-mpich
    expect_success
    expect_out "the child failed"
    expect_remark nested-mpi node1
    fix=$(sed -n 's/.*start it with: //p' err)
    job -hosts node1,node2 "$program" child "$fix hello-mpich"
    expect_lines "rank 0 of 1 on node1" "the child passed"
    expect_no_match nested-mpi err
  done
}

test_a_programs_own_words_are_not_its_mpis() {
  for program in habits habits-mpich; do
    job -np 2 "$program" grumble
    expect_status 3
    expect_finding rank-left-early localhost 1
  done
  # shellcheck disable=SC2016 # the ranks' shells expand it
  job -np 2 sh -c '[ $PMI_RANK = 1 ] || { echo "Fatal error in MPI_Send: error stack:" >&2; exit 1; }; sleep 2; echo survived'
  expect_status 1
  expect_lines survived
  expect_report .findings '[]'
}

test_a_path_that_dies_after_an_earlier_blip() {
  start minirun --report report.json --link-timeout 20 -hosts node2,node3 habits-mpich talk
  eventually has_lines 2 ready
  filter node3 input 'ip saddr 192.0.2.2 drop'
  sleep 3.5
  on node3 nft flush ruleset
  sleep 8
  filter node3 input 'ip saddr 192.0.2.2 drop'
  finish
  expect_err "warning[nodes-unreachable]"
  expect_finding nodes-unreachable node2,node3
}
