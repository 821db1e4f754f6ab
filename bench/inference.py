"""How fast converted models run in ONNX Runtime."""

import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from bench.models import Model
from bench.table import FAILED, duration, figure, print_header, print_row
from bench.tools import TOOLS

onnxruntime.set_default_logger_severity(4)
SECONDS_PER_ROUND = 0.2


class Result:
    """A converted model, loaded on one thread and checked against TensorFlow's answers."""

    def __init__(self, model: Model, path: Path) -> None:
        self._path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        wanted = model.arrays("outputs")
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
            taken = {end.name for end in self._session.get_inputs()}
            self._feeds = {name: x for name, x in model.arrays("inputs").items() if name in taken}
            outputs = self._session.run(list(wanted), self._feeds)
            for got, want in zip(outputs, wanted.values()):
                if want.dtype.kind == "f":
                    np.testing.assert_allclose(got, want, model.case["rtol"], model.case["atol"])
                else:
                    np.testing.assert_array_equal(got, want)
            self.is_right = True
        except Exception as error:  # The runtime raises many unrelated types.
            print(f"{path} fails: {' '.join(str(error).split())[:300]}", file=sys.stderr)
            self.is_right = False

    def seconds_per_run(self) -> float:
        runs, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < SECONDS_PER_ROUND:
            self._session.run(None, self._feeds)
            runs += 1
        return elapsed / runs

    def op_counts(self) -> Counter[str]:
        """Those in branches and loops too."""
        counts: Counter[str] = Counter()
        graphs: list[Any] = [onnx.load(self._path, load_external_data=False).graph]
        for graph in graphs:
            counts.update(node.op_type for node in graph.node)
            graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
        return counts


def beside_tf2onnx(models: list[Model], out: Path, repeats: int) -> None:
    tools = ["thaw", "tf2onnx"]
    print_header("Model", *tools, "tf2onnx / thaw")
    for model in models:
        results = {tool: result for tool in tools if (result := converted(tool, model, out))}
        # In turns, so that a change in the machine's load falls on both alike.
        rounds = [[result.seconds_per_run() for result in results.values()] for _ in range(repeats)]
        times = dict(zip(results, map(statistics.median, zip(*rounds))))
        cells = [describe(results[t], times[t]) if t in results else FAILED for t in tools]
        ratio = f"{figure(times['tf2onnx'] / times['thaw'])}x" if len(times) == 2 else ""
        print_row(model.name, *cells, ratio)


def converted(name: str, model: Model, out: Path) -> Result | None:
    """A peer's result is kept from earlier runs, since it takes minutes to make."""
    tool = TOOLS[name]
    path = tool.output(model, out)
    if (name == "thaw" or not path.exists()) and not tool.measure(model, out, repeats=0):
        return None
    result = Result(model, path)
    return result if result.is_right else None


def describe(result: Result, seconds: float) -> str:
    counts = result.op_counts()
    return f"{duration(seconds)}, {counts.total()} nodes, {counts['Transpose']} Transpose"
