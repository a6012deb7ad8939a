"""differ.py PREFIX PEERS PROGRAMS SEED..., on node1 of two.

Runs tests/programs/awkward under its MPI's own launcher, which is the reference, then under
minirun, and then under miniwatch. For each comparison it prints a line that starts with the
outcome, and then the details of a bad one, indented.
"""

import difflib
import os
import random
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from cluster import DIRECTORY, Cluster, Run
from excuses import is_excused

LIBRARIES = ["minimpi", "mpich", "minimpi", "openmpi"]  # ours costs the least processor time
LAYOUTS = [["node1"] * 2, ["node1", "node2"], ["node1", "node2"], ["node1", "node2", "node2"]]
# Of every 17 seeds, the last five have one of these each. 17 is odd, so each meets every library.
LONG_WAITS = [
    *[""] * 12,
    *["slow input", "idle workers", "a working child", "a long checkpoint", "slow polling"],
]
# At this patience a stall is reported after 6 s, and a rank that works after 60 s.
SHORT_PATIENCE = 0.2
LONG_WAIT_MILLISECONDS = 8000
TRIES = 3
ENVIRONMENT = {
    **os.environ,
    "MINIMPI_STOP_AFTER": "0",
    "MINIMPI_TRANSPORT": "tcp",
    # UCX would take the two namespaces for one machine, and share memory between them.
    "UCX_TLS": "tcp,self",
    # Open MPI names its files by host and pid, and those are the same in every cluster.
    "PRTE_MCA_prte_tmpdir_base": "/run/node",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm,tcp",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}


class Scenario(NamedTuple):
    """What a seed chooses of the cluster. The program draws the rest from it."""

    seed: int
    library: str
    layout: list[str]
    thin: bool
    login_delay: float
    long_wait: str = ""

    @property
    def patience(self) -> float:
        return SHORT_PATIENCE if self.long_wait else 1

    def __str__(self) -> str:
        text = f"seed {self.seed} on {self.library}, {','.join(self.layout)}"
        text += f", {self.long_wait}" if self.long_wait else ""
        text += ", a thin link" if self.thin else ""
        return text + (f", a login of {self.login_delay} s" if self.login_delay else "")


def draw(seed: int) -> Scenario:
    dice = random.Random(seed)
    layout = dice.choice(LAYOUTS)
    library = LIBRARIES[seed % len(LIBRARIES)]
    if long_wait := LONG_WAITS[(seed - 1) % len(LONG_WAITS)]:
        return Scenario(seed, library, layout, False, 0, long_wait)
    is_spread = "node2" in layout
    thin = is_spread and dice.random() < 0.5
    delay = dice.choices([0, 0.2, 0.7, 2, 6], [10, 4, 3, 2, 1])[0] if is_spread else 0
    return Scenario(seed, library, layout, thin, delay)


def in_order(lines: Iterable[str]) -> list[str]:
    """Each rank's lines keep their order. Those of its children, or with no rank, have none."""

    def writer(line: str) -> tuple[str, str]:
        first = line.partition(" ")[0]
        return (first, "") if first.isdigit() and "late words" not in line else ("", line)

    return sorted(lines, key=writer)


def programs_own(lines: list[str]) -> list[str]:
    """Without our warnings, which are judged apart, and what Open MPI's launcher says by chance."""
    others = r"(warning|note)\[|  |.*(Forwarding signal|plm:ssh: Warning: setpgid)"
    return [line for line in lines if not re.match(others, line)]


def has_finished(run: Run, scenario: Scenario) -> bool:
    done = [line for line in run.out if re.match(r"\d+ done", line)]
    return run.status is not None and len(done) == len(scenario.layout)


def differences(reference: Run, ours: Run) -> list[str]:
    found = []
    if reference.status != ours.status:
        found.append("it hung" if ours.status is None else f"{ours.status=}, {reference.status=}")
    streams = {
        "stdout": (reference.out, ours.out),
        "stderr": (programs_own(reference.err), programs_own(ours.err)),
    }
    for name, (left, right) in streams.items():
        labels = f"the reference's {name}", f"our {name}"
        found += difflib.unified_diff(in_order(left), in_order(right), *labels, lineterm="", n=1)
    return found


def tell(outcome: str, case: str, details: Iterable[str] = ()) -> None:
    """In one write, since many clusters share the pipe."""
    lines = [f"{outcome}: {case}", *(f"    {line[:200]}" for line in details)]
    os.write(sys.stdout.fileno(), "".join(f"{line}\n" for line in lines).encode())


def judge(reference: Run, ours: Run, scenario: Scenario, tool: str) -> None:
    case = f"{scenario}, under {tool}"
    # As they were printed, since a report lacks those that were withdrawn.
    warnings = [line for line in ours.err if line.startswith("warning[")]
    found = [
        f"unexpected: {line}"
        for line in warnings
        if not has_finished(ours, scenario)
        or not is_excused(line, scenario.layout, ours, scenario.patience)
    ]
    if found := found + differences(reference, ours):
        steps = [line for line in ours.out if line.startswith("0 step")]
        findings = [line for line in ours.err if re.match(r"(error|warning|note)\[|  ", line)]
        return tell("different", case, [*found[:20], *steps, "our findings:", *findings[:25]])
    for code in {line.partition(":")[0] for line in warnings}:
        tell(f"excused {code}", case)
    tell("same", case)


def compare(cluster: Cluster, scenario: Scenario, prefix: str, peers: str, programs: str) -> None:
    cluster.set_conditions(scenario.thin, scenario.login_delay)
    hosts = ",".join(scenario.layout)
    program = [f"{programs}/awkward-{scenario.library}", str(scenario.seed), str(DIRECTORY)]
    options: dict[str, list[str]] = {"minirun": [], "miniwatch": []}
    if scenario.long_wait:
        program += [scenario.long_wait, str(LONG_WAIT_MILLISECONDS)]
        patience = ["--patience", str(scenario.patience)]
        # Patience would also shorten minirun's deadline for start-up, which is no faster here.
        options = {"minirun": [*patience, "--init-timeout", "30"], "miniwatch": patience}
    job = ["-np", str(len(scenario.layout)), "-host", hosts, *program]
    if scenario.library == "openmpi":
        launch = [f"{peers}/openmpi/bin/mpiexec", "--bind-to", "none", *job]
    else:
        launch = [f"{peers}/mpich/bin/mpiexec.hydra", *job]

    # Only the reference gets another try.
    for _ in range(TRIES):
        reference = cluster.run(launch, ENVIRONMENT)
        if has_finished(reference, scenario):
            break
        details = [f"status {reference.status}", *reference.out[-5:], *reference.err[-5:]]
        tell("the reference failed", str(scenario), details)
    else:
        return tell("not compared", str(scenario))
    for tool, arguments in ("minirun", job), ("miniwatch", launch):
        ours = cluster.run([f"{prefix}/bin/{tool}", *options[tool], *arguments], ENVIRONMENT)
        judge(reference, ours, scenario, tool)


def main() -> None:
    prefix, peers, programs, *seeds = sys.argv[1:]
    cluster = Cluster()
    for seed in seeds:
        compare(cluster, draw(int(seed)), prefix, peers, programs)


main()
