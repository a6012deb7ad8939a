# shellcheck shell=bash
# on: guests

test_roce_is_filtered_on_one_node() {
  filter node2 input 'udp dport 4791 drop'
  job -hosts node1,node2,node3 hello
  expect_status 70
  expect_finding rdma-blocked node2
  expect_err "retry counter exceeded"
  expect_err "retry_exceeded_err +"
  expect_err "--device siw0"
  expect_no_deadline_passed
}

test_roce_is_filtered_between_two() {
  filter node3 input 'ip saddr 192.0.2.2 udp dport 4791 drop' 'ip6 nexthdr udp drop'
  job --connect cm -hosts node1,node2,node3 hello
  expect_finding rdma-blocked node2,node3
}

test_only_one_traffic_class_gets_through() {
  filter node2 input 'udp dport 4791 ip dscp 26 accept' 'udp dport 4791 drop'
  job -hosts node1,node2 hello
  expect_finding rdma-blocked node1,node2
  expect_report '.findings[0].fix' '"run with --traffic-class 106"'
  for method in address cm; do
    job --traffic-class 106 --service-level 3 --connect "$method" --verbose -hosts node1,node2 ring 100000
    expect_success
    expect_err "traffic class 106, service level 3"
  done
}

test_iwarp_is_filtered() {
  filter node2 input 'iif eth1 tcp dport != 22 drop'
  job --device siw0 -hosts node1,node2 hello
  expect_finding firewall node1,node2
}

test_a_gid_that_does_not_get_through() {
  on node2 sysctl -q net.ipv6.conf.eth0.disable_ipv6=1
  undo on node2 sysctl -q net.ipv6.conf.eth0.disable_ipv6=0
  job --gid-index 0 --device rxe0 -hosts node1,node2 hello
  expect_finding gid-unreachable node1,node2
  expect_err "run with --device rxe0 --gid-index 1"
  job -hosts node1,node2 hello
  expect_success
}

test_only_rdma_cm_is_filtered() {
  filter node2 input 'udp dport 4791 @th,104,24 1 drop' # to queue pair 1
  job --connect cm --device rxe0 -hosts node1,node2 hello
  expect_finding rdma-cm-unanswered node1,node2
  expect_err "run with --device rxe0 --gid-index 1 --connect address"
  job --connect cm --device rxe0 --gid-index 1 --connect address -hosts node1,node2 hello
  expect_success
}

test_jumbo_frames_are_lost() {
  for node in node1 node2 node3; do
    on "$node" ip link set eth0 mtu 9000
    undo on "$node" ip link set eth0 mtu 1500
  done
  filter node3 input 'tcp dport 22 accept' 'meta length gt 1500 drop'
  job -hosts node1,node2,node3 hello
  expect_finding large-packets-lost node3
  expect_err "--mtu 512"
  job --mtu 512 -hosts node1,node2,node3 hello
  expect_success
}

test_the_route_leaves_by_another_device() {
  on node2 ip route add 192.0.2.3 dev eth1
  undo on node2 ip route del 192.0.2.3 dev eth1
  # We bind to the device's own address, which is enough as long as its wire leads to the peer.
  job --device rxe0 --connect cm -hosts node2,node3 hello
  expect_success
  filter node3 input 'iif eth0 ip saddr 192.0.2.2 drop'
  job --device rxe0 --connect cm -hosts node2,node3 hello
  expect_finding route-mismatch node2
  expect_err "rxe0 is on eth0, but 192.0.2.3 is routed through eth1 (siw0's)"

  # With a rule for its source address, as rails have, the route is right and is not to blame.
  on node2 'ip route add 192.0.2.0/24 dev eth0 table 100; ip rule add from 192.0.2.2 table 100'
  undo on node2 "'ip rule del from 192.0.2.2; ip route flush table 100'"
  on node3 nft flush ruleset
  filter node3 input 'udp dport 4791 drop'
  job --device rxe0 -hosts node2,node3 hello
  expect_finding rdma-blocked node2,node3
}

test_five_percent_loss_is_no_fault() {
  filter node2 input 'udp dport 4791 numgen random mod 100 lt 5 drop'
  job -hosts node1,node2 ring 16384
  expect_success
}

test_doctor_sees_a_slow_link_and_a_dead_one() {
  on node3 tc qdisc add dev eth0 root netem delay 150ms
  undo on node3 tc qdisc del dev eth0 root
  doctor -hosts node1,node2,node3
  expect_finding slow-link node3
  on node3 tc qdisc del dev eth0 root

  filter node1 input 'udp dport 4791 drop'
  doctor -hosts node1,node2,node3
  expect_finding rdma-blocked node1
}

# The first byte after UDP's header is RDMA's opcode, and 12 asks for a read.
test_reads_that_fail_where_sends_do_not() {
  filter node2 input 'udp dport 4791 @th,64,8 12 drop'
  job --device rxe0 -hosts node1,node2 hello
  expect_finding rdma-reads-fail node1,node2
  expect_err "slowly, with --transport tcp"
}
