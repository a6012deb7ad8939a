# shellcheck shell=bash
# on: guests
# Two Soft-RoCE devices a guest, on networks that do not meet.

# shellcheck source=tests/steady_traffic.sh
source "${tests:?}/steady_traffic.sh"

add_second_rail() {
  for node in node1 node2 node3; do
    on $node rdma link add rxe1 type rxe netdev eth1
    undo on $node rdma link delete rxe1
  done
}

packets() { on node2 "cd /sys/class/infiniband/$1/ports/1/hw_counters && echo \$((\$(<sent_pkts) + \$(<rcvd_pkts)))"; }

# Leaves in $first and $second how many packets node2 sent and received on each rail.
counted_ring() {
  first=$(packets rxe0) second=$(packets rxe1)
  job "$@" ring 1048576
  expect_success
  expect_out "arrived intact"
  first=$(($(packets rxe0) - first)) second=$(($(packets rxe1) - second))
}

test_a_job_uses_both_rails_and_doctor_times_them() {
  be_patient
  add_second_rail
  counted_ring -hosts node1:2,node2:2
  expect_silence
  expect_report .snapshot.agreement.rail_choice '{"rail_of_rank":[0,1,0,1],"dead":[]}'
  ((first > 2000 && second > 2000)) || fail "$first and $second packets"
  doctor -hosts node1,node2
  expect_out "2 of 2 paths passed"
  expect_equal "$(grep -cE '^rxe[01] port 1, nominally .*: reads .*, round trip' out)" 2
}

test_a_dead_rail_is_gone_round() {
  add_second_rail
  filter node2 input 'iif eth0 udp dport 4791 drop'
  counted_ring -hosts node1:2,node2:2,node3
  expect_remark rail-dead node2
  expect_err "rxe0 carries no RDMA on node2"
  ((first < 200 && second > 4000)) || fail "$first and $second packets"
  run mpiexec.mpich -hosts node1,node2 hello
  expect_status 0
  expect_err "warning[rail-dead]: rxe0"
}

test_doctor_names_a_dead_second_rail() {
  add_second_rail
  filter node2 input 'iif eth1 drop'
  doctor -hosts node1,node2,node3
  expect_finding nodes-unreachable node2
  expect_err "on rxe1 to and from node2, though another rail works"
  on node2 ip link set eth1 down
  undo on node2 ip link set eth1 up
  job -hosts node1,node2,node3 hello
  expect_success
  expect_remark rail-dead node2
  expect_err rxe1
}

# Only ranks 1 and 3 talk, and they start on the second. The first is the one that returns.
test_an_outage_of_every_rail_is_laid_on_the_links_own() {
  add_second_rail
  start minirun --report report.json -hosts node2:2,node3:2 late_pair
  eventually has_lines 1 'about to'
  filter node2 input 'udp dport 4791 drop'
  touch go
  eventually has_lines 1 '^warning.rdma-blocked.*on rxe1' err
  cut_only 'iif eth1'
  finish
  expect_success
  expect_remark link-moved node2,node3
  expect_err "has moved from rxe1 port 1 to rxe0 port 1"
}

# Of what reaches node2, besides ssh and ARP.
cut_only() {
  on node2 "nft 'flush ruleset; add table inet test; add chain inet test input { type filter hook input priority 0; tcp dport 22 accept; $1 drop; }'"
  undo on node2 nft flush ruleset
}

# rdma_cm takes an interface's first device, so the second rail needs its own: replace_device OLD NEW INTERFACE
replace_device() {
  for node in node1 node2; do
    on $node "rdma link delete $1; rdma link add $2 type ${2%?} netdev $3"
    undo on $node "'rdma link delete $2; rdma link add $1 type ${1%?} netdev $3; chmod 666 /dev/infiniband/*'"
  done
}

# cut_in_turn CUTS LOSS... No rail returns until the link has left it. `port` takes node2's eth1 down.
cut_in_turn() {
  local cut loss losses=("${@:2}")
  undo on node2 ip link set eth1 up
  for ((cut = 0; cut < ${CUTS:-$1}; ++cut)); do
    loss=${losses[cut % ${#losses[@]}]}
    if [[ $loss == port ]]; then on node2 'ip link set eth1 down; nft flush ruleset'; else cut_only "$loss"; fi
    traffic_goes_on
    [[ $loss != port ]] || on node2 ip link set eth1 up
  done
  finish_traffic
  expect_remark link-moved node1,node2
}

# To lose only the answers to reads leaves some in flight for sure.
answers='udp dport 4791 @th,64,8 13-16'

test_a_link_leaves_each_rail_that_is_cut_under_traffic() {
  add_second_rail
  start_traffic
  cut_in_turn 2 "iif eth0 $answers" port 'iif eth0' "iif eth1 $answers" 'iif eth0' 'iif eth1'
}

# No port is taken down, since Soft-RoCE's rdma_cm does not come back from that.
test_a_link_leaves_a_rail_by_rdma_cm() {
  replace_device siw0 rxe1 eth1
  start_traffic --connect cm
  cut_in_turn 1 'iif eth0' 'iif eth1' "iif eth0 $answers" 'iif eth1'
}

test_a_link_leaves_a_rail_of_iwarp() {
  replace_device rxe0 siw1 eth0
  start_traffic
  cut_in_turn 1 'iif eth1' 'iif eth0'
}
