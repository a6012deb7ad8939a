# shellcheck shell=bash
# on: namespaces 2 slow unsanitized
# needs: netpipe-mpich2
# shellcheck source=tests/applications/common.bash
source "${tests:?}/applications/common.bash"

test_on_one_node() { netpipe 4194304 -np 2; }

test_across_nodes() {
  netpipe 4194304 -hosts node1,node2
  expect_report .transports '["tcp"]'
}
