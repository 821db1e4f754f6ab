"""Prints the median seconds that tf2onnx takes for the example model, in a warm process."""

import statistics
import sys
import time
from pathlib import Path

import tensorflow as tf
import tf2onnx


def convert(model: bytes, given: str, wanted: str) -> float:
    start = time.perf_counter()
    graph = tf.compat.v1.GraphDef.FromString(model)
    result, _ = tf2onnx.convert.from_graph_def(graph, input_names=[given], output_names=[wanted])
    result.SerializeToString()
    return time.perf_counter() - start


if __name__ == "__main__":
    path, given, wanted = sys.argv[1:]
    print(statistics.median(convert(Path(path).read_bytes(), given, wanted) for _ in range(21)))
