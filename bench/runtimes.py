"""How to start a job under each MPI, with the settings that are fairest to it."""

import os
import signal
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

NAMES = {
    "minimpi": "minimpi",
    "mpich": "MPICH",
    "mvapich": "MVAPICH",
    "openmpi": "Open MPI",
    "impi": "Intel MPI",
}


def launcher(stage: Path, runtime: str, hosts: dict[str, int], verbs: bool = False) -> list[str]:
    """The command that precedes the program. `hosts` gives each one's number of ranks."""
    ranks = sum(hosts.values())
    slots = ",".join(f"{host}:{count}" for host, count in hosts.items())
    prefix = (stage / runtime).resolve()
    # Namespace nodes share their cores, so binding would put each one's first rank on the same.
    bind = len(hosts) == 1 and ranks <= len(os.sched_getaffinity(0))
    if runtime == "minimpi":
        return [f"{prefix}/bin/minirun", "-np", str(ranks), "-hosts", slots]
    if runtime == "impi":
        # It counts a host's ranks only by how often the host is named.
        each = ",".join(host for host, count in hosts.items() for _ in range(count))
        command = ["env", f"PATH={prefix}/bin:{os.environ['PATH']}", f"I_MPI_PIN={int(bind)}"]
        if ranks > len(os.sched_getaffinity(0)):
            command += ["I_MPI_THREAD_YIELD=2", "I_MPI_SPIN_COUNT=1"]
        return [*command, f"{prefix}/bin/mpiexec", "-n", str(ranks), "-ppn", "1", "-hosts", each]
    if runtime == "openmpi":
        command = [f"{prefix}/bin/mpirun", "--allow-run-as-root", "-np", str(ranks), "-H", slots]
        command += ["--prefix", str(prefix), "--bind-to", "core" if bind else "none"]
        if ranks > len(os.sched_getaffinity(0)):
            command += ["--mca", "mpi_yield_when_idle", "1"]
        return command
    command = [f"{prefix}/bin/mpiexec", "-np", str(ranks), "-hosts", slots]
    if len(hosts) > 1 and not verbs:
        # Otherwise UCX sees one kernel, and tries shared memory between the namespaces.
        command += ["-genv", "UCX_TLS", "tcp,self"]
    if ranks > len(os.sched_getaffinity(0)):
        # MVAPICH has its own names for MPICH's settings.
        family = "MVP" if runtime == "mvapich" else "MPIR_CVAR"
        command += ["-genv", f"{family}_ENABLE_HEAVY_YIELD", "1"]
        command += ["-genv", f"{family}_POLLS_BEFORE_YIELD", "1"]
    return command + (["-bind-to", "core"] if bind else [])


@dataclass
class Outcome:
    status: int | None  # None if it had to be killed
    seconds: float
    output: str


def run(command: list[str], limit: float, last_line: str | None = None) -> Outcome:
    """Runs a job for at most `limit` seconds, and not for long after it prints `last_line`."""
    start = time.monotonic()
    job = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    )
    lines: list[str] = []
    expired = threading.Event()
    timers: list[threading.Timer] = []

    def end(number: int) -> None:
        if job.poll() is None:
            expired.set()
            os.killpg(job.pid, number)

    def end_after(seconds: float) -> None:
        # A launcher needs the first signal in order to take its ranks with it.
        for delay, number in ((seconds, signal.SIGTERM), (seconds + 5, signal.SIGKILL)):
            timers.append(threading.Timer(delay, end, [number]))
            timers[-1].start()

    def read() -> None:
        for line in job.stdout or ():
            lines.append(line)
            if line.strip() == last_line:
                end_after(3)

    end_after(limit)
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    status = job.wait()
    seconds = time.monotonic() - start
    reader.join(1)
    for timer in timers:
        timer.cancel()
    return Outcome(None if expired.is_set() else status, seconds, "".join(lines))
