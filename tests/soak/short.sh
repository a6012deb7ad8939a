# shellcheck shell=bash
# on: namespaces 3 slow
# needs: python3
# bench/soak is the long version.

test_jobs_that_are_killed_or_stopped() {
  run /usr/bin/python3 -B "${tests:?}/soak/soak.py" 1 40 ring
  expect_status 0
  for fate in {kill,stop}" "{head,agent,ssh,rank}; do expect_out "$fate"; done
}
