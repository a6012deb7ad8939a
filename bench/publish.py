"""Writes what bench/run measured into docs/performance.md: publish.py RESULTS SECTION..."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from runtimes import NAMES

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
FLOORS = {"shm": "cache line", "tcp": "bare socket", "jobs": "ssh", "verbs": "perftest"}
# A sweep's other sizes are in the plot, and in its row for the worst.
SHOWN = {"shm": [8, 512, 4096, 65536, 1 << 20, 4 << 20], "tcp": [8, 4096, 65536, 1 << 20, 4 << 20]}

Round = dict[str, dict[str, float]]


@dataclass
class Row:
    kind: str
    size: int
    remark: str
    samples: list[dict[str, float]]  # by round and column

    def value(self, column: str) -> float | None:
        found = [sample[column] for sample in self.samples if column in sample]
        return median(found) if found else None

    def ratio_to(self, column: str) -> float | None:
        both = [each for each in self.samples if "minimpi" in each and column in each]
        return median(each["minimpi"] / each[column] for each in both) if both else None

    def ratio(self) -> float:
        """To the peer with the best median."""
        peers = {peer: value for peer in list(NAMES)[1:] if (value := self.value(peer))}
        return self.ratio_to(min(peers, key=peers.__getitem__)) or float("inf")

    def is_matching(self) -> bool:
        return self.kind in ("posted", "unexpected")

    def title(self) -> str:
        kind = {"job": "whole job", "resident": "KiB resident"}.get(self.kind, self.kind)
        units = ((1 << 20, " MiB"), (1 << 10, " KiB"), (1, "" if self.is_matching() else " B"))
        size = next(f"{self.size // unit:,}{name}" for unit, name in units if self.size % unit == 0)
        return ", ".join(part for part in (kind, size if self.size else "", self.remark) if part)


def target(section: str, row: Row) -> tuple[float | None, float | None]:
    """The ratio to the best peer, and to the floor. Either will do, except over verbs."""
    if section == "shm" and row.kind == "latency" and row.size <= 4096:
        return 0.8, 1.3 if row.size == 8 else None
    if section == "shm":
        return 0.7 if row.size >= 65536 or row.size == 8 else 1, None
    if section == "jobs":
        return (None, 1.2) if "nodes" in row.remark else (0.08 if row.kind == "job" else 0.33, None)
    if section == "osu" or row.is_matching():
        return None, None
    return {"tcp": (0.9, 1.1), "verbs": (1.0, 1.15)}.get(section, (0.8, None))


def verdict(section: str, row: Row) -> str:
    ratios = (row.ratio(), row.ratio_to("floor") or float("inf"))
    goals = list(zip(target(section, row), ratios, ("", " × floor"), strict=True))
    met = [round(ratio, 2) <= goal for goal, ratio, _ in goals if goal]
    text = (" and " if section == "verbs" else " or ").join(f"{g}{of}" for g, _, of in goals if g)
    passed = all(met) if section == "verbs" else any(met)
    return text if passed or not met else f"{text}: **missed**"


def figure(value: float | None) -> str:
    return "" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def load(path: Path) -> list[Row]:
    rounds: list[Round] = json.loads(path.read_text())
    rows = []
    for name in dict.fromkeys(name for results in rounds for name in results):
        kind, size, *remark = re.split("[: ]", name, maxsplit=2)
        rows.append(Row(kind, int(size), "".join(remark), [each.get(name, {}) for each in rounds]))
    return rows


def table(section: str, rows: list[Row]) -> str:
    columns = {name: title for name, title in NAMES.items() if any(r.value(name) for r in rows)}
    if section in FLOORS:
        columns["floor"] = FLOORS[section]
    lines = [
        ["µs", *columns.values(), "ratio", "target"],
        ["---", *["---:"] * len(columns), "---:", "---"],
    ]

    def add(title: str, row: Row, goal: str) -> None:
        cells = [figure(row.value(column)) for column in columns]
        if floor := row.ratio_to("floor"):
            cells[-1] += f" ({floor:.2f})"
        lines.append([title, *cells, f"{row.ratio():.2f}", goal])

    named = [0, *SHOWN.get(section, [8, 1 << 20])]
    others = [row for row in rows if row.size not in named and not row.is_matching()]
    for row in rows:
        if row not in others:
            add(row.title(), row, verdict(section, row))
    for kind in dict.fromkeys(row.kind for row in others):
        worst = max((row for row in others if row.kind == kind), key=Row.ratio)
        goal = "" if section == "osu" else "1" if round(worst.ratio(), 2) <= 1 else "1: **missed**"
        add(f"worst other size: {worst.title()}", worst, goal)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def plot(results: Path) -> None:
    script = ""
    for section in ("shm", "tcp"):
        rows = load(results / f"{section}.json")
        for kind in ("latency", "streaming"):
            script += f"${section}_{kind} << END\n"
            for row in (row for row in rows if row.kind == kind):
                script += (
                    f"{row.size} {' '.join(str(row.value(name) or 'NaN') for name in NAMES)}\n"
                )
            script += "END\n"
    script += (HERE / "plot.gp").read_text()
    subprocess.run(["gnuplot"], input=script, text=True, check=True, cwd=DOCS)


def main() -> None:
    results, sections = Path(sys.argv[1]), sys.argv[2:]
    page = DOCS / "performance.md"
    for section in sections:
        measured = results / f"{section}.json"
        text = (
            table(section, load(measured))
            if section != "costs"
            else (results / "costs.md").read_text()
        )
        print(text)
        before, start, rest = page.read_text().partition(f"<!-- {section} -->\n")
        page.write_text(before + start + text + rest[rest.index("<!-- end -->") :])
    if {"shm", "tcp"} & {*sections} and all(
        (results / f"{s}.json").exists() for s in ("shm", "tcp")
    ):
        plot(results)


if __name__ == "__main__":
    main()
