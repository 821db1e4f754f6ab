"""Loads servers that it starts on loopback. Exits with 1 if a call gave a wrong outcome."""

import argparse
import collections
import contextlib
import filecmp
import functools
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.measure import BIN_DIR, Command, output_of, timed
from bench.models import find_models
from bench.python_client import import_client
from bench.replica import Replica
from bench.table import duration, figure, megabytes, print_header, print_row
from bench.tools import PEERS_PYTHON

THAW = BIN_DIR / "thaw"
EXAMPLE = Path("examples/shapes.pb")
EXPECTED = {"right bytes", "refused", "cancelled"}


class Jobs:
    """Each is a run of the command. One in 50 is the larger model, and the rest the example."""

    def __init__(self, folder: Path, larger: Path, servers: str) -> None:
        self._folder, self._servers = folder, servers
        # Options set results apart, so that one which reached the wrong caller would show.
        self._kinds: list[Command] = [[EXAMPLE, f"--rename-outputs=y{n}"] for n in range(49)]
        self._kinds.append([larger])
        self._results = []
        for kind in self._kinds:
            output_of([THAW, "convert", *kind, "-o", folder / "wanted.onnx"])
            self._results.append((folder / "wanted.onnx").read_bytes())

    def valid(self, number: int, patience: float = 300) -> str:
        kind = random.Random(number).randrange(len(self._kinds))
        output = self._folder / f"{number}.onnx"
        try:
            done = self._run([*self._kinds[kind], "-o", output], patience)
            if done.returncode != 0:
                return f"failed: {done.stderr.partition(chr(10))[0]}"
            return "right bytes" if output.read_bytes() == self._results[kind] else "wrong bytes"
        except subprocess.TimeoutExpired:
            return "hung"
        finally:
            output.unlink(missing_ok=True)

    def mixed(self, number: int) -> str:
        if number % 10 == 0:
            return self._malformed(number)
        if number % 10 == 5:
            # The client is killed, unless it is done first.
            outcome = self.valid(number, patience=random.uniform(0, 0.1))
            return "cancelled" if outcome == "hung" else outcome
        return self.valid(number)

    def _malformed(self, number: int) -> str:
        model = self._folder / f"{number}.pb"
        # Longer than the whole, or the filling could just complete a tensor.
        whole = EXAMPLE.read_bytes()
        model.write_bytes(whole[: random.randrange(len(whole))].ljust(len(whole) + 12, b"\xff"))
        done = self._run([model, "-o", model.with_suffix(".onnx")], 300)
        model.unlink()
        is_refused = done.returncode == 1 and "internal" not in done.stderr
        return "refused" if is_refused else f"malformed, and not refused: {done.stderr}"

    def _run(self, arguments: Command, seconds: float) -> "subprocess.CompletedProcess[str]":
        command: Command = [THAW, "convert", *arguments, "--server", self._servers]
        return subprocess.run(command, capture_output=True, errors="replace", timeout=seconds)


def report(outcomes: list[str]) -> bool:
    print_header("Outcome", "Calls")
    for outcome, count in collections.Counter(outcomes).most_common():
        print_row(outcome, count)
    # A job that runs for over a second can lose both its workers.
    unlucky = [outcome for outcome in outcomes if "as was one before it" in outcome]
    is_rare = len(unlucky) <= outcomes.count("right bytes") / 1000
    return is_rare and set(outcomes) <= EXPECTED | set(unlucky)


