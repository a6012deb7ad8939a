# shellcheck shell=bash
# on: guests

with_limit() {
  rm -f report.json
  on node2 "echo ulimit $1 >/run/node/tester/.bashrc"
  undo on node2 rm /run/node/tester/.bashrc
  run as_tester minirun "${@:2}" --report report.json -hosts node1,node2 ${program:+"$program"}
}

test_a_low_hard_limit() {
  program=hello with_limit '-l 64'
  expect_finding memlock-too-low node2 1
  expect_err "64 KiB (hard)"
  expect_err "started by sshd"
  with_limit '-l 64' doctor
  cat out >>err
  expect_finding memlock-too-low node2
}

test_a_low_soft_limit() {
  program=hello with_limit '-Sl 64'
  expect_success
  expect_remark memlock-low node2
}

test_yama_forbids_single_copy() {
  sysctl -q kernel.yama.ptrace_scope=2
  undo sysctl -q kernel.yama.ptrace_scope=1
  run as_tester minirun --report report.json -hosts node1:2 ring 1000000
  expect_success
  expect_remark single-copy-denied node1
}
