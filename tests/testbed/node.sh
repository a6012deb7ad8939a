# shellcheck shell=bash
# What makes a node of either testbed: a name, an address, two users and an sshd.
# All of it lives in /run and in mounts, so none of it reaches the machine's own files.

testbed=/run/testbed

# Covers a file with the text on standard input. Tests may then overwrite it in place.
cover() {
  cat >"/run/node/${1##*/}"
  mount --bind "/run/node/${1##*/}" "$1"
}

set_up_node() {
  local node=$1 nodes=$2 user home i
  mkdir -p /run/node /run/sshd
  mount -t tmpfs -o mode=755 node /run/node
  mount -t tmpfs shm /dev/shm
  hostname "node$node"

  {
    echo 127.0.0.1 localhost
    for ((i = 1; i <= nodes; ++i)); do echo "192.0.2.$i node$i"; done
  } | cover /etc/hosts
  [[ ! -e /etc/resolv.conf ]] || cover /etc/resolv.conf </dev/null
  printf '%s:*:::::::\n' root tester | cover /etc/shadow
  cover /etc/passwd <<USERS
root:*:0:0::/run/node/root:/bin/bash
tester:*:4321:4321::/run/node/tester:/bin/bash
sshd:*:4322:65534::/run/sshd:/usr/sbin/nologin
USERS
  for user in root tester; do
    home=/run/node/$user
    mkdir -p "$home/.ssh"
    install -m 600 "$testbed/key" "$home/.ssh/id_ed25519"
    cp "$testbed/key.pub" "$home/.ssh/authorized_keys"
    echo "* $(<"$testbed/key.pub")" >"$home/.ssh/known_hosts"
    # The default, post-quantum exchange takes seconds under emulation.
    echo 'KexAlgorithms curve25519-sha256' >"$home/.ssh/config"
  done
  chown -R 4321 /run/node/tester

  ip -batch - <<NETWORK
link set lo up
address add 192.0.2.$node/24 dev eth0
link set eth0 up
NETWORK
  /usr/sbin/sshd -f /dev/null -h /run/node/root/.ssh/id_ed25519 \
    -o StrictModes=no -o PidFile=/run/node/sshd.pid -o MaxStartups=200 \
    -o "SetEnv=ASAN_OPTIONS=${ASAN_OPTIONS:-} UBSAN_OPTIONS=${UBSAN_OPTIONS:-}"
}
