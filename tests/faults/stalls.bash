# shellcheck shell=bash
# For jobs that stall with nothing proved, and so are never stopped.

# A stall is then warned of after 3 s.
# shellcheck disable=SC2034 # for the files that source this
impatient=(--report report.json --patience 0.1 --init-timeout 200 --link-timeout 200 --stop-after never)

# begin_stall CODE COMMAND...: returns once that has been warned of. Descriptor 3 is the job's input.
begin_stall() {
  [[ -p input ]] || mkfifo input
  exec 3<>input
  input=input start "${@:2}"
  eventually has_lines 1 "^warning\[$1\]" err
}

end_stall() {
  kill -TERM "${pid:?}"
  finish
}

planted_rank() { awk '/^planted/ { print $2; exit }' out; }
planted_line() { awk '/^planted/ { print $3; exit }' out; }

# The same for tests/programs/stalls.c. The warning must be of the rank that it names, and have its line.
stall() {
  begin_stall "$@"
  end_stall
  (($(planted_rank) < 0)) || grep -qE "^warning\[$1\].* rank $(planted_rank) on " err || fail "rank $(planted_rank) is not named"
  expect_err "$(planted_line)"
}

expect_page() { for words; do grep -qF -- "$words" page.html || fail "the page lacks: $words"; done; }
