# shellcheck shell=bash
# on: machine slow busy unsanitized
# needs: python3 conda:mpich conda:openmpi
# `bench/soak harmless` is the long version.

test_awkward_programs_behave_as_under_their_own_launchers() {
  run "${tests:?}/harmless/run" "${prefix:?}" 17
  expect_status 0
  expect_out "34 same"
}
