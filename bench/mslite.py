"""Writing .ms, beside writing ONNX and beside MindSpore Lite's own converter."""

import sys
from pathlib import Path

from bench.measure import Command, output_of
from bench.models import Model
from bench.table import FAILED, duration, figure, print_header, print_row
from bench.tools import TOOLS, Tool, as_it_reports, thaw
from tests.support.check_mslite import difference
from tests.support.mslite import VENV, MsliteError, run_session

PEER: Command = [
    "env",
    f"LD_LIBRARY_PATH={VENV / 'lib'}",
    VENV / "bin/python",
    "-I",
    Path(__file__).with_name("mslite_peer.py"),
]
OURS = Tool("thaw-ms", "model.ms", thaw)
THEIRS = Tool(
    "MindSpore Lite",
    "model.ms",
    lambda model, output: [*PEER, "convert", model.path, output],
    as_it_reports,
    as_it_reports,
)


def is_right(model: Model, path: Path) -> bool:
    """The other converter may drop the ":0" of a name, so outputs go by position."""
    feeds = model.arrays("inputs")
    feeds |= {name.removesuffix(":0"): x for name, x in feeds.items()}
    try:
        outputs = zip(run_session(path, [feeds]).runs[0].values(), model.arrays("outputs").values())
        fault = " ".join(difference(got, want, model.case) for got, want in outputs).strip()
    except MsliteError as error:
        fault = str(error)
    if fault:
        print(f"{path} fails: {fault[:300]}", file=sys.stderr)
    return not fault


def seconds_per_run(model: Model, tools: list[Tool], out: Path, repeats: int) -> list[float | None]:
    """None for a result that is missing or wrong."""
    paths = [tool.output(model, out) for tool in tools]
    right = [path for path in paths if path.exists() and is_right(model, path)]
    printed = output_of([*PEER, "time", model.folder / "data.npz", str(repeats), *right])
    seconds = dict(zip(right, map(float, printed.rpartition("seconds")[2].split())))
    return [seconds.get(path) for path in paths]


def cell(seconds: float | None) -> str:
    return duration(seconds) if seconds else FAILED


def ratio(a: float | None, b: float | None) -> str:
    return f"{figure(a / b)}x" if a and b else ""


def beside_its_converter(models: list[Model], out: Path, repeats: int) -> None:
    print_header(
        "Model",
        *["thaw to .ms", "thaw to ONNX", ".ms / ONNX", "MindSpore Lite", "Theirs / ours"],
        *["A run of ours", "A run of theirs", "Theirs / ours"],
    )
    for model in models:
        costs = [tool.measure(model, out, repeats) for tool in (OURS, TOOLS["thaw"], THEIRS)]
        ours, onnx, theirs = (cost.seconds if cost else None for cost in costs)
        our_run, their_run = seconds_per_run(model, [OURS, THEIRS], out, repeats)
        print_row(
            model.name,
            *[cell(ours), cell(onnx), ratio(ours, onnx), cell(theirs), ratio(theirs, ours)],
            *[cell(our_run), cell(their_run), ratio(their_run, our_run)],
        )
