# shellcheck shell=bash
# on: guests

# Unlike the second version's freezer, the first keeps SIGKILL out, as a hung file system does.
test_a_rank_that_will_not_die() {
  on node2 'mkdir /run/freezer && mount -t cgroup -o freezer none /run/freezer && mkdir /run/freezer/ice'
  undo on node2 "'echo THAWED >/run/freezer/ice/freezer.state'"
  start minirun --report report.json -hosts node1,node2 misbehave 1 during await
  eventually has_lines 1 await
  on node2 'pgrep -x misbehave >/run/freezer/ice/cgroup.procs && echo FROZEN >/run/freezer/ice/freezer.state'
  kill -TERM "${pid:?}"
  finish
  expect_status 143
  expect_remark left-behind node2
  expect_err "is in state D"
}
