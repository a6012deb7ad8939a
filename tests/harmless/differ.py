"""differ.py HYDRA MINIRUN OURS MPICH'S SEED:LIBRARY..., on node1 of two.

Runs tests/programs/awkward, as built for that library, under Hydra and then under minirun. For each
case it prints a line that starts with the outcome, and then the details of a bad one, indented.
"""

import contextlib
import difflib
import json
import os
import random
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

REPORT = Path("/run/node/report.json")
CUT = Path("/run/testbed/cut")
LAYOUTS = [["node1"] * 2, ["node1", "node2"], ["node1", "node2"], ["node1", "node2", "node2"]]
TIME_LIMIT = 90
TRIES = 3
# UCX would take the two namespaces for one machine, and share memory between them.
ENVIRONMENT = {**os.environ, "AWKWARD_CUT": str(CUT), "UCX_TLS": "tcp,self"}
ENVIRONMENT["MINIMPI_TRANSPORT"] = "tcp"


class Run(NamedTuple):
    status: int | None  # None if it hung
    out: list[str]
    err: list[str]


def prepare_outages():
    rules = """add table inet outage
        add set inet outage cut { type ipv4_addr; flags timeout; }
        add chain inet outage input { type filter hook input priority 0; ip saddr @cut drop; }"""
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
    CUT.write_text(
        '#!/bin/sh\nexec nft "add element inet outage cut { 192.0.2.2 timeout ${1}ms }"\n'
    )
    CUT.chmod(0o755)


def processes():
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def run(command):
    """The testbed has a process namespace of its own, so every new process in it is this run's."""
    subprocess.run(["nft", "flush set inet outage cut"], check=True)
    before = processes()
    # Hydra dies of SIGPIPE if its input ends when the job already has, so ours stays open.
    reading, writing = os.pipe()
    pipes = {"stdin": reading, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    job = subprocess.Popen(command, env=ENVIRONMENT, text=True, errors="replace", **pipes)
    try:
        out, err = job.communicate(timeout=TIME_LIMIT)
        status = job.returncode
    except subprocess.TimeoutExpired:
        for pid in processes() - before:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        out, err = job.communicate()
        status = None
    os.close(reading)
    os.close(writing)
    return Run(status, out.splitlines(), err.splitlines())


def in_order(lines):
    """Each rank's lines keep their order. Those of its children, or with no rank, have none."""

    def writer(line):
        first = line.partition(" ")[0]
        return (first, "") if first.isdigit() and "late words" not in line else ("", line)

    return sorted(lines, key=writer)


def without_findings(lines):
    return [line for line in lines if not re.match(r"(warning|note)\[|  ", line)]


def has_finished(result, ranks):
    done = sum(
        line.partition(",")[0].endswith(" done") for line in result.out if "filter " not in line
    )
    return result.status is not None and done == ranks


def differences(hydra, ours, findings):
    found = [f"error[{each['code']}]" for each in findings if each["severity"] == "error"]
    if hydra.status != ours.status:
        found.append(f"status {hydra.status} under Hydra, and {ours.status} under minirun")
    streams = {"out": (hydra.out, ours.out), "err": map(without_findings, (hydra.err, ours.err))}
    for name, (left, right) in streams.items():
        labels = f"Hydra's std{name}", f"minirun's std{name}"
        found += difflib.unified_diff(in_order(left), in_order(right), *labels, lineterm="", n=1)
    return found


def tell(outcome, case, details=()):
    """In one write, since many clusters share the pipe."""
    lines = [f"{outcome}: {case}", *(f"    {line[:200]}" for line in details)]
    os.write(sys.stdout.fileno(), "".join(f"{line}\n" for line in lines).encode())


def compare(mpiexec, minirun, program, seed, library):
    hosts = random.Random(seed).choice(LAYOUTS)
    case = f"seed {seed} on {library}, {','.join(hosts)}"
    job = ["-np", str(len(hosts)), "-hosts", ",".join(hosts), program, str(seed)]
    for _ in range(TRIES):
        hydra = run([mpiexec, *job])
        if has_finished(hydra, len(hosts)):
            break
        tell(
            "Hydra's run failed", case, [f"status {hydra.status}", *hydra.out[-5:], *hydra.err[-5:]]
        )
    else:
        return tell("not compared", case)

    REPORT.unlink(missing_ok=True)
    ours = run([minirun, "--report", REPORT, *job])
    # MPICH 5 now and then never matches a receive from any source, whoever has launched it.
    if ours.status is None and any(run([mpiexec, *job]).status is None for _ in range(TRIES)):
        return tell("not compared", case, ["it hangs under Hydra too"])
    findings = json.loads(REPORT.read_text())["findings"] if REPORT.exists() else []
    for code in {each["code"] for each in findings if each["severity"] == "warning"}:
        tell(f"warning[{code}]", case)
    if found := differences(hydra, ours, findings):
        return tell("different", case, [*found[:30], "minirun's stderr ends:", *ours.err[-15:]])
    tell("same", case)


def main():
    mpiexec, minirun, ours, mpichs, *cases = sys.argv[1:]
    prepare_outages()
    for case in cases:
        seed, library = case.split(":")
        compare(mpiexec, minirun, {"minimpi": ours, "mpich": mpichs}[library], int(seed), library)


main()
