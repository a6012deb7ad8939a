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
  printf '%01000d' 0 | tr 0 '{' >deep.json
  jq '.snapshot.ranks[0].node = 30' "${tests:?}/samples/format1-crash.json" >wild.json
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

test_nor_does_it_hold_one_from_a_value_a_login_or_a_ranks_output() {
  printf '#!/bin/sh\nshift 2\nexec "$@"\n' >vault-login
  chmod +x vault-login
  # shellcheck disable=SC2016
  DB_PASSWORD=hunter2a OMPI_MCA_mca_base_env_list='A=hunter2b' job --report page.html -x API_TOKEN=hunter2c \
    --ssh './vault-login --unlock hunter2d ssh' -hosts node2 env B=hunter2e sh -c 'echo $DB_PASSWORD $API_TOKEN; exit 3'
  expect_status 3
  expect_out "hunter2a hunter2c"
  expect_no_match -o 'hunter2.' report.json page.html
  expect_report '.snapshot.ranks[0].last_output' '"<hidden> <hidden>\n"'
}

test_nor_one_from_the_line_that_miniwatch_runs() {
  printf '#!/bin/sh\nsleep 0.5\n' >mpiexec
  chmod +x mpiexec
  run miniwatch --report report.json --report page.html env A=hunter2 ./mpiexec -genv B hunter2 -genv UCX_TLS tcp -n 2 hello
  expect_status 0
  expect_no_match hunter2 report.json page.html
  expect_report '.snapshot.programs[0].arguments | join(" ")' '"env A=<hidden> ./mpiexec -genv B <hidden> -genv UCX_TLS tcp -n 2 hello"'
}

test_explain_hides_the_secrets_of_an_earlier_releases_report() {
  job hello
  for run in 1 2; do
    jq ".snapshot.variables += [\"OMPI_MCA_plm_rsh_agent=sshpass -p hunter$run ssh\"]" report.json >"$run.json"
  done
  run minirun explain 1.json 2.json
  expect_out "not compared: OMPI_MCA_plm_rsh_agent, which both reports hide"
  minirun explain 1.json --report again.json >>out
  expect_no_match hunter out again.json
}

test_only_an_anonymized_report_is_readable_by_others() {
  umask 022
  minirun --report own.json --report own.html true
  minirun explain own.json --anonymize --report public.json
  expect_equal "$(stat -c %a own.json own.html public.json | xargs)" "600 600 644"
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
  expect_no_match 'id="paths"' out
  expect_equal "$(grep -c '<td class="track"><span class="login"' out)" 4
  expect_equal "$(grep -cE '<(img|script|link|iframe)' out)" 0
}
