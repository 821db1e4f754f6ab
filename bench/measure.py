"""The time and memory of a process."""

import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

Command = list[str | Path]
BIN_DIR = Path(os.environ.get("THAW_BIN_DIR", "build/release/bin"))


class Failed(Exception):
    """A tool gave no result."""


@dataclass
class Cost:
    seconds: float
    # In bytes. Resident memory includes mapped files.
    peak_resident: int = 0
    peak_anonymous: int = 0


def output_of(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode != 0:
        raise Failed(done.stderr.strip()[-500:])
    return done.stdout


def timed(command: Command) -> Cost:
    start = time.perf_counter()
    output_of(command)
    return Cost(time.perf_counter() - start)


def with_peak_memory(command: Command) -> Cost:
    """Through GNU time, since a child of this process would count Python's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as figure:
        cost = timed(["/usr/bin/time", "--format=%M", f"--output={figure.name}", *command])
        return Cost(cost.seconds, 1024 * int(figure.read()))


def with_sampled_memory(command: Command) -> Cost:
    """The peaks of the sums over all descendants of this process, which include any server."""
    cost = Cost(0)
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=errors, stderr=errors) as process:
            while process.poll() is None:
                resident = anonymous = 0
                for child in psutil.Process().children(recursive=True):
                    with contextlib.suppress(psutil.NoSuchProcess):
                        memory = child.memory_info()
                        resident += memory.rss
                        anonymous += memory.rss - memory.shared
                cost.peak_resident = max(cost.peak_resident, resident)
                cost.peak_anonymous = max(cost.peak_anonymous, anonymous)
                time.sleep(0.002)
        cost.seconds = time.perf_counter() - start
        if process.returncode != 0:
            errors.seek(0)
            raise Failed(errors.read().strip()[-500:])
    return cost
