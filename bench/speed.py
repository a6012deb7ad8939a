"""One section of bench/run, from inside a testbed: speed.py STAGE SECTION ROUNDS."""

import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from runtimes import NAMES, launcher, run

SIZES = [8, 64, 512, 4096, 32768, 262144, 1048576, 4194304]
TWO_NODES = {"node1": 1, "node2": 1}

Times = dict[str, float]  # microseconds, by row


def row(kind: str, size: int) -> str:
    units = ((1 << 20, "MiB"), (1 << 10, "KiB"), (1, "B"))
    return next(f"{kind}, {size // scale} {unit}" for scale, unit in units if size >= scale)


def measure(command: list[str], kind: str) -> Times:
    outcome = run(command, 240, last_line="done")
    results = re.findall(r"^(\d+|barrier) ([\d.]+)$", outcome.output, re.MULTILINE)
    if not results:
        print(f"no result from {' '.join(command)}:\n{outcome.output[-500:]}", file=sys.stderr)
    return {kind if size == "barrier" else row(kind, int(size)): float(us) for size, us in results}


def whole_job(command: list[str], name: str) -> Times:
    outcome = run(command, 30)
    return {name: outcome.seconds * 1e6} if outcome.status == 0 else {}


def perftest(kind: str, size: int) -> Times:
    """The same transfer in bare verbs, waiting on events as minimpi does."""
    tool = "ib_send_lat" if kind == "latency" else "ib_send_bw"
    count = 200 if size < 100_000 else 8
    command = [tool, "-d", "rxe0", "-x", "1", "-F", "-e", "-s", str(size), "-n", str(count)]
    with subprocess.Popen(
        ["ssh", "-n", "node2", "timeout", "30", *command], stdout=subprocess.DEVNULL
    ):
        while not run(["ssh", "node2", "ss", "-Hltn", "sport", "18515"], 30).output:
            time.sleep(0.2)
        output = run([*command, "node2"], 30).output
    fields = re.findall(rf"^ *{size} +\d+ +(.*)$", output, re.MULTILINE)
    if not fields:
        print(f"no result from {tool}:\n{output[-500:]}", file=sys.stderr)
        return {}
    numbers = [float(field) for field in fields[0].split()]
    # The typical latency; or the message rate, in millions a second.
    return {row(kind, size): numbers[2] if kind == "latency" else 1 / numbers[2]}


def trials(stage: Path, section: str) -> list[tuple[str, Callable[[], Times]]]:
    """What one round consists of, in order: each trial under every runtime in turn."""
    verbs = section == "verbs"
    runtimes = ["minimpi", "mvapich"] if verbs else list(NAMES)
    pair = {"node1": 2} if section == "shm" else TWO_NODES
    sizes = [8, 4096, 1048576] if verbs else SIZES
    budget = "1" if verbs else "0.1"
    found: list[tuple[str, Callable[[], Times]]] = []

    def add(
        trial: Callable[[list[str], str], Times],
        name: str,
        hosts: dict[str, int],
        program: str,
        *arguments: str,
    ) -> None:
        for runtime in runtimes:
            command = [
                *launcher(stage, runtime, hosts, verbs),
                f"{stage}/{program}.{runtime}",
                *arguments,
            ]
            found.append((runtime, partial(trial, command, name)))

    if section == "shm":
        found.append(("floor", partial(measure, [f"{stage}/floor"], "latency")))
    for kind in ("latency", "streaming"):
        add(measure, kind, pair, "measure", kind, budget, *map(str, sizes))
        if verbs:
            found += [("floor", partial(perftest, kind, size)) for size in sizes]
    add(measure, "barrier, 2 ranks", pair, "measure", "barrier", budget)
    if section == "shm":
        add(measure, "barrier, 8 ranks", {"node1": 8}, "measure", "barrier", budget)
    add(whole_job, "whole job, 4 ranks", {host: 4 // len(pair) for host in pair}, "hello")
    return found


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def print_table(section: str, rounds: list[dict[str, Times]]) -> None:
    columns = [
        name for name in [*NAMES, "floor"] if any(name in times for times in rounds[0].values())
    ]
    titles = {**NAMES, "floor": "perftest" if section == "verbs" else "cache line"}
    print(
        f"\n| {section}, µs | {' | '.join(titles[name] for name in columns)} | ratio to best peer |"
    )
    print("| --- |" + " ---: |" * (len(columns) + 1))
    for name in dict.fromkeys(name for results in rounds for name in results):
        samples = [results.get(name, {}) for results in rounds]
        values = {
            column: [times[column] for times in samples if column in times] for column in columns
        }
        peers = [column for column in columns[1:] if column != "floor" and values[column]]
        best = min(peers, key=lambda peer: median(values[peer]), default="")
        ratios = [
            times["minimpi"] / times[best]
            for times in samples
            if "minimpi" in times and best in times
        ]
        cells = [figure(median(values[column])) if values[column] else "" for column in columns]
        print(f"| {name} | {' | '.join(cells)} | {f'{median(ratios):.2f}' if ratios else ''} |")


def main() -> None:
    stage, section, count = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    rounds: list[dict[str, Times]] = []
    for _ in range(count):
        results: dict[str, Times] = defaultdict(dict)
        for runtime, trial in trials(stage, section):
            for name, microseconds in trial().items():
                results[name][runtime] = microseconds
        rounds.append(results)
    print_table(section, rounds)


if __name__ == "__main__":
    main()
