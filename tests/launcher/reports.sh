# shellcheck shell=bash
# on: namespaces 2

test_a_saved_report_is_judged_alike_anywhere() {
  job --transport tcp -hosts node1:2,node2:2 misbehave 2 before crash
  grep -v '^about' err >first
  run unshare --net minirun explain report.json --report again.json
  expect_status 70
  # Only the time that others had waited is read at another moment.
  diff <(grep -v stuck first) <(grep -v stuck out | sed '$d; /^note/,$d')
  cmp report.json again.json
}

test_explain() {
  run minirun explain FIREWALL
  expect_status 0
  expect_out "One open direction"
  echo '{"format": 1}' >partial.json
  echo '{"format": 7}' >later.json
  printf '%01000d' 0 | tr 0 '[' >deep.json
  echo '{"format": 1, "snapshot": {"ranks": [{"node": 3}]}}' >wild.json
  for refusal in "no-such-code:not a finding's code" "partial.json:not a report" "later.json:format 7" \
    "deep.json:nested" "wild.json:does not have"; do
    run minirun explain "${refusal%%:*}"
    expect_status 2
    expect_err "${refusal#*:}"
  done
}

test_a_report_holds_no_secret() {
  # shellcheck disable=SC2016
  TOKEN=hunter2 job -x KEY=hunter2 -env OWN hunter2 sh -c 'echo $MINIMPI_SECRET >secret'
  expect_equal "$(grep -c -e hunter2 -e "$(<secret)" report.json)" 0
}

test_anonymize() {
  filter node2 input 'ct state established accept' 'tcp dport != 22 reject'
  filter node1 input 'ct state established accept' 'tcp dport != 22 reject'
  mkdir "project x"
  cp "${programs:?}/hello" "project x/secretapp"
  job --anonymize --report page.html -wdir "project x" -hosts node1,tester@node2 ./secretapp --password=sesame
  expect_report '.findings[0] | [.code, .hosts]' '["firewall",["host1","host2"]]'
  expect_no_match -oE 'node[12]|192\.0\.2|tester|project|secretapp|sesame|minimpi tests' report.json page.html
  expect_report '[.snapshot.nodes[].inventory.interfaces[0].address] | [(map(sub("[0-9]+$"; "")) | unique | length), (unique | length)]' '[1,2]'
  run minirun explain report.json
  expect_out "a firewall between host[1-2]"
}

test_repeat_keeps_the_first_failure() {
  # shellcheck disable=SC2016
  job --repeat 6 sh -c 'echo >>runs; case $(wc -l <runs) in 2) misbehave 0 during abort 7 ;; 5) misbehave 0 during crash ;; *) hello ;; esac'
  expect_status 7
  expect_finding mpi-abort localhost 0
  expect_err "2 of 6 runs failed (33.3%); the report is of the first, run 2"
  expect_equal "$(grep -c '^error' err)" 1
}

test_the_page_in_a_browser() {
  local hostile='<img src=x onerror="document.title=1"></dd><script>document.title=2</script>'
  # shellcheck disable=SC2016
  job --report page.html -hosts node1:2,node2:2 sh -c 'echo "$0"; [ $PMI_RANK = 3 ] && sleep 0.5 || hello' "$hostile"
  # The tests run as root, for whom Chromium's sandbox does not work.
  run chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/page.html"
  expect_out "<title>minirun report</title>"
  expect_out '<article class="error"><h3>error <code>rank-left-early</code>'
  expect_out "&lt;script&gt;document.title=2"
  expect_out '<table class="paths" id="paths">'
  expect_equal "$(grep -c '<td class="track"><span class="login"' out)" 4
  expect_equal "$(grep -cE '<(img|script|link|iframe)' out)" 0
}
