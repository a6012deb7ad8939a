# shellcheck shell=bash
# on: namespaces 2

test_a_low_soft_limit_on_descriptors() {
  on node2 'echo ulimit -Sn 64 >~/.bashrc'
  job -hosts node1,node2:32 messages all_pairs
  expect_success
}

test_a_low_hard_limit_on_descriptors() {
  on node2 'echo ulimit -n 64 >~/.bashrc'
  job -hosts node1,node2:32 hello
  expect_finding descriptor-limit node2
  expect_err "the hard limit is 64"
}

test_a_long_tmpdir_and_a_full_dev_shm() {
  on node2 mount -o remount,size=4k /dev/shm
  TMPDIR=$PWD/$(printf %0150d 0) job -hosts node1,node2:4 ring 1000000
  expect_success
}

test_single_copy_denied() {
  job -hosts node1,node2:2 deny_ptrace ring 1000000
  expect_success
  expect_remark single-copy-denied node2
}

test_a_cpu_quota_is_not_spent_on_waiting() {
  run "${tests:?}/testbed/with-quota" 100 minirun -np 2 resources short_waits_are_slept
  expect_lines "1 passed"
}
