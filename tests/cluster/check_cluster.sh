# shellcheck shell=bash
# on: namespaces 2 slow unsanitized

test_it_passes_a_good_cluster_and_fails_one_without_adapters() {
  printf 'node1\nnode2\n' >hosts
  run "${tests:?}/../examples/check-cluster" hosts --transport tcp
  expect_status 0
  expect_out "All passed"
  run "$tests/../examples/check-cluster" hosts
  expect_out "Failed: doctor ring messages remapping traffic microseconds."
  expect_equal "$(jq -r '.findings[0].code' minimpi-check/ring.json)" no-rdma-device
}
