"""What watching takes, inside a testbed: watching.py STAGE cost|growth|leaks [SECONDS]"""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

STAGE = Path(sys.argv[1])
BIN = STAGE / "minimpi/bin"
# An agent looks at /proc ever more seldom, until a job is this old.
SETTLES_IN = 130
MEASURED_FOR = 60
OURS = ("bin/minirun", "bin/miniwatch", "minimpi/lib")


@dataclass
class Usage:
    seconds: float = 0
    written: int = 0
    resident: int = 0  # KiB
    descriptors: int = 0


def usage_of(role: str) -> Usage:
    """Summed over the processes of that role. The testbed has no others."""
    usage = Usage()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_text().split("\0")
            name = Path(words[0]).name
            own = "agents" if "--agent" in words else "head" if name.startswith("mini") else ""
            if role != ("ranks" if name.startswith("steady") else own):
                continue
            reaped = (process / "stat").read_text().rpartition(")")[2].split()[13:15]
            usage.seconds += int((process / "schedstat").read_text().split()[0]) / 1e9
            usage.seconds += sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")
            usage.written += int((process / "io").read_text().split()[3])
            usage.resident += int((process / "status").read_text().split("RssAnon:")[1].split()[0])
            usage.descriptors += len(list((process / "fd").iterdir()))
        except (OSError, IndexError):
            continue  # a worker that has just ended
    return usage


def measure_cost() -> None:
    print(
        "| 128 ranks on a node | The agent, of one core | It sends, B/s | The head, of one core |"
    )
    print("| --- | ---: | ---: | ---: |")
    length = str(SETTLES_IN + MEASURED_FOR + 5)
    for title, command in {
        "minirun": [f"{BIN}/minirun", "-np", "128", "./steady.minimpi"],
        "miniwatch, MPICH": [
            f"{BIN}/miniwatch",
            "mpich/bin/mpiexec",
            "-np",
            "128",
            "./steady.mpich",
        ],
    }.items():
        with subprocess.Popen([*command, length], cwd=STAGE) as job:
            time.sleep(SETTLES_IN)
            before = [usage_of(role) for role in ("agents", "head")]
            time.sleep(MEASURED_FOR)
            after = [usage_of(role) for role in ("agents", "head")]
        if job.returncode != 0:
            sys.exit(f"{title} failed")
        agent, head = (
            (b.seconds - a.seconds) / MEASURED_FOR for a, b in zip(before, after, strict=True)
        )
        sent = (after[0].written - before[0].written) / MEASURED_FOR
        print(f"| {title} | {agent:.2%} | {sent:,.0f} | {head:.2%} |", flush=True)


def eventful_job(length: int) -> list[str]:
    launch = ["mpiexec.mpich", "-hosts", "node1:2,node2:2", "./steady.minimpi"]
    return [f"{BIN}/miniwatch", *launch, str(length), "eventful"]


def look_for_growth(length: int) -> None:
    """What is kept and never let go. A leak checker's own allocator would blur this."""
    print("| Minute | KiB and descriptors: head | agents | ranks |\n| ---: | ---: | ---: | ---: |")
    with subprocess.Popen(eventful_job(length), cwd=STAGE) as job:
        for minute in range(length // 600, length // 60, max(length // 600, 1)):
            time.sleep(max(length // 600, 1) * 60)
            all_of_them = (usage_of(role) for role in ("head", "agents", "ranks"))
            cells = " | ".join(f"{each.resident:,}; {each.descriptors}" for each in all_of_them)
            print(f"| {minute} | {cells} |", flush=True)
    sys.exit(job.returncode)


def look_for_leaks(length: int) -> None:
    checker = subprocess.check_output(["cc", "-print-file-name=liblsan.so"], text=True).strip()
    checked = ["env", f"LD_PRELOAD={checker}", f"LSAN_OPTIONS=exitcode=0:log_path={STAGE}/leaks"]
    job = subprocess.run([*checked, *eventful_job(length)], cwd=STAGE, check=False)
    reports = [part for log in STAGE.glob("leaks.*") for part in log.read_text().split("\n\n")]
    leaks = [each for each in reports if "leak of" in each and any(f in each for f in OURS)]
    print(f"\n{len(leaks)} leaks of ours", *leaks, sep="\n\n")
    sys.exit(bool(job.returncode or leaks))


if __name__ == "__main__":
    if sys.argv[2] == "cost":
        measure_cost()
    else:
        {"growth": look_for_growth, "leaks": look_for_leaks}[sys.argv[2]](int(sys.argv[3]))
