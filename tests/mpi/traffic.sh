# shellcheck shell=bash
# on: namespaces 3 slow
# Random traffic, and the rest of the subset. To repeat a failure: traffic SEED SEED, on as many ranks.

passes() {
  job --timeout 200 "${@:2}"
  expect_success
  expect_lines "$1 passed"
}

test_random_traffic_in_shared_memory() {
  for ranks in 1 2 3 4 7 8 13; do passes 40 -np "$ranks" traffic "${ranks}01" "${ranks}40"; done
  passes 40 -np 6 --single-copy off traffic 601 640
  passes 5 -np 37 traffic 3701 3705
}

test_random_traffic_over_tcp() {
  passes 60 -hosts node1,node2,node3 traffic 2001 2060
  expect_report .transports '["tcp"]'
  passes 60 -np 7 -hosts node1:2,node2,node3 traffic 2101 2160
  expect_report .transports '["shm","tcp"]'
}

test_semantics_over_tcp() {
  for program in requests:5 datatypes:8 communicators:8 refusals:8 promises:7; do
    passes "${program#*:}" -np 5 -hosts node2,node1,node3 "${program%:*}"
  done
}
