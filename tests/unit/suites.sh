# shellcheck shell=bash
# on: machine
# time limit: 900

test_units() { unit; }

test_no_simulated_correct_program_is_accused() { simulation correct 500; }

test_simulated_bugs_are_found() { simulation planted 100; }

test_no_simulated_long_wait_is_spoken_of() { simulation waiting 20; }

test_simulated_stalls_are_named() { simulation stalled 30; }

test_transport_contract() { TRANSPORTS="shm tcp" contract; }

# The lines of tests that could assert a finding: no comments, and none that says what must be absent.
lines_that_assert() {
  cat "${tests:?}"/*/*.{sh,bash} "$tests"/unit/*_test.cpp | grep -vE '^\s*(#|//)|expect_no_match|CHECK_FALSE'
}

# A code with a hyphen is used for nothing else. A plain word must stand where only a code can.
is_asserted() {
  local before='(expect_finding|expect_remark) |(error|warning|note)\\?[.[]|\.code == \\?"'
  [[ $1 != *-* ]] || before="[ \"'.[]"
  grep -qE "($before)$1([^[:alnum:]_-]|\$)" assertions
}

test_every_finding_is_asserted_by_a_test() {
  local code codes missing=()
  lines_that_assert >assertions
  for word in hello minirun node1; do ! is_asserted "$word" || fail "$word is taken for a code"; done
  codes=$(sed -n 's/^### //p' "$tests/../docs/findings.md")
  [[ -n $codes ]] || fail "the manual lists no code"
  for code in $codes; do is_asserted "$code" || missing+=("$code"); done
  ((${#missing[@]} == 0)) || fail "no test asserts ${missing[*]}"
}
