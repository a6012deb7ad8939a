# shellcheck shell=bash
# on: machine

test_units() { unit; }

test_transport_contract() { TRANSPORTS="shm tcp" contract; }

# ThreadSanitizer needs the address space laid out as it expects.
test_rings_and_board_between_threads() { setarch --addr-no-randomize threads; }

test_every_finding_is_named_by_a_test() {
  local code codes
  codes=$(sed -n 's/^### //p' "${tests:?}/../docs/findings.md")
  [[ -n $codes ]] || fail "the manual lists no code"
  for code in $codes; do
    grep -rqw --exclude-dir=samples -e "$code" "$tests" || fail "no test names $code"
  done
}
