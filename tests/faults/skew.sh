# shellcheck shell=bash
# on: namespaces 3

# Puts another file in the place of one, on one node.
replace() { on "$1" "mount --bind '$PWD/$3' '$2'"; }

# A copy of a binary with other bytes in its build id.
rebuilt() {
  objcopy --dump-section .note.gnu.build-id=note "$1" "$2"
  printf other | dd of=note bs=1 seek=16 conv=notrunc status=none
  objcopy --update-section .note.gnu.build-id=note "$1" "$2"
}

test_another_build_of_each_part() {
  for file in "${programs:?}/hello" "${prefix:?}/lib/libminimpi.so.1" "$prefix/bin/minirun"; do
    rebuilt "$file" "${file##*/}"
    replace node3 "$file" "${file##*/}"
    job -hosts node3,node2,node1 hello
    expect_success
    expect_remark build-mismatch node3
    on node3 "umount '$file'"
  done
}

test_an_agent_of_another_release() {
  printf '#!/bin/sh\nprintf "\\nminimpi-agent 999 9.0.0 /opt/new/minirun\\n"; cat\n' >future
  chmod +x future
  replace node2 "$prefix/bin/minirun" future
  job -hosts node1,node2,node3 hello
  expect_finding version-mismatch node2
  expect_err "/opt/new/minirun, minimpi 9.0.0"
  expect_err "$prefix/bin/minirun"
  expect_no_deadline_passed
}

test_a_library_of_another_release() {
  cp "$programs/libminimpi_future.so" future
  replace node2 "$prefix/lib/libminimpi.so.1" future
  job -hosts node1,node2,node3 hello
  expect_status 70
  expect_finding version-mismatch node2 1
  expect_err "minimpi 9.0.0 (protocol 999)"
}
