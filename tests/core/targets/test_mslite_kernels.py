"""Where MindSpore Lite's kernels are rough or wrong. Most differ between the elements that fill a
vector register and the rest, so the inputs are long and of odd length."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support.arrays import difference
from tests.support.mslite import run_session
from tests.support.tensorflow_judge import run_graph_def

EDGES = [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 2.5, -3.5, 88.5, -100, 1e-30, 4194304.5, -1e30]
FLOATS = np.float32([*EDGES, *np.linspace(-87, 87, 1001), *np.linspace(-6, 6, 1000), *EDGES])
INTEGERS = np.int32([2**31 - 1, 1 - 2**31, 2**24 + 1, -(2**24) - 3, 123456789, -7, 0, 200, 40000])


def converted(thaw, tmp_path, feeds, build):
    """The model's path, graph and outputs. `build` takes a placeholder for each feed."""
    with tf.Graph().as_default() as graph:
        inputs = [
            tf.compat.v1.placeholder(x.dtype, x.shape, name[:-2]) for name, x in feeds.items()
        ]
        outputs = [tensor.name for tensor in build(*inputs)]
    source, model = tmp_path / "graph.pb", tmp_path / "model.ms"
    source.write_bytes(graph.as_graph_def().SerializeToString())
    ends = ["--inputs", ",".join(feeds), "--outputs", ",".join(outputs)]
    done = thaw("convert", source, "-o", model, *ends)
    assert done.returncode == 0, done.stderr
    return model, graph.as_graph_def(), outputs


@pytest.fixture
def check(thaw, tmp_path):
    def check(build, *arrays, tolerance=1, scale=1):
        feeds = {f"x{i}:0": array for i, array in enumerate(arrays)}
        model, graph_def, outputs = converted(thaw, tmp_path, feeds, build)
        (got,) = run_session(model, [feeds], threads=2).runs
        wanted = run_graph_def(graph_def, feeds, outputs)
        faults = {
            name: difference(got[name], wanted[name], tolerance=tolerance, scale=scale)
            for name in outputs
        }
        assert not any(faults.values()), {name: how for name, how in faults.items() if how}

    return check


def test_functions_keep_their_digits_and_their_edges(check):
    functions = [tf.exp, tf.math.log, tf.sqrt, tf.math.rsqrt, tf.cos, tf.tan, tf.tanh, tf.atan]
    check(lambda x: [function(x) for function in functions], FLOATS, scale=1e-30)


def test_activations_keep_nan_and_do_not_saturate(check):
    functions = [tf.sigmoid, tf.nn.softplus, tf.nn.relu, tf.nn.relu6, tf.round, tf.sign]
    check(lambda x: [function(x) for function in functions], FLOATS)


def test_each_exponent_has_its_own_sign(check):
    exponents = np.resize(np.float32([1, -1, -2, 3, 0.5]), 35)
    check(lambda x, y: [x**y], np.full(35, 2, "float32"), exponents)


def test_integers_past_float32_are_divided_and_sorted_exactly(check):
    def build(x, y):
        return [x // y, tf.truncatediv(x, y), *tf.math.top_k(x, 30), tf.argmax(x)]

    dividends = np.resize(INTEGERS, 45) - np.arange(45, dtype="int32") % 2
    check(build, dividends, np.resize(np.int32([1, 3, -7, 65537, 2**30 + 1]), 45))


def test_extremes_of_negative_numbers_along_any_axis(check):
    def build(x):
        return [f(x, axis) for f in (tf.reduce_max, tf.reduce_min) for axis in (0, 1, [0, 2])]

    check(build, -np.arange(1, 115, dtype="float32").reshape(2, 3, 19), tolerance=0)


@pytest.mark.parametrize("narrow", [tf.int8, tf.int16, tf.uint8, tf.uint16])
def test_narrow_integers_wrap_within_a_model(check, narrow):
    def build(x):
        y = tf.cast(x, narrow)
        return [tf.cast(z, tf.int32) for z in (y, y * y + y, y[::-1] // 3)]

    check(build, np.resize(INTEGERS, 19))


@pytest.mark.parametrize("half", [tf.float16, tf.bfloat16])
def test_half_floats_round_within_a_model(check, half):
    def build(x):
        y = tf.cast(x, half)
        return [tf.cast(z, tf.float32) for z in (y, y * y, y[::-1] + y)]

    ties = [1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 65519, 65520, 3e-8, 1e-6, 3.39e38, 3.4e38]
    check(build, np.float32([*FLOATS, *ties]), tolerance=0)


def test_random_numbers_are_new_for_each_node_and_run(thaw, tmp_path):
    feeds = {"x:0": np.zeros(1000, "float32")}

    def build(x):
        return [x + tf.random.uniform([1000]) for _ in range(2)]

    runs = run_session(converted(thaw, tmp_path, feeds, build)[0], [feeds] * 2).runs
    draws = np.array([array for outputs in runs for array in outputs.values()])
    assert draws.min() >= 0 and draws.max() < 1
    assert np.abs(np.corrcoef(draws) - np.eye(4)).max() < 0.2