def soak(folder: Path, larger: Path, count: int, with_kills: bool) -> bool:
    with Replica() as server, ThreadPoolExecutor(64) as clients:
        jobs = Jobs(folder, larger, server.address)
        list(clients.map(jobs.mixed, range(count // 10)))
        before, start, kills = server.footprint(), time.monotonic(), 0
        calls = [clients.submit(jobs.mixed, number) for number in range(count)]
        next_kill = start
        while not calls[-1].done():
            if with_kills and time.monotonic() >= next_kill and server.kill_a_worker():
                kills, next_kill = kills + 1, time.monotonic() + 1
            time.sleep(0.02)
        is_right = report([call.result() for call in calls])
        print(f"\n{duration(time.monotonic() - start)}; {kills} busy workers were killed.")
        print_header("The server", "Anonymous memory", "Descriptors")
        for when, (memory, files) in {
            "after warm-up": before,
            "at the end": server.footprint(),
        }.items():
            print_row(when, megabytes(memory), files)
    return is_right


def restarts(folder: Path, larger: Path, rounds: int) -> bool:
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(Replica()) for _ in range(3)]
        jobs = Jobs(folder, larger, ",".join(server.address for server in servers))
        enough = threading.Event()

        def keep_calling(client: int) -> list[str]:
            numbers = range(client, 10**6, 16)
            return [
                jobs.valid(n) for n in itertools.takewhile(lambda _: not enough.is_set(), numbers)
            ]

        clients = stack.enter_context(ThreadPoolExecutor(16))
        stack.callback(enough.set)
        outcomes = clients.map(keep_calling, range(16))
        for server in servers * rounds:
            time.sleep(1)
            server.stop()
            server.start()
        enough.set()
        return report([outcome for ones in outcomes for outcome in ones])


def small(folder: Path, count: int) -> bool:
    models = [shutil.copy(EXAMPLE, folder / f"m{number}.pb") for number in range(count)]
    with Replica() as server:
        flags: Command = ["--output-dir", folder / "out", "--jobs=8", "--server", server.address]
        rate = count / timed([THAW, "convert", *models, *flags]).seconds
    found = json.loads(output_of([THAW, "inspect", EXAMPLE, "--json"]))
    ends = [found[side][0]["name"] for side in ("inputs", "outputs")]
    peers_rate = 1 / float(output_of([PEERS_PYTHON, "bench/tf2onnx_warm.py", EXAMPLE, *ends]))
    print_header("Converter", "Models a second")
    print_row("thaw-server, with its client", figure(rate))
    print_row("tf2onnx, warm", figure(peers_rate))
    return len({path.read_bytes() for path in (folder / "out").iterdir()}) == 1


def median_seconds(output: Path, write: Callable[[], object]) -> float:
    times = []
    for _ in range(9):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        write()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def by_command(model: Path, output: Path, *flags: str) -> float:
    return median_seconds(output, lambda: output_of([THAW, "convert", model, "-o", output, *flags]))


def overhead(folder: Path, model: Path) -> bool:
    echo = statistics.median(map(float, output_of([BIN_DIR / "grpc_echo", model, "9"]).split()))
    local = by_command(model, folder / "local.onnx")
    with Replica() as server:
        remote = by_command(model, folder / "remote.onnx", "--server", server.address)
    print_header("Bare echo", "In-process", "Through the server", "Against their sum")
    print_row(*map(duration, (echo, local, remote)), f"{remote / (echo + local):.2f}x")
    return filecmp.cmp(folder / "local.onnx", folder / "remote.onnx", shallow=False)


def python_client(folder: Path, models: dict[str, Path]) -> bool:
    """Each call connects anew, as the command does, in a process that has imported the package."""
    thaw = import_client(folder)
    ours, commands = folder / "python.onnx", folder / "command.onnx"
    is_same = True
    print_header("Model", "Command", "Python", "Ratio")
    with Replica() as server:
        for name, model in models.items():
            command = by_command(model, commands, "--server", server.address)
            convert = functools.partial(thaw.convert, model, ours, server=server.address)
            python = median_seconds(ours, convert)
            print_row(name, duration(command), duration(python), f"{python / command:.2f}x")
            is_same &= filecmp.cmp(ours, commands, shallow=False)
    return is_same


def main() -> bool:
    parser = argparse.ArgumentParser(prog="bench/load", description=__doc__)
    parser.add_argument("test", choices=["soak", "restarts", "small", "overhead", "python"])
    parser.add_argument("--jobs", type=int, default=10_000, help="of soak and small")
    parser.add_argument("--no-kills", action="store_true", help="of workers, in soak")
    parser.add_argument("--rounds", type=int, default=5, help="of restarts")
    parser.add_argument("--zoo", type=Path, default="build/bench/zoo", help="where models are made")
    arguments = parser.parse_args()

    def model(name: str) -> Path:
        return find_models(arguments.zoo, [name])[0].path

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        match arguments.test:
            case "soak":
                return soak(folder, model("mobilenet_v2"), arguments.jobs, not arguments.no_kills)
            case "restarts":
                return restarts(folder, model("mobilenet_v2"), arguments.rounds)
            case "small":
                return small(folder, arguments.jobs)
            case "python":
                larger = {n: model(n) for n in ("mobilenet_v2", "resnet50_saved", "bert_base")}
                return python_client(folder, {EXAMPLE.name: EXAMPLE} | larger)
            case _:
                return overhead(folder, model("resnet50"))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
