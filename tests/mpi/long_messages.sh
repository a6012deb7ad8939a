# shellcheck shell=bash
# on: namespaces 4

passes() {
  job --timeout 200 "${@:2}"
  expect_success
  expect_lines "$1 passed"
}

test_within_a_node() { for ranks in 2 3; do passes 4 -np "$ranks" long_messages; done; }

test_reductions_between_nodes() { passes 1 -hosts node1:2,node2,node3,node4 long_messages long_reductions; }
