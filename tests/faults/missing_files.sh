# shellcheck shell=bash
# on: namespaces 3

hide() { on "$1" "mount -t tmpfs none '$2'"; }

fails() {
  job -hosts node1,node2,node3:2 "$1"
  expect_finding "${@:2}"
  expect_no_deadline_passed
}

test_minirun() {
  hide node2 "${prefix:?}/bin"
  fails hello agent-missing node2
}

test_the_program() {
  hide node3 "${programs:?}"
  fails "$programs/hello" program-missing node3 2,3
  expect_status 70
}

test_the_working_directory() {
  mkdir -p parent/here
  hide node2 "$PWD/parent"
  cd parent/here || return
  fails hello directory-missing node2 1
}

test_a_library() {
  hide node3 "$prefix/lib"
  fails hello library-missing node3 2,3
  expect_err "libminimpi.so.1: cannot open shared object file"
}
