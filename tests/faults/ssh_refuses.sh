# shellcheck shell=bash
# on: namespaces 3

refused() {
  job -hosts "${hosts:-node1,node2,node3}" hello
  expect_status 70
  expect_finding "$@"
  expect_no_deadline_passed
}

test_unknown_host_key() {
  sed -i 's/^\*/node2/' ~/.ssh/known_hosts
  refused host-key-unknown node3
}

test_changed_host_key() {
  ssh-keygen -q -t ed25519 -N '' -f other
  sed -i "s/^\*/node3/; \$a node2 $(<other.pub)" ~/.ssh/known_hosts
  refused host-key-changed node2
}

test_key_not_authorized() {
  on node2 'rm ~/.ssh/authorized_keys'
  refused login-denied node2
}

test_no_sshd() {
  # shellcheck disable=SC2016
  on node3 'kill $(cat /run/node/sshd.pid)'
  refused ssh-unreachable node3
}

test_no_such_host() { hosts=node1,node2,node7,node8 refused host-unresolved node7,node8; }

test_one_run_names_every_bad_node() {
  on node2 'rm ~/.ssh/authorized_keys'
  on node3 "mount -t tmpfs none '${programs:?}'"
  job -hosts node1,node2,node3,node4 "$programs/hello"
  expect_report '[.findings[] | select(.severity == "error") | [.code, .hosts[]]]' \
    '[["host-unresolved","node4"],["login-denied","node2"],["program-missing","node3"]]'
}

test_no_ssh_client() {
  job --ssh absent-ssh -hosts node1,node2 hello
  expect_finding login-failed ""
}

test_a_port_where_the_slots_go() {
  second_sshd node2
  sed -i 's/^\*/[node2]:2222/' ~/.ssh/known_hosts
  job -np 2 -hosts node2:2222 hello
  expect_finding host-key-unknown node2
  expect_err ":2222 after its name was taken as a count of slots"
  expect_err "--ssh 'ssh -p 2222'"
  job -np 2 -hosts node2 --ssh 'ssh -p 2222' hello
  expect_success
  job -np 2 -hosts node2:128 hello
  expect_no_match slots err
}

test_a_remote_command_in_the_configuration() {
  printf 'RemoteCommand tmux attach\nRequestTTY force\n' >>~/.ssh/config
  job -hosts node1,node2 hello
  expect_success
}
