# shellcheck shell=bash
# on: namespaces 2
# shellcheck disable=SC2016 # the ranks' shells expand these

both=(--transport tcp --tcp-ports 5000-5019 -hosts "node1:2,node2:2")

test_two_jobs_of_each_of_two_users() {
  local name jobs=()
  for name in env:a env:b as_tester:c as_tester:d; do
    "${name%:*}" minirun "${both[@]}" sh -c 'echo ready; until [ -e go ]; do sleep 0.01; done; exec ring 2000000' >"${name#*:}" 2>&1 &
    jobs+=($!)
  done
  for name in a b c d; do eventually has_lines 4 ready "$name"; done
  # The end of a fifth, which clears its nodes, takes none of theirs with it.
  job "${both[@]}" misbehave 2 during crash
  expect_finding rank-crashed node2 2
  touch go
  for pid in "${jobs[@]}"; do wait "$pid"; done
  expect_equal "$(cat a b c d | grep -c intact) $(cat a b c d | wc -l)" "4 20"
}

test_an_ordinary_user_in_namespaces_of_their_own() {
  local wrapper=(unshare --user --map-root-user --pid --fork --mount-proc --mount)
  run as_tester minirun --report report.json "${both[@]}" "${wrapper[@]}" ring 2000000
  expect_success
  expect_out intact
  run as_tester minirun --report report.json "${both[@]}" "${wrapper[@]}" mistakes receive_first
  expect_finding deadlock node1,node2 1,2
  expect_err "receive_from at mistakes.c"
  run as_tester minirun --report report.json "${both[@]}" "${wrapper[@]}" misbehave 3 during crash
  expect_finding rank-crashed node2 3
  expect_err "act at misbehave.c"
  eventually none_running 'misbehave|mistakes'
}

test_the_secret_is_in_no_command_line_and_no_report() {
  start minirun --report report.json --report report.html "${both[@]}" sh -c '
    echo $MINIMPI_SECRET >secret; env; printf "last: %s" $MINIMPI_SECRET >&2; misbehave 2 during await; exit 1'
  eventually has_lines 1 'about to'
  cat /proc/[0-9]*/cmdline >command_lines 2>/dev/null || true
  touch go
  finish
  grep -qa -- --agent command_lines
  grep -q 'last: \*\*\*' report.json
  # Links use its first half.
  expect_no_match -la -e "$(head -c 16 secret)" -e "$(tail -c 17 secret)" command_lines report.*
}
