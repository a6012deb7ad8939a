# shellcheck shell=bash
# on: namespaces 2 slow
# None of these is a deadlock.

left_alone() {
  job --transport tcp -hosts node1:2,node2 mistakes "$1"
  expect_success
  expect_silence
}

test_a_long_computation() { left_alone compute; }

test_a_polling_loop() { left_alone poll_then_send; }

test_ranks_that_take_turns_to_keep_the_others_waiting() { left_alone relay; }

test_a_message_that_is_held_up_on_its_way() {
  AWAIT=go start minirun --report report.json --transport tcp --tcp-ports 50000-50009 -hosts node1,node2 mistakes ping_pong
  eventually has_lines 2 begun
  filter node2 input 'tcp dport 22 accept' 'meta l4proto tcp drop'
  touch go
  sleep 3
  on node2 nft flush ruleset
  finish
  expect_success
  expect_report '.snapshot.elapsed > 3' true
}
