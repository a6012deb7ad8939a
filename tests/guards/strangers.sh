# shellcheck shell=bash
# on: namespaces 2 slow
# needs: python3

pester() { /usr/bin/python3 -B "${tests:?}/guards/stranger.py" "$@"; }

test_a_flood_at_the_ports_and_the_agent() {
  touch calls
  pester @ 192.0.2.{1,2}:500{0,1} &
  local jobs
  # The ranks have few descriptors to spare.
  for ((jobs = 0; jobs < 10 || $(wc -l <calls) < 10; ++jobs)); do
    job --tcp-ports 5000-5001 -hosts node1:2,node2:2 prlimit --nofile=64 messages all_pairs
    expect_success
    expect_lines "1 passed"
  done
  touch enough
  wait
}

# A rank calls another and leaves MPI before it has said who it is. Silent strangers push it out.
test_a_rank_that_is_taken_for_a_stranger() {
  start minirun --report report.json --transport tcp --tcp-ports 5000-5001 -hosts node1:2,node2:2 slow_caller
  eventually has_lines 1 called
  pester 192.0.2.2:500{0,1} &
  eventually has_lines 3 . calls
  touch enough go
  finish
  expect_success
  expect_out delivered
}
