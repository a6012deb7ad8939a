"""soak.py FIRST_SEED COUNT PROGRAM, on node1 of three: harms each job once, at a random moment.

PROGRAM is examples/ring.c. Prints how many jobs met each fate.
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

HOSTS = ["node1", "node1", "node2", "node2", "node3"]
REPORT = Path("/run/node/report.json")
SCRATCH = Path("/run/testbed/tmp")
COMMAND = ["minirun", "--report", REPORT, "--transport", "tcp", "-hosts", ",".join(HOSTS)]


def read(pid, name):
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def state(pid):
    return read(pid, "stat").rpartition(") ")[2][:1]


def parent(pid):
    return int((read(pid, "stat").rpartition(") ")[2].split() or [0, 0])[1])


def living():
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return {pid for pid in pids if state(pid) not in ("", "Z")}


def is_agent(pid):
    return read(pid, "cmdline").endswith("\0--agent\0")


def is_sshd(pid):
    return read(pid, "comm") == "sshd\n"


def culprit(pid, kind):
    """Its host and rank, if the process is of that kind."""
    words = read(pid, "cmdline").split("\0")
    variables = dict(v.partition("=")[::2] for v in read(pid, "environ").split("\0"))
    if kind == "rank" and "MINIMPI_RANK" in variables:
        return HOSTS[int(variables["MINIMPI_RANK"])], int(variables["MINIMPI_RANK"])
    if kind == "ssh" and words[0] == "ssh":
        return words[words.index("--") + 1], None
    # The keeper or the agent; their descendants look the same until they exec.
    if kind == "agent" and is_agent(pid) and not is_agent(parent(parent(pid))):
        address = variables.get("SSH_CONNECTION", "- - 192.0.2.1").split()[2]
        return f"node{address[-1]}", None
    return None


def catch(job, kind, chance, bystanders):
    """Stops a process of that kind, as soon as there is one. Stopped, it is sure to be alive."""
    while job.poll() is None:
        pids = sorted(living() - bystanders)
        chance.shuffle(pids)
        for pid in pids:
            who = (None, None) if kind == "head" and pid == job.pid else culprit(pid, kind)
            if who is None:
                continue
            try:
                os.kill(pid, signal.SIGSTOP)
            except ProcessLookupError:
                continue
            while state(pid) not in ("T", "Z", ""):
                time.sleep(0.0005)
            if state(pid) == "T":
                return pid, who
    return None, None


def start():
    REPORT.unlink(missing_ok=True)
    command = [*COMMAND, sys.argv[3], "4000000"]
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "TMPDIR": str(SCRATCH)},
    )


def check_verdict(fate, who, status, output):
    if fate == "kill head":
        assert status == -signal.SIGKILL
        return
    errors = [f for f in json.loads(REPORT.read_text())["findings"] if f["severity"] == "error"]
    # An agent or ssh that dies when its ranks have all ended has harmed nothing.
    if fate != "kill rank" and (status == 0 or not fate.startswith("kill")):
        assert status == 0 and not errors and "intact" in output
        return
    host, rank = who
    assert status == (128 + signal.SIGKILL if fate == "kill rank" else 70)
    assert {name for error in errors for name in error["hosts"]} == {host}
    assert rank is None or errors[0]["ranks"] == [rank]


def check_nothing_is_left(bystanders):
    deadline = time.monotonic() + 20
    while (left := living() - bystanders) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not left, [read(pid, "cmdline") for pid in left]
    # Each node has its own /dev/shm. Process 1 is on none of them, and sees the machine's.
    places = {SCRATCH, *(Path(f"/proc/{pid}/root/dev/shm") for pid in bystanders if is_sshd(pid))}
    assert len(places) > 3
    assert not [file for place in places for file in place.glob("*")]


def harm_a_job(seed, duration, bystanders):
    """If the job ends before its moment, another is tried."""
    chance = random.Random(seed)
    action, kind = chance.choice(["kill", "stop"]), chance.choice(["head", "agent", "ssh", "rank"])
    job = start()
    # Most of a job's time is logins, so half of the moments come after there are ranks on node3.
    if chance.random() < 0.5:
        while job.poll() is None and ("node3", 4) not in (culprit(p, "rank") for p in living()):
            pass
        duration /= 4
    time.sleep(chance.uniform(0, duration))
    victim, who = catch(job, kind, chance, bystanders)
    fate = f"{action} {kind}" if victim else "ended first"
    if victim:
        time.sleep(0 if action == "kill" else 7 if chance.random() < 0.02 else chance.random() / 2)
        if state(victim) == "T":
            os.kill(victim, signal.SIGKILL if action == "kill" else signal.SIGCONT)
    output = ""
    try:
        output = job.communicate(timeout=60)[0]
        check_verdict(fate, who, job.returncode, output)
        check_nothing_is_left(bystanders)
    except Exception:
        print(f"seed {seed}: {fate} {who}, status {job.returncode}\n{output}", flush=True)
        raise
    return fate if victim else harm_a_job(seed, duration * 0.8, bystanders)


def main():
    SCRATCH.mkdir()
    bystanders = living()
    began = time.monotonic()
    start().communicate()
    duration = time.monotonic() - began
    first, count = int(sys.argv[1]), int(sys.argv[2])
    check_nothing_is_left(bystanders)
    fates = Counter(harm_a_job(seed, duration, bystanders) for seed in range(first, first + count))
    for fate, times in sorted(fates.items()):
        print(times, fate)


main()
