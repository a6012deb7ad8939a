# shellcheck shell=bash
# on: guests asleep

# Rank 0 sends its first message after start-up, to rank 1, once the file `go` is there.
start_and_wait() {
  start minirun --report report.json "$@" misbehave 0 during await
  eventually has_lines 1 'about to'
}

# A slow start may have been warned of already.
go_until_warned() {
  local before
  before=$(awk '/^warning/ { ++lines } END { print lines + 0 }' err)
  touch go
  eventually has_lines $((before + 1)) '^warning' err
}

test_a_job_outlives_30_seconds_without_roce() {
  start_and_wait -hosts node1,node2
  # An address is a GID, so the device has something to report.
  ip address add 203.0.113.1/32 dev eth0
  undo ip address del 203.0.113.1/32 dev eth0
  filter node2 input 'udp dport 4791 drop'
  touch go
  sleep 30
  eventually has_lines 1 'warning.rdma-blocked' err
  expect_err "node1: rxe0 has reported: GID table change"
  on node2 nft flush ruleset
  finish
  expect_success
}

# Only sends are dropped, so the peer reports the gap, and what is sent again is lost as well.
test_a_packet_that_is_lost_twice_is_sent_again() {
  start_and_wait --timeout 100 -hosts node1,node2
  filter node2 input 'udp dport 4791 @th,64,8 4 drop'
  go_until_warned
  on node2 nft flush ruleset
  finish
  expect_success
}

# The reader asks for an acknowledgement meanwhile, and so has its read answered once more.
test_a_read_whose_whole_answer_is_lost_is_made_again() {
  start minirun --report report.json --device rxe0 -hosts node1,node2 late_read
  eventually has_lines 1 'about to'
  filter node2 input 'udp dport 4791 @th,64,8 13-16 drop'
  go_until_warned
  on node2 nft flush ruleset
  finish
  expect_success
  expect_out delivered
}

test_an_outage_of_iwarp_is_noticed() {
  start_and_wait --device siw0 -hosts node1,node2
  filter node2 input 'iif eth1 meta l4proto tcp drop'
  go_until_warned
  on node2 nft flush ruleset
  finish
  expect_success
}

# Start-up joins only ranks 0 and 2. With no answer to ARP, the others' queue pairs cannot be connected.
test_links_that_are_first_used_in_an_outage() {
  undo on node2 nft flush ruleset
  for method in address cm; do
    rm -f go
    start minirun --report report.json --connect "$method" --device rxe0 -hosts node2:2,node3:2 late_pair
    eventually has_lines 1 'about to'
    on node2 "nft 'add table arp test; add chain arp test in { type filter hook input priority 0; arp saddr ip 192.0.2.3 drop; }'"
    on node2 ip neighbour flush to 192.0.2.3
    on node3 ip neighbour flush to 192.0.2.2
    go_until_warned
    on node2 nft flush ruleset
    finish
    expect_success
  done
}

# rdma_cm gives up after 78 s.
test_a_peer_that_leaves_mpi_while_it_is_being_connected() {
  job --connect cm -hosts node1:2,node2:2 long_absence
  expect_success
  expect_lines "1 passed"
}
