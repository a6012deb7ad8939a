# shellcheck shell=bash
# on: namespaces 2 slow unsanitized

strip_node2() {
  on node2 "mount -t tmpfs none '${stage:?}' && mkdir -m 777 /run/node/tmp && echo export TMPDIR=/run/node/tmp | tee .bashrc >/run/node/tester/.bashrc"
  for library in /usr/lib/*/lib{hwloc.so.15,fmt.so.9,dw.so.1}; do on node2 mount --bind /dev/null "$(readlink -f "$library")"; done
}

node2_is_clean() {
  local left
  left=$(on node2 ls -A /run/node/tmp) && [[ -z $left ]]
}

test_a_node_with_nothing_installed() {
  strip_node2
  job -hosts node1,node2 hello
  expect_finding agent-missing node2
  expect_err "pass --stage"
  cd "$(mktemp -d "$stage/test.XXXXXX")" || fail "no directory"
  job --stage -hosts node1:2,node2:2 ring 100000
  expect_success
  expect_out "arrived intact"
  node2_is_clean
}

test_a_crash_there_has_its_stack_and_a_swap_works() {
  cp "${programs:?}/misbehave-debian" "/run/testbed/my program"
  strip_node2
  run as_tester minirun --report report.json --stage --mpi minimpi -hosts node1,node2 "/run/testbed/my program" 1 during crash
  expect_finding rank-crashed node2 1
  expect_err "act at misbehave.c"
  node2_is_clean
}

test_doctor_and_attach() {
  strip_node2
  doctor --stage -hosts node1,node2
  expect_success
  expect_out "2 of 2 nodes and 1 of 1 paths passed"
  minirun --stage -hosts node1,node2 misbehave 0 during sleep 100 >job.out 2>&1 &
  head=$!
  eventually has_lines 1 "about to" job.out
  run minirun attach --stage -hosts node1,node2 misbehave
  expect_out "rank 1 on node2: in MPI_Barrier"
  kill -KILL "$head"
  eventually node2_is_clean
}

test_a_directory_that_allows_no_programs() {
  strip_node2
  on node2 mount -t tmpfs -o noexec none /run/node/tmp
  job --stage -hosts node1,node2 hello
  expect_finding agent-missing node2
  expect_err "allows programs to run"
  node2_is_clean
  run minirun --stage -hosts node2 ./nothing
  expect_status 2
}
