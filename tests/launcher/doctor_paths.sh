# shellcheck shell=bash
# on: namespaces 4 slow
# Paths that work, but not well enough for a job.

examine() { doctor -hosts 'node[1-4]' --timeout 200 --good-hosts good "$@"; }

# Low enough to stand out even on a machine that is very busy.
throttle() { on "$1" "tc qdisc replace dev eth0 root tbf rate ${2:-20mbit} burst 64kb latency 200ms"; }

expect_only_node3_to_fail() {
  expect_status 70
  expect_finding "$1" node3
  expect_equal "$(paste -sd , good)" node1,node2,node4
  expect_out "faulty: 3 of 4 nodes and 3 of 6 paths passed"
}

test_a_node_that_cannot_be_called() {
  on node3 "nft 'add table inet filter; add chain inet filter input { type filter hook input priority 0;
    ct state established accept; tcp dport != 22 reject; }'"
  examine --report page.html
  expect_only_node3_to_fail one-way-path
  expect_out "other nodes cannot call node3"
  expect_equal "$(grep -c '^node[124] .* SHUT' out) $(grep -o 'td class="closed"' page.html | wc -l)" "3 3"
  on node3 "$(jq -r '.findings[0].fix' report.json | grep -o 'nft .*')"
  examine
  expect_success
}

test_a_node_that_cannot_call() {
  filter node3 output 'ct state established accept' 'tcp dport != 22 reject'
  examine
  expect_only_node3_to_fail one-way-path
  expect_out "node3 cannot call other nodes"
}

test_of_two_nodes_both_are_named() {
  wall node2 reject
  doctor -hosts node1,node2
  expect_finding one-way-path node1,node2
}

test_a_slow_node() {
  throttle node3
  examine --report page.html
  expect_only_node3_to_fail slow-link
  grep -qE 'node3 to node4: [0-9.]+ [kM]B/s, and' out || fail "the figure is missing"
  expect_equal "$(grep -oE 'td class="slow">[0-9.]+ .B/s' page.html | wc -l)" 6
}

test_nodes_that_are_all_slow_are_alike_but_may_be_too_slow() {
  for node in 1 2 3; do throttle "node$node" 200mbit; done
  doctor -hosts 'node[1-3]' --min-bandwidth 10Mb/s
  expect_success
  expect_out healthy
  doctor -hosts 'node[1-3]' --min-bandwidth 1Gb/s --timeout 200
  expect_finding below-min-bandwidth node1,node2,node3
  expect_out "less than the 125 MB/s of --min-bandwidth"
}

test_one_slow_path_blames_no_node() {
  on node2 'tc qdisc add dev eth0 root handle 1: htb; tc class add dev eth0 parent 1: classid 1:1 htb rate 20mbit
    tc filter add dev eth0 parent 1: protocol ip u32 match ip dst 192.0.2.3 flowid 1:1'
  examine
  expect_status 0
  expect_remark slow-link node2,node3
  expect_out "usable, with warnings: 4 of 4 nodes and 5 of 6 paths"
}

test_a_node_that_loses_packets() {
  filter node3 input 'tcp dport != 22 numgen inc mod 20 == 19 drop'
  examine
  expect_only_node3_to_fail packets-lost
  grep -qE 'retransmissions for [0-9]+ small packets, a loss of' out || fail "the figure is missing"
}

test_a_loss_that_passes_is_not_held_against_a_node() {
  # One ping: 64 B and the headers.
  filter node3 input 'tcp dport != 22 ip length 116 numgen inc mod 1000000 == 50 drop'
  examine
  expect_success
  expect_out healthy
  expect_report '[.snapshot.probes[] | .at_caller, .at_answerer | .retransmissions] | add' 1
}
