# shellcheck shell=bash
# on: namespaces 2 asleep

both=(--transport tcp -hosts "node1:2,node2:2")

test_a_library_that_exits_in_silence() {
  sabotaged exit 0,1,2,3 "${both[@]}" hello
  expect_status 70
  expect_finding rank-left-early node1,node2
  expect_err "libsaboteur.so replaces socket"
  expect_remark interposed-calls node1,node2
}

test_ranks_that_are_stopped() {
  sabotaged stop 2,3 --init-timeout "$(stretched 2)" "${both[@]}" hello
  expect_finding rank-stopped node2 2,3
  expect_err "stopped by a signal"
  expect_equal "$(grep -c 'main at hello.c' err)" 1
}

test_a_hang_inside_a_library_that_replaces_calls() {
  sabotaged hang 1 --trace --init-timeout "$(stretched 2)" "${both[@]}" hello
  expect_finding start-up-stalled node1 1
  expect_err "inside libsaboteur.so, which replaces socket"
  expect_err "socket at libsaboteur.c"
}

test_a_late_rank_has_a_stack() {
  job --init-timeout "$(stretched 2)" "${both[@]}" misbehave 2 before sleep 100
  expect_err "act at misbehave.c"
}

test_where_ptrace_is_denied_it_says_so() {
  run deny_ptrace minirun --report report.json --init-timeout "$(stretched 3)" -np 2 misbehave 1 before sleep 100
  expect_finding rank-late localhost 1
  expect_err "from /proc: ptrace: Operation not permitted"
  expect_err "misbehave is asleep"
}
