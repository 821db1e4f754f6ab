"""Calls MindSpore Lite for mslite.py. Its wheel needs Python 3.7, as this does.

mslite_peer.py convert MODEL OUTPUT    prints the cost as call_peer.py does
mslite_peer.py time DATA ROUNDS MS...  prints each model's seconds for a run, on one thread
"""

from __future__ import annotations

import importlib
import statistics
import sys
import time
from typing import Any

import numpy as np

library = importlib.import_module("mindspore_lite")
SECONDS_PER_ROUND = 0.2


def convert(model: str, output: str) -> None:
    converter = library.Converter()
    converter.save_type = library.ModelType.MINDIR_LITE
    start = time.perf_counter()
    converter.convert(library.FmkType.TF, model, output[: -len(".ms")])
    print(f"\ncost {time.perf_counter() - start} 0")


def load(path: str, data: Any) -> tuple[Any, Any]:
    context = library.Context()
    context.cpu.thread_num = 1
    model = library.Model()
    model.build_from_file(path, library.ModelType.MINDIR_LITE, context)
    inputs = model.get_inputs()
    arrays = [data[f"in_{i}"] for i in range(len(inputs))]
    model.resize(inputs, [list(array.shape) for array in arrays])
    for tensor, array in zip(inputs, arrays):
        tensor.set_data_from_numpy(array)
    model.predict(inputs)
    return model, inputs


def seconds_per_run(model: Any, inputs: Any) -> float:
    runs, start = 0, time.process_time()
    while time.process_time() - start < SECONDS_PER_ROUND:
        model.predict(inputs)
        runs += 1
    return (time.process_time() - start) / runs


def time_runs(data: str, rounds: str, *paths: str) -> None:
    models = [load(path, np.load(data)) for path in paths]
    # In turns, so that a change in the machine's load falls on all alike.
    times = [[seconds_per_run(*model) for model in models] for _ in range(int(rounds))]
    print("\nseconds", *map(statistics.median, zip(*times)))


if __name__ == "__main__":
    if sys.argv[1] == "convert":
        convert(*sys.argv[2:])
    else:
        time_runs(*sys.argv[2:])
