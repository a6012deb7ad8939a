# shellcheck shell=bash
# on: namespaces 1
# needs: conda:mpich
# What the test programs expect of minimpi must hold for MPICH too.

test_the_programs_pass_on_mpich() {
  # shellcheck source=scripts/common.sh
  source "${tests:?}/../scripts/common.sh"
  for program in messages collectives; do
    compile_with_peer mpich -O1 "$tests/programs/$program.c" -o "$program" -lm
    run timeout 100 "$TESTBED_CACHE/peers/mpich/bin/mpiexec" -np 3 "./$program"
    expect_status 0
    expect_out passed
  done
}
