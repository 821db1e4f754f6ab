"""What shows only in how a converted model runs, and not in one set of answers."""

import numpy as np
import pytest
import tensorflow as tf
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument


@pytest.mark.parametrize("opset", ["13", "18", "22"])
def test_a_seeded_op_repeats_in_a_new_session(thaw, opset):
    with tf.Graph().as_default() as graph:
        for name, seed in (("a", 1), ("b", 2)):
            tf.raw_ops.RandomUniform(shape=[8], dtype=tf.float32, seed=seed, name=name)
    converted = thaw.convert(graph, "--outputs", "a:0,b:0", "--opset", opset)
    first, second = converted.run({}), converted.run({})
    np.testing.assert_array_equal(first["a:0"], second["a:0"])
    assert not np.array_equal(first["a:0"], first["b:0"])


def test_a_run_fails_rather_than_guess_the_bits_of_a_nan(thaw):
    with tf.Graph().as_default() as graph:
        tf.bitcast(tf.compat.v1.placeholder(tf.float32, [2], "x"), tf.int32, "bits")
    converted = thaw.check_graph(graph, {"x:0": np.float32([1.5, -np.inf])}, ["bits:0"])
    with pytest.raises(InvalidArgument, match="bits"):
        converted.run({"x:0": np.int32([0, -1]).view(np.float32)})


def test_a_long_row_of_branches_does_not_exhaust_the_stack(thaw):
    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, [3], "y0")
        tf.compat.v1.placeholder(tf.bool, [], "flag")
    graph_def, count = graph.as_graph_def(), 15_000
    for i in range(count):
        graph_def.node.add(name=f"sides{i}", op="Switch", input=[f"y{i}", "flag"])
        graph_def.node.add(name=f"sin{i}", op="Sin", input=[f"sides{i}:0"])
        graph_def.node.add(name=f"cos{i}", op="Cos", input=[f"sides{i}:1"])
        graph_def.node.add(name=f"y{i + 1}", op="Merge", input=[f"sin{i}", f"cos{i}"])
    assert thaw.convert(graph_def, "--outputs", f"y{count}:0").op_types.count("If") == count


@pytest.mark.parametrize("flags", [[], ["--allow-float32"]])
def test_float64_is_kept_wherever_there_is_a_way(thaw, flags):
    """ONNX Runtime has no float64 convolution, but it has the ops that spell one out."""
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float64, [1, 4, 4, 1], "x")
        tf.nn.conv2d(x, np.full([2, 2, 1, 1], 1 / 3), 1, "VALID", name="layer")
    converted = thaw.check_graph(graph, {"x:0": np.full([1, 4, 4, 1], 0.1)}, ["layer:0"], *flags)
    assert not converted.report.get("diagnostics")
