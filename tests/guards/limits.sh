# shellcheck shell=bash
# on: machine

# refused TEXT ARGUMENT...; with too little processor time to work through the input first.
refused() {
  run prlimit --cpu=5 minirun "${@:2}"
  expect_status 2
  expect_err "$1"
}

test_input_past_a_limit_is_refused_at_once() {
  refused "at most 16 MiB" -hostfile /dev/zero hello
  refused "more than 100000 hosts" -hosts 'n[1-99999][1-99999][1-99999]' hello
  refused "more than 100000 hosts" -hosts 'n[0-18446744073709551615]' hello
  refused "from 1 to 1048576" -np 1048577 hello
  refused 1048576 -hosts 'n[1-100000]:1000000' hello
  head -c 50000000 /dev/zero | tr '\0' '[' >deep.json
  refused "nested more than 32 deep" explain deep.json
}

test_a_frame_past_the_limit_ends_the_agent() {
  printf '\377\377\377\377' >frame
  input=frame run minirun --agent
  expect_out "a frame of 4294967295 bytes is over the limit, 67108864"
}
