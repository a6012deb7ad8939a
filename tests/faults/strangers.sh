# shellcheck shell=bash
# on: namespaces 2

test_callers_that_are_not_of_the_job() {
  start minirun --report report.json --tcp-ports 5000-5001 -hosts node1,node2 misbehave 0 during await
  eventually has_lines 1 'about to'
  # node2's rank is in a barrier, and so listening. They hang up, send rubbish, and stay silent.
  for ((i = 0; i < 300; ++i)); do
    : <>/dev/tcp/192.0.2.2/5000
    # shellcheck disable=SC2034 # held open
    exec {silent}<>/dev/tcp/192.0.2.2/5000
  done
  head -c 100 /dev/urandom >/dev/tcp/192.0.2.2/5000
  touch go
  finish
  expect_success
}
