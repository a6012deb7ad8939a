"""The faults that bench/faults stages. Commands run on node1, with $PROGRAM set."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    damage: str = ""
    # A failure is "explained" if its output names one of these and matches `cause`.
    culprits: tuple[str, ...] = ("node2",)
    cause: str = "$^"
    on_node2: str = ""  # what a wrapper does there before it runs the program
    repair: str = ""  # guests are shared between faults
    # A path between two nodes is laid on both, if no third one tells them apart.
    other_ends: tuple[str, ...] = ()


def drop(node: str, *rules: str) -> str:
    chain = "".join(f"{rule}; " for rule in ("type filter hook input priority 0", *rules))
    return f"ssh {node} \"nft 'add table inet t; add chain inet t i {{ {chain}}}'\"; "


def wall(node: str) -> str:
    allowed = ("iif lo accept", "ct state established accept", "tcp dport 22 accept")
    return drop(node, *allowed, "meta l4proto tcp drop")


def everywhere(command: str) -> str:
    return f'for n in 1 2 3; do ssh node$n "{command}"; done; '


def bashrc(line: str) -> str:
    return f"ssh node2 'echo {line} >~/.bashrc'"


BRIDGE = "ip link add docker0 type bridge; ip link set docker0 up; ip address add"
JUMBO = everywhere("ip link set eth0 mtu 9000")
JUMBO += drop("node2", "tcp dport 22 accept", "meta length gt 1500 drop")
FLUSH = "ssh node2 nft flush ruleset; "

OVER_TCP = [
    Fault("none"),
    Fault(
        "node1's own name is 127.0.1.1, and unknown elsewhere",
        everywhere("grep -v node1 /etc/hosts >/run/node/h; cat /run/node/h >/etc/hosts")
        + "echo 127.0.1.1 node1 >>/etc/hosts",
        ("node1",),
        "resolv|address info",
    ),
    Fault("firewall on node1", wall("node1"), ("node1",), "firewall"),
    Fault(
        "firewalls on node2 and node3",
        wall("node2") + wall("node3"),
        ("node2", "node3"),
        "firewall",
    ),
    Fault(
        "docker0 with one address on all",
        everywhere(f"{BRIDGE} 172.17.0.1/16 dev docker0"),
        cause="docker0",
        other_ends=("node1", "node3"),
    ),
    Fault(
        "a second network that leads nowhere",
        everywhere(f"{BRIDGE} 198.51.100.$n/24 dev docker0"),
        cause="docker0",
        other_ends=("node1", "node3"),
    ),
    Fault("node2 loses jumbo frames", JUMBO, cause="mtu|large"),
    Fault("node2 calls itself node1", "ssh node2 hostname node1", cause="host ?name"),
    Fault(
        "node2's host key is unknown",
        "sed -i 's/^[*]/node1,node3/' ~/.ssh/known_hosts",
        cause="host key",
    ),
    Fault(
        "node2 refuses our key", "ssh node2 'rm ~/.ssh/authorized_keys'", cause="permission denied"
    ),
    Fault("node2 drops ssh", drop("node2", "tcp dport 22 drop"), cause="ssh|login"),
    Fault("node2's .bashrc prints", bashrc("echo hello"), cause="bashrc|shell"),
    Fault("node2's .bashrc blocks", bashrc("sleep 1000"), cause="bashrc|shell"),
    Fault(
        "the program is missing on node2",
        'ssh node2 "mount --bind /dev/null $PROGRAM"',
        cause="exec",
    ),
    Fault(
        "node2's /dev/shm is full", "ssh node2 mount -o remount,size=4k /dev/shm", cause="shm|space"
    ),
    Fault("a rank exits with 0 before MPI_Init", on_node2="exit 0", cause='MPI_Init|"init"'),
    Fault("a rank never reaches MPI_Init", on_node2="sleep 1000", cause="MPI_Init"),
    Fault("a rank crashes before MPI_Init", on_node2="kill -SEGV $$", cause="segv|segmentation"),
]

OVER_VERBS = [
    Fault("RoCE: none"),
    Fault(
        "RoCE: node2 drops UDP 4791",
        drop("node2", "udp dport 4791 drop"),
        cause="4791|retry",
        repair=FLUSH,
    ),
    Fault(
        "RoCE: node2 loses jumbo frames",
        JUMBO,
        cause="mtu|large",
        repair=FLUSH + everywhere("ip link set eth0 mtu 1500"),
    ),
    Fault(
        "RoCE: memlock is 64 KiB on node2",
        cause="memlock|locked.memory",
        on_node2='ulimit -l 64; set -- setpriv --bounding-set -ipc_lock "$@"',
    ),
]
