# shellcheck shell=bash
# on: namespaces 2

both=(--transport tcp -hosts "node1:2,node2:2")

line_of() { grep -nF -- "$1" "${tests:?}/programs/$2" | cut -d : -f 1; }

test_in_the_program() {
  job "${both[@]}" misbehave 2 during crash
  expect_status 139
  expect_finding rank-crashed node2 2
  expect_err "the faulting address was 0x40"
  expect_err "act at misbehave.c:$(line_of '*bad_address = 1' misbehave.c)"
  expect_err "main at misbehave.c:"
  expect_err "was built by"
  expect_err "it was running"
  expect_no_deadline_passed
}

test_in_a_call_that_was_given_a_bad_buffer() {
  job -np 2 misbehave 0 during send-garbage 1
  expect_finding rank-crashed localhost 0
  expect_err "it was in MPI_Send"
}

test_equal_stacks_merge_and_need_no_ptrace() {
  run deny_ptrace minirun --report report.json -np 4 sh -c 'misbehave -1 before crash; exit 0'
  expect_status 139
  expect_finding rank-crashed localhost 0,1,2,3
  expect_equal "$(grep -c 'act at misbehave.c' err)" 1
}

test_a_stack_overflow() {
  job "${both[@]}" misbehave 1 during overflow
  expect_finding rank-crashed node1 1
  expect_err "recurse at misbehave.c"
}

test_inside_mpi_init() {
  sabotaged crash 3 "${both[@]}" hello
  expect_finding rank-crashed node2 3
  expect_err "socket at libsaboteur.c"
  expect_err "libsaboteur.so was built by GNU C"
}

test_before_main() {
  # A library that the program needs after libminimpi is initialised before it.
  minicc "$tests/../examples/hello.c" -o early -lminimpi -Wl,--no-as-needed -L"${programs:?}" -lsaboteur -Xlinker -rpath -Xlinker "$programs"
  export SABOTAGE=crash-early SABOTAGE_RANKS=0
  job "${both[@]}" ./early
  expect_finding rank-crashed node1 0
  expect_err "run again with --trace"
  job --trace "${both[@]}" sh -c './early; exit $?'
  expect_status 139
  expect_finding rank-crashed node1 0
  expect_err "on_load at libsaboteur.c:$(line_of '*nowhere = 1' libsaboteur.c)"

  SABOTAGE=exit-early SABOTAGE_RANKS=0,1,2,3 job "${both[@]}" ./early
  expect_status 70
  expect_finding rank-left-early node1,node2
}

test_tracing_leaves_a_healthy_job_alone() {
  job --trace "${both[@]}" sh -c 'ring 100000; true'
  expect_success
  expect_out intact
}
