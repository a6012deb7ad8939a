"""The table of costs that must grow no faster than the job: growth.py STAGE, inside a testbed."""

import re
import sys
from pathlib import Path

from runtimes import launcher, run

STAGE = Path(sys.argv[1])
LIMIT = 30  # seconds


def cost(runtime: str, ranks: int, kind: str, size: int) -> str:
    command = [*launcher(STAGE, runtime, {"node1": ranks}), f"{STAGE}/growth.{runtime}"]
    outcome = run([*command, kind, str(size)], LIMIT)
    if found := re.search(r"^[\d.]+ s, -?\d+ MiB$", outcome.output, re.MULTILINE):
        return found[0]
    return f"over {LIMIT} s" if outcome.status is None else "failed"


def main() -> None:
    print("| | minimpi | MPICH |\n| --- | ---: | ---: |")
    for kind, title, sizes in (
        ("cancelled", "sends cancelled", (40_000, 400_000)),
        ("strided", "strided sends of 16 MiB pending", (50, 500)),
        ("indexed", "blocks in an indexed type, made and packed", (10**7, 10**8)),
    ):
        for size in sizes:
            ours, theirs = (cost(runtime, 2, kind, size) for runtime in ("minimpi", "mpich"))
            print(f"| {size:,} {title} | {ours} | {theirs} |")
    # MPICH spins, so with this many ranks to a core it would only time the scheduler.
    for kind, title in (("alltoall", "dense"), ("sparse-alltoall", "sparse")):
        for ranks in (80, 256, 800):
            print(f"| {title} all-to-all, {ranks} ranks | {cost('minimpi', ranks, kind, 0)} | |")


if __name__ == "__main__":
    main()
