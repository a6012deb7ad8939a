# shellcheck shell=bash
# on: namespaces 128 slow alone

all=(--transport tcp -hosts 'node[1-128]:8')

# Errors accuse exactly these hosts, with these codes, in a run and in doctor alike.
expect_culprits() {
  local command
  for command in "job ${all[*]} hello" "doctor ${all[*]}"; do
    set -f && $command && set +f
    expect_status 70
    expect_report '[.findings[] | select(.severity == "error") | "\(.hosts | join(",")) \(.code)"] | sort | join("; ")' "\"$1\""
    (($(wc -l <err) <= 50)) || fail "the report is over 50 lines"
  done
}

# One test, since the cluster takes long to build.
test_a_thousand_ranks_and_three_bad_nodes() {
  job -hosts 'node[1-12]:8' footprint
  read -r small_resident small_fewest _ <out
  job "${all[@]}" footprint
  expect_success
  read -r resident fewest most leaders _ <out
  # Only leaders have sockets, to a few partners for each doubling of the nodes.
  expect_equal "$fewest $leaders" "$small_fewest 128"
  ((most <= fewest + 3 * 7 && resident < small_resident + 256)) || fail "a rank grew from $small_resident KiB"

  # A job is not still until every rank is in sight, and with --stop-after 0 that would not be asked.
  run miniwatch --report report.json --stop-after 1 mpiexec.mpich -hosts "$(seq -s , -f node%g 128)" -genv MINIMPI_TRANSPORT tcp mistakes receive_first
  expect_finding deadlock node2,node3 1,2
  expect_report '.snapshot.ranks | map(select(.unseen | not)) | length' 128

  on node40 "xargs kill </run/node/sshd.pid"
  on node77 mount -t tmpfs empty "'${prefix:?}'"
  on node101 'echo exit >~/.bashrc'
  expect_culprits "node101 shell-exited; node40 ssh-unreachable; node77 agent-missing"
}
