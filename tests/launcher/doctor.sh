# shellcheck shell=bash
# on: namespaces 4

test_a_healthy_cluster() {
  run as_tester minirun doctor -hosts 'node[1-4]' --report report.json
  expect_success
  expect_silence
  grep -qE '^node3 +3( +[0-9.]+[MG]){3}$' out || fail "node3's row has no figures"
  expect_out "round trips take"
  expect_report '[.snapshot.probes[] | select(.purpose == "speed").at_caller | .pings, .bandwidth_out, .bandwidth_back] | min > 0' true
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
  expect_out "node4   4  FAIL     ?  FAIL"
  expect_equal "$(paste -sd , good)" node1:2,node3:4
}

test_it_names_what_differs_and_what_was_gone_round() {
  on node3 'echo ulimit -l 64 >~/.bashrc'
  on node2 ip address add 192.0.2.102/24 dev eth0
  filter node2 input 'ip daddr 192.0.2.102 reject'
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

test_json_on_standard_output() {
  run minirun doctor -hosts node1,node2 --report -
  expect_equal "$(jq -r .outcome out)" success
  expect_err "healthy: 2 of 2 nodes"
  run minirun --report - hello
  expect_status 2
  expect_err "would mix"
}

test_strict_fails_on_a_warning() {
  on node3 hostname node2
  doctor -hosts 'node[1-4]'
  expect_status 0
  expect_out "usable, with warnings"
  doctor -hosts 'node[1-4]' --strict --good-hosts good
  expect_status 70
  expect_equal "$(paste -sd , good)" node1,node2,node4
  run minirun explain report.json
  expect_status 70
  doctor -hosts node1,node4 --strict
  expect_status 0
}

test_a_hang_up_ends_it_except_under_nohup() {
  on node2 "echo 'touch /run/testbed/here; until [ -e /run/testbed/go ]; do sleep 0.1; done' >~/.bashrc"
  for starter in env nohup; do
    rm -f /run/testbed/{here,go}
    start "$starter" minirun doctor -hosts node1,node2 --init-timeout 50 --report report.json
    eventually test -e /run/testbed/here
    kill -HUP "${pid:?}"
    touch /run/testbed/go
    finish
    expect_report '.snapshot.signal == 0' "$([[ $starter == nohup ]] && echo true || echo false)"
  done
}

test_a_rate_needs_its_unit() {
  for rate in 100 fast 0MB/s -1GB/s 10G 5TB/s ''; do
    run minirun doctor --min-bandwidth "$rate"
    expect_status 2
    expect_err "a rate with its unit"
  done
  for rate in 1kB/s 8kb/s '8 Kbit/s' 0.008Mbps 0.001MB; do
    doctor -hosts node1 --min-bandwidth "$rate"
    expect_report '.snapshot.requirements.bandwidth | round' 1000
  done
}
