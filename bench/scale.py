"""How conversion bears many nodes and large weights."""

import dataclasses
import shutil
from pathlib import Path

from bench.inference import Result
from bench.measure import with_sampled_memory
from bench.models import Model, make
from bench.table import FAILED, duration, figure, megabytes, print_header, print_row
from bench.tools import TOOLS


def many_nodes(nodes: int, out: Path, repeats: int) -> None:
    sizes = [nodes, 10 * nodes]
    make("make_graphs", out / "graphs", *sizes)
    print_header("Graph", *(f"{size:,} nodes" for size in sizes), "Ratio")
    for kind in sorted((out / "graphs").iterdir()):
        a, b = (TOOLS["thaw"].measure(Model(kind / str(size)), out, repeats) for size in sizes)
        times = [duration(cost.seconds) if cost else FAILED for cost in (a, b)]
        print_row(kind.name, *times, f"{figure(b.seconds / a.seconds)}x" if a and b else "")


def outlined_blocks(out: Path, repeats: int) -> None:
    counts = [100, 1_000, 10_000]
    make("make_blocks", out / "blocks", *counts)
    print_header("Blocks", "Converted", "With --outline 'unit*'", "For each block")
    plain = TOOLS["thaw"]
    outlining = dataclasses.replace(
        plain, command=lambda model, output: [*plain.command(model, output), "--outline=unit*"]
    )
    for count in counts:
        model = Model(out / "blocks" / str(count))
        a, b = (tool.measure(model, out, repeats) for tool in (plain, outlining))
        times = [duration(cost.seconds) if cost else FAILED for cost in (a, b)]
        print_row(f"{count:,}", *times, duration(b.seconds / count) if b else "")


def large_model(gigabytes: float, out: Path) -> None:
    folder = out / f"large_{gigabytes:g}gb"
    if not (folder / "case.json").exists():
        make("make_large", folder, gigabytes)
    model = Model(folder)
    print_header("Path", "MB", "Time", "Peak anonymous memory", "Answers in ONNX Runtime")
    for name in ("thaw", "thaw-server"):
        tool = dataclasses.replace(TOOLS[name], first_run=with_sampled_memory)
        output = tool.output(model, out)
        cells = [FAILED, "", ""]
        if cost := tool.measure(model, out, repeats=0):
            verdict = "TensorFlow's" if Result(model, output).is_right else FAILED
            cells = [duration(cost.seconds), megabytes(cost.peak_anonymous), verdict]
        print_row(name, figure(model.megabytes), *cells)
        shutil.rmtree(output.parent, ignore_errors=True)
