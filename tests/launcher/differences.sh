# shellcheck shell=bash
# on: namespaces 3
# minirun explain GOOD.json BAD.json

explain() {
  run minirun explain "$@"
  expect_status 0
  (($(wc -l <out) <= 50)) || fail "it is over 50 lines"
}

test_two_runs_that_are_alike() {
  run minirun --report good.json -hosts node1:2,node2:2 hello
  run minirun --report bad.json -hosts node1:2,node2:2 hello
  explain good.json bad.json
  expect_out "nothing differs"
  expect_equal "$(wc -l <out)" 3
}

test_each_kind_of_difference_in_order() {
  UCX_TLS=tcp run minirun --report good.json -hosts node1,node2 hello
  on node2 'ip link set eth0 mtu 1400; echo ulimit -Ss 4096 >~/.bashrc'
  FI_PROVIDER=$'a\e[31m' LD_LIBRARY_PATH=/opt/new run minirun --report bad.json --transport tcp -hosts node1,node2,node3 \
    misbehave 1 before crash
  explain good.json bad.json
  expect_out "bad:  3 ranks on node[1-3]"
  expect_out "error[rank-crashed]"
  expect_out "UCX_TLS: tcp -> not set"
  expect_out 'FI_PROVIDER: not set -> a\x1b[31m'
  expect_out "LD_LIBRARY_PATH: gains /opt/new"
  expect_out "--transport: not given -> tcp"
  expect_out "hosts: node[1-2] -> node[1-3]"
  expect_out "MTU of eth0 on node2: 1500 -> 1400"
  grep -q 'stack on node2: .* -> 4 MiB' out || fail "the limit is missing"
  expect_equal "$(grep -oE '^  [a-z]+' out | xargs)" "library setting limit node network phase"
  # node3 is new, and so its address is no news.
  expect_no_match 192.0.2.3 out
}

test_many_variables_hide_nothing_else() {
  run minirun --report good.json -hosts node1,node2 hello
  on node2 ip link set eth0 mtu 1400
  run env UCX_SETTING_{1..99}=y minirun --report bad.json -hosts node1,node2 hello
  explain good.json bad.json
  expect_out "more)"
  expect_out "1500 -> 1400"
}

test_doctors_reports_and_anonymized_ones() {
  run minirun doctor --report plain.json -hosts 'node[1-3]'
  run minirun doctor --report good.json --anonymize -hosts 'node[1-3]'
  on node2 ip link set eth0 mtu 1400
  run minirun doctor --report bad.json --anonymize -hosts 'node[1-3]'
  for good in good.json plain.json; do
    explain $good bad.json
    expect_equal "$(grep '^  ' out)" "  network  MTU of eth0 on host2: 1500 -> 1400"
    expect_no_match 'node[1-3]' out
  done
}

test_reports_of_earlier_releases() {
  UCX_TLS=tcp job hello
  for sample in "${tests:?}"/samples/format1-{attach,compare,crash,deadlock,doctor,large-packets}.json; do
    explain "$sample" "$sample"
    expect_out "nothing differs"
    explain "$sample" report.json
    expect_out "not compared: the variables"
    expect_no_match UCX_TLS out
  done
}

test_files_that_are_no_reports() {
  job hello
  echo '[1]' >list.json
  for file in list.json /bin/true missing.json; do
    run minirun explain report.json $file
    expect_status 2
    expect_err $file
  done
}

test_no_variable_that_may_hold_a_secret_is_saved() {
  UCX_LOG_LEVEL=warn FI_CXI_AUTH_KEY=hunter2 I_MPI_ACCESS_TOKEN=hunter2 PSM2_UUID=hunter2 OTHER=hunter2 job -hosts node1,node2 hello
  expect_no_match hunter2 report.json
  expect_report '.snapshot.variables | index("UCX_LOG_LEVEL=warn") != null' true
  expect_report '.snapshot.date | fromdate - now | fabs < 3600' true
}
