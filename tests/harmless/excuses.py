"""Which warnings a healthy job may get: those that were true by the program's own clock.

What was measured counts, and not what was planned, since a busy machine makes ranks late too.
"""

import re
from itertools import pairwise

from cluster import Run

# A delay is warned of after 5 s, times the patience.
DELAY = 5
# The same for a stall, and for a launcher that has started nothing.
STALL = 30
# An agent looks twice a second, so its times may be this much less.
SLACK = 0.6


def numbers_after(word: str, line: str) -> list[int]:
    """As in rank 2, ranks 0,2 or node[1-2]."""
    spans = re.findall(r"(\d+)(?:-(\d+))?", " ".join(re.findall(word + r"([-,\d]+)", line)))
    return [n for first, last in spans for n in range(int(first), int(last or first) + 1)]


def is_excused(warning: str, layout: list[str], run: Run, patience: float) -> bool:
    """By its first line, in a run that has finished. The layout has each rank's host."""
    long, very_long = DELAY * patience - SLACK, STALL * patience - SLACK
    ranks = numbers_after("ranks? ", warning)
    hosts = [f"node{number}" for number in numbers_after(r"node\[?", warning)]
    started, init, ready, done = (
        [run.events[event][rank][0] for rank in range(len(layout))]
        for event in ("started", "init", "ready", "done")
    )

    def came_late(rank: int) -> bool:
        return started[rank] - run.began >= long

    def longest_stop(rank: int) -> float:
        stops, ends = (run.events.get(each, {}).get(rank, []) for each in ("stopped", "continued"))
        return max((end - stop for stop, end in zip(stops, ends, strict=True)), default=0)

    def longest_standstill() -> float:
        """Of a job that should move a byte or a message now and then."""
        moves = sorted(time for times in run.events.get("moved", {}).values() for time in times)
        return max((later - earlier for earlier, later in pairwise(moves)), default=0)

    match re.split(r"[][]", warning)[1]:
        case "shell-blocked" | "login-stalled":
            return bool(hosts) and all(came_late(layout.index(host)) for host in hosts)
        case "rank-late":
            return bool(ranks) and all(came_late(r) or init[r] - min(init) >= long for r in ranks)
        case "launcher-stalled":
            return min(started) - run.began >= very_long
        case "ranks-missing":
            return bool(ranks) and all(came_late(rank) for rank in ranks)
        case "start-up-stalled" if "for the other ranks" in warning:
            return bool(ranks) and all(ready[rank] - init[rank] >= long for rank in ranks)
        case "start-up-stalled":
            return max(ready) - max(init) >= long
        case "rank-stopped":
            return bool(ranks) and all(longest_stop(rank) >= long for rank in ranks)
        case "node-silent" | "link-failed":
            # TCP doubles its pauses, so it may be silent for twice as long as the network is cut.
            return "node2" in hosts and 2 * sum(run.events.get("cut", {}).get(0, [])) >= long
        case "rank-outside-mpi" | "mpi-stalled":
            return longest_standstill() >= very_long
        case "output-held":
            return run.ended - max(done) >= long
    return False
