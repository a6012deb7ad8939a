# shellcheck shell=bash
# on: namespaces 2

test_our_program_under_a_launcher_that_it_cannot_talk_to() {
  run mpiexec.mpich -np 2 sh -c 'PMI_FD=99 hello'
  ((${status:?} != 0))
  expect_err "error[wrong-launcher]"
  expect_equal "$(grep -c 'rank 0 of 1' out)" 0
  for variable in OMPI_COMM_WORLD_SIZE SLURM_STEP_NUM_TASKS; do
    run env "$variable=2" hello
    expect_status 70
    expect_err "$variable=2"
    run env "$variable=1" hello
    expect_lines "rank 0 of 1 on node1"
  done
}
