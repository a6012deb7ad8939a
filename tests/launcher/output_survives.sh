# shellcheck shell=bash
# on: namespaces 4 slow
# shellcheck disable=SC2016 # the ranks' shells expand these

# 16 ranks write 64 MiB each, in numbered lines of 1 KiB.
test_a_gigabyte() {
  minirun -hosts 'node[1-4]:4' sh -c 'seq -f "$PMI_RANK %g $(printf %01016d 0)" 65536' 2>err |
    awk '$2 != ++count[$1] || length($3) != 1016 { ++bad } END { print NR, bad + 0 }' >out
  expect_lines "1048576 0"
}

# The ranks have long ended when it reads their last lines.
test_a_slow_reader() {
  minirun -hosts 'node[1-4]' seq 300000 2>err |
    { for pause in 1 1 12; do sleep $pause && head -c 2500000; done; cat; } | sort -n | uniq -c | awk '$1 == 4' >out
  expect_equal "$(wc -l <out)" 300000
}

test_binary_bytes() {
  head -c 30000000 /dev/urandom >data
  run minirun -hosts node2 sh -c 'cat data; cat data >&2'
  cmp data out
  cmp data err
}

test_the_last_words_before_a_crash() {
  job -hosts node2 sh -c 'seq 200000; printf "no newline"; kill -SEGV $$'
  expect_status 139
  cmp out <(seq 200000 && printf "no newline")
  job -hosts node1,node2 misbehave 1 during crash
  expect_lines "about to crash"
}
