"""What converting the zoo costs."""

import statistics
from pathlib import Path

from bench.inference import Result
from bench.measure import Cost, timed
from bench.models import Model
from bench.table import FAILED, duration, figure, megabytes, print_header, print_row
from bench.tools import TOOLS


def beside_peers(models: list[Model], tools: list[str], out: Path, repeats: int) -> None:
    print_header("Model", "MB", *tools)
    costs: list[dict[str, Cost]] = []
    for model in models:
        measured = {tool: TOOLS[tool].measure(model, out, repeats) for tool in tools}
        costs.append({tool: cost for tool, cost in measured.items() if cost})
        cells = [describe(measured[tool], model, TOOLS[tool].output(model, out)) for tool in tools]
        print_row(model.name, figure(model.megabytes), *cells)
    if "thaw" in tools:
        print_ratios(models, [tool for tool in tools if tool != "thaw"], costs)


def describe(cost: Cost | None, model: Model, output: Path) -> str:
    if not cost:
        return FAILED
    is_wrong = output.suffix == ".onnx" and not Result(model, output).is_right
    return f"{duration(cost.seconds)}, {megabytes(cost.peak_resident)}" + f" {FAILED}" * is_wrong


def print_ratios(models: list[Model], others: list[str], costs: list[dict[str, Cost]]) -> None:
    print_header("Model", *(f"{tool} / thaw" for tool in others), "thaw's memory - model")
    ratios: dict[str, list[float]] = {tool: [] for tool in others}
    for model, cost in zip(models, costs):
        if "thaw" not in cost:
            continue
        for tool in set(others) & set(cost):
            ratios[tool].append(cost[tool].seconds / cost["thaw"].seconds)
        cells = [f"{figure(ratios[tool][-1])}x" if tool in cost else FAILED for tool in others]
        print_row(
            model.name, *cells, megabytes(cost["thaw"].peak_resident - int(model.megabytes * 1e6))
        )
    means = [f"{figure(statistics.geometric_mean(r))}x" if r else FAILED for r in ratios.values()]
    print_row("Geometric mean", *means, "")


def saved_beside_frozen(frozen: list[Model], saved: list[Model], out: Path, repeats: int) -> None:
    print_header("Model", "Frozen", "SavedModel", "Ratio")
    for pair in zip(frozen, saved):
        a, b = (TOOLS["thaw"].measure(model, out, repeats) for model in pair)
        times = [duration(cost.seconds) if cost else FAILED for cost in (a, b)]
        print_row(pair[0].name, *times, f"{figure(b.seconds / a.seconds)}x" if a and b else "")


def beside_empty_process(models: list[Model], out: Path, repeats: int) -> None:
    print_header("Model", "KB", "Empty process", "thaw", "Difference")
    for model in models:
        empty = statistics.median(timed(["true"]).seconds for _ in range(repeats))
        cost = TOOLS["thaw"].measure(model, out, repeats)
        cells = [duration(cost.seconds), duration(cost.seconds - empty)] if cost else [FAILED, ""]
        print_row(model.name, figure(model.megabytes * 1000), duration(empty), *cells)
