"""The converters that are measured. To add one, add it to TOOLS."""

import contextlib
import os
import re
import shutil
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.measure import (
    BIN_DIR,
    Command,
    Cost,
    Failed,
    output_of,
    timed,
    with_peak_memory,
    with_sampled_memory,
)
from bench.models import Model
from bench.replica import Replica

PEERS_PYTHON = Path(os.environ.get("THAW_PEERS_VENV", "build/peers"), "bin/python")
# What takes longer is run only once.
SLOW_SECONDS = 4


@contextlib.contextmanager
def alone() -> Iterator[Command]:
    yield []


@contextlib.contextmanager
def with_server() -> Iterator[Command]:
    """A thaw-server on loopback, and the arguments that reach it."""
    with Replica() as server:
        yield ["--server", server.address]


@dataclass
class Tool:
    name: str
    file_name: str
    command: Callable[[Model, Path], Command]
    # The first run gives the memory and warms the page cache; the rest give the time.
    first_run: Callable[[Command], Cost] = with_peak_memory
    later_run: Callable[[Command], Cost] = timed
    setting: Callable[[], contextlib.AbstractContextManager[Command]] = alone

    def output(self, model: Model, out: Path) -> Path:
        return out / "results" / model.name / self.name / self.file_name

    def measure(self, model: Model, out: Path, repeats: int) -> Cost | None:
        """The median time of the whole process. None, with the reason on stderr, if it fails."""
        output = self.output(model, out)

        def run(how: Callable[[Command], Cost], arguments: Command) -> Cost:
            shutil.rmtree(output.parent, ignore_errors=True)
            output.parent.mkdir(parents=True)
            cost = how([*self.command(model, output), *arguments])
            if not output.exists():
                raise Failed("it wrote nothing")
            return cost

        try:
            with self.setting() as arguments:
                cost = run(self.first_run, arguments)
                if repeats and cost.seconds < SLOW_SECONDS:
                    times = [run(self.later_run, arguments).seconds for _ in range(repeats)]
                    cost.seconds = statistics.median(times)
        except Failed as failure:
            print(f"{self.name} fails on {model.name}: {failure}", file=sys.stderr)
            return None
        return cost


def ends(model: Model) -> Command:
    return [
        "--inputs",
        ",".join(model.case["inputs"]),
        "--outputs",
        ",".join(model.case["outputs"]),
    ]


def copy(model: Model, output: Path) -> Command:
    return ["cp", "--recursive", "--reflink=never", model.path, output]


def thaw(model: Model, output: Path) -> Command:
    choice: Command = ["--signature", model.signature] if model.signature else ends(model)
    flags = model.case.get("flags", [])
    return [BIN_DIR / "thaw", "convert", model.path, "-o", output, *choice, *flags]


def tf2onnx(model: Model, output: Path) -> Command:
    source: Command = ["--graphdef", model.path, *ends(model)]
    if model.signature:
        source = ["--saved-model", model.path, "--signature_def", model.signature]
    return [PEERS_PYTHON, "-m", "tf2onnx.convert", *source, "--opset", "18", "--output", output]


def peer(name: str) -> Callable[[Model, Path], Command]:
    script = Path(__file__).with_name("call_peer.py")
    return lambda model, output: [PEERS_PYTHON, script, name, model.path, output]


def as_it_reports(command: Command) -> Cost:
    seconds, peak = re.findall(r"^cost (\S+) (\d+)$", output_of(command), re.MULTILINE)[-1]
    return Cost(float(seconds), int(peak))


TOOLS = {
    tool.name: tool
    for tool in [
        Tool("cp", "copy", copy),
        Tool("thaw", "model.onnx", thaw),
        Tool("thaw-server", "model.onnx", thaw, with_sampled_memory, setting=with_server),
        Tool("MNNConvert", "model.mnn", peer("mnn"), as_it_reports, as_it_reports),
        Tool("OpenVINO", "model.xml", peer("openvino"), as_it_reports, as_it_reports),
        Tool("tf2onnx", "model.onnx", tf2onnx),
    ]
}
