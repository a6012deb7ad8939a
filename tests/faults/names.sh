# shellcheck shell=bash
# on: namespaces 3

test_a_name_that_is_loopback_or_unknown_on_a_node() {
  on node2 "printf '127.0.1.1 node2\n192.0.2.3 node3\n' >/etc/hosts"
  job --verbose -hosts node1,node2,node3 hello
  expect_success
  expect_remark name-resolves-wrong node2
  expect_err "node2 resolves to 127.0.1.1, but is at 192.0.2.2"
  expect_err "node1 does not resolve"
}

test_a_name_that_is_loopback_here() {
  sed 's/.* node3/127.0.1.1 node3/' /etc/hosts >hosts.new
  cat hosts.new >/etc/hosts
  job -hosts node1,node2,node3 hello
  expect_success
  expect_remark same-machine node1,node3
}

test_two_nodes_with_one_host_name() {
  on node3 hostname node1
  job -hosts node1:2,node2,node3:2 messages all_pairs
  expect_success
  expect_remark duplicate-hostname node3
}

test_names_that_differ_only_after_a_dot() {
  printf '192.0.2.1 w.a.example\n192.0.2.2 w.b.example\n' >>/etc/hosts
  hostname w.a.example
  on w.b.example hostname w.b.example
  job --transport tcp -hosts w.a.example,w.b.example hello
  expect_lines "rank 0 of 2 on w.a.example" "rank 1 of 2 on w.b.example"
  expect_silence
}
