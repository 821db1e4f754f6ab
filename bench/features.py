"""Every feature through every interface."""

import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.measure import BIN_DIR, Command, Failed, output_of
from bench.models import Model, make
from bench.python_client import import_client
from bench.replica import Replica
from bench.table import FAILED, duration, figure, print_header, print_row
from bench.tools import SLOW_SECONDS, copy, ends

BATCH = 4


@dataclass
class Feature:
    name: str
    source: Path
    # The same request, for the command and as fields of ConvertOptions.
    flags: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    command: str = "convert"
    result: str = "model.onnx"
    copies: int = 1


def features_of(model: Model, forms: Path) -> list[Feature]:
    frozen, middle = model.path, (forms / "middle.txt").read_text()
    features = [
        Feature("GraphDef", frozen),
        Feature("Text GraphDef", forms / "model.pbtxt"),
        Feature("SavedModel", forms / "saved_model"),
        Feature("Checkpoint", forms / "checkpoint/model.meta"),
        Feature("zip", forms / "saved_model.zip"),
        Feature("tar.gz", forms / "saved_model.tar.gz"),
        Feature("MindSpore Lite", frozen, result="model.ms"),
        Feature("inspect", frozen, command="inspect"),
        Feature("split", frozen, ["--at", middle], {"split": {"at": [middle]}}, "split", "m.json"),
        Feature("verify", frozen, ["--verify"], {"verify": True}),
        Feature("fp16", frozen, ["--precision=fp16"], {"precision": "PRECISION_FP16"}),
        Feature("int8", frozen, ["--quantize=weights"], {"quantize": "QUANTIZE_WEIGHTS"}),
        Feature(f"Batch of {BATCH}, each", frozen, copies=BATCH),
    ]
    return [feature for feature in features if feature.source.exists()]


class Runs:
    """One model's, each into an empty folder."""

    def __init__(self, model: Model, folder: Path, repeats: int) -> None:
        self._model, self._out, self._repeats = model, folder / "out", repeats
        self._copies = [folder / f"{model.name}{number}.pb" for number in range(BATCH)]
        for link in self._copies:
            link.symlink_to(model.path.resolve())

    def median(self, run: Callable[[], object]) -> float:
        """Leaves out the first run, unless it is so slow that it is the only one."""
        times: list[float] = []
        while len(times) <= self._repeats and sum(times[:1]) < SLOW_SECONDS:
            shutil.rmtree(self._out, ignore_errors=True)
            self._out.mkdir()
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:] or times)

    def copy(self) -> None:
        output_of(copy(self._model, self._out / "copy"))

    def command(self, feature: Feature, *more: str) -> None:
        files: Command = [feature.source, "-o", self._out / feature.result]
        if feature.command == "inspect":
            files = [feature.source]
        elif feature.copies > 1:
            files = [*self._copies, "--output-dir", self._out]
        flags = [*ends(self._model), *feature.flags, *more]
        output_of([BIN_DIR / "thaw", feature.command, *files, *flags])

    def python(self, feature: Feature, thaw: ModuleType, server: str) -> None:
        inputs = [{"name": name} for name in self._model.case["inputs"]]
        outputs = self._model.case["outputs"]
        options = thaw.ConvertOptions(inputs=inputs, outputs=outputs, **feature.options)
        with thaw.Client(server) as client:
            if feature.command == "inspect":
                client.inspect(feature.source, options)
            elif feature.copies == 1:
                client.convert(feature.source, self._out / feature.result, options)
            else:
                results = [self._out / f"{path.stem}.onnx" for path in self._copies]
                with ThreadPoolExecutor(2) as jobs:
                    list(jobs.map(partial(client.convert, options=options), self._copies, results))


def through_each_interface(models: list[Model], out: Path, repeats: int) -> None:
    for model in models:
        if not (out / "forms" / model.name / "middle.txt").exists():
            make("make_forms", model.folder, out / "forms" / model.name)
    with tempfile.TemporaryDirectory(dir=out) as name, Replica() as server:
        thaw = import_client(Path(name))
        for model in models:
            runs = Runs(model, Path(name), repeats)
            size = f"{figure(model.megabytes)} MB, cp {duration(runs.median(runs.copy))}"
            print_header(f"{model.name} ({size})", "Command", "gRPC", "Python")
            for feature in features_of(model, out / "forms" / model.name):
                cells = []
                for run in (
                    partial(runs.command, feature),
                    partial(runs.command, feature, "--server", server.address),
                    partial(runs.python, feature, thaw, server.address),
                ):
                    try:
                        cells.append(duration(runs.median(run) / feature.copies))
                    except (Failed, thaw.ThawError) as failure:
                        print(f"{feature.name} fails on {model.name}: {failure}", file=sys.stderr)
                        cells.append(FAILED)
                print_row(feature.name, *cells)
