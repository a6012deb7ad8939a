# shellcheck shell=bash
# on: namespaces 4

test_a_healthy_cluster() {
  run as_tester minirun doctor -hosts 'node[1-4]' --report report.json
  expect_success
  expect_silence
  expect_out "node3   3   ok   ok        ok"
  expect_out "healthy: 4 of 4 nodes and 6 of 6 paths passed, over tcp"
}

test_it_goes_on_past_failures_and_lists_the_good() {
  on node2 'rm ~/.ssh/authorized_keys'
  filter node4 input 'ip saddr 192.0.2.1 tcp dport 22 accept' 'drop'
  printf 'node1:2\nnode2\nnode3:4\nnode4\n' >hosts
  doctor -hostfile hosts --good-hosts good
  expect_status 70
  expect_finding login-denied node2,node4
  expect_report '.findings[1] | [.code, .hosts[]]' '["firewall","node4"]'
  expect_remark not-checked ""
  expect_out "node4   4 FAIL    ? FAIL"
  expect_equal "$(paste -sd , good)" node1:2,node3:4
}

test_it_names_what_differs_and_what_was_gone_round() {
  on node3 'echo ulimit -l 64 >~/.bashrc'
  filter node2 input 'ct state established accept' 'tcp dport != 22 reject'
  doctor -hosts 'node[1-4]'
  expect_success
  expect_remark differs-from-majority node3
  expect_out "memlock: 64 KiB on node3"
  expect_remark address-unreachable node2
}

test_the_time_limit_is_hard() {
  on node2 'echo sleep 100 >~/.bashrc'
  doctor -hosts 'node[1-4]' --timeout 2
  expect_status 75
  expect_report .outcome '"incomplete"'
  expect_out "time ran out while logging in"
  expect_report '.snapshot | .elapsed < .settings.init_timeout' true
}

test_progress_is_shown_on_a_terminal() {
  run script -qec 'minirun doctor -hosts node1,node2' /dev/null
  expect_out "logging in and taking inventory: 2 to go"
}
