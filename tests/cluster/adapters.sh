# shellcheck shell=bash
# on: guests unsanitized
# Real adapters' limits, by the model in programs/libadapter.c.

# start_as_adapter PROFILE MINIRUN_ARGUMENT...
start_as_adapter() {
  cp "${programs:?}/libadapter.so" /run/testbed # LD_PRELOAD cannot hold spaces
  start minirun --report report.json -x LD_PRELOAD=/run/testbed/libadapter.so -x "ADAPTER=$1" "${@:2}"
}

ring_as_adapter() {
  start_as_adapter "$@" -hosts node1:2,node2:2 ring 1048576
  finish
  expect_success
  expect_out "arrived intact"
}

expect_ports() { expect_report "[.snapshot.agreement.routes[].port | $1] | unique" "[$2]"; }

test_infiniband_is_addressed_by_lid() {
  ring_as_adapter mlx5
  expect_ports '[.fabric, .with_grh]' '["infiniband",false]'
  expect_report '[.snapshot.nodes[].inventory.ports[0].gids | length]' '[1,1]'
  expect_silence
}

test_a_virtual_function_gets_its_route_header() {
  ring_as_adapter mlx5-vf
  expect_ports '[.fabric, .with_grh]' '["infiniband",true]'
}

test_x722_allows_less_inline_data() {
  ring_as_adapter x722 --device siw0
  expect_ports .fabric '"iwarp"'
}

test_efa_gets_tcp_and_is_told_why() {
  ring_as_adapter efa
  expect_report .transports '["shm","tcp"]'
  expect_err "note[no-rc]"
  expect_no_match -e opensm -e no-rdma err
}

test_omni_path_returns_credits_while_no_send_buffer_is_free() {
  start_as_adapter omni-path -hosts node1,node2:3,node3 crowded_sender
  eventually has_lines 1 linked
  filter node2 input 'udp dport 4791 drop'
  touch cut
  eventually has_lines 1 received
  kill "${pid:?}"
  finish
}
