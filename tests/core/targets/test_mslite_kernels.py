"""Where MindSpore Lite's kernels are rough or wrong. Most differ between the elements that fill a
vector register and the rest, so the inputs are long and of odd length."""

import numpy as np
import pytest
import tensorflow as tf

from tests.core.targets.test_mslite import model, normal  # noqa: F401
from tests.support.arrays import difference
from tests.support.mslite import run_session
from tests.support.tensorflow_judge import run_graph_def

EDGES = [np.nan, np.inf, -np.inf, 0, -0.0, 1, -1, 2.5, -3.5, 88.5, -100, 1e-30, 4194304.5, -1e30]
FLOATS = np.float32([*EDGES, *np.linspace(-87, 87, 1001), *np.linspace(-6, 6, 1000), *EDGES])
INTEGERS = np.int32([2**31 - 1, 1 - 2**31, 2**24 + 1, -(2**24) - 3, 123456789, -7, 0, 200, 40000])


def run(thaw, made):
    done = made.convert(thaw)
    assert done.returncode == 0, done.stderr
    return run_session(made.result, made.runs, threads=3).runs


@pytest.fixture
def check(thaw, model):  # noqa: F811
    def check(build, *arrays, then=(), tolerance=1, scale=1):
        """`then` is the arrays of a second run."""
        made = model(build, *filter(None, [arrays, then]))
        for feeds, got in zip(made.runs, run(thaw, made)):
            wanted = run_graph_def(made.graph.as_graph_def(), feeds, made.outputs)
            faults = {
                name: difference(got[name], want, tolerance=tolerance, scale=scale)
                for name, want in wanted.items()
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


def test_eight_axes_are_transposed(check):
    check(lambda x: [tf.transpose(x, [7, 5, 3, 1, 6, 4, 2, 0])], normal(2, 3, 2, 3, 2, 3, 2, 4))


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


@pytest.mark.parametrize("second", [(), (2, 37, 61, 12)], ids=["static", "resized"])
def test_kernels_that_share_large_tensors_among_threads(check, second):
    def build(x):
        whole = tf.cast(x * 100, tf.int32)
        rows = tf.reshape(x, [-1, 12])
        targets = tf.abs(tf.reshape(whole[..., 0], [-1, 1])) % 7
        return [
            *(x[1:], x[:, 2::3], x[..., 1:-2], x[:, ::-1], *tf.split(x, [5, 7], 3)),
            *(tf.concat([x, -x], axis) for axis in (0, 3)),
            *(tf.transpose(x, perm) for perm in ([0, 3, 1, 2], [2, 1, 3, 0], [0, 2, 1, 3])),
            *(
                tf.pad(x, [[0, 1], [2, 1], [0, 0], [1, 3]], mode)
                for mode in ("CONSTANT", "REFLECT")
            ),
            *(tf.tile(x, repeats) for repeats in ([1, 2, 1, 1], [2, 1, 1, 2])),
            *(tf.gather(x, [5, 0, 3, 3, 9], axis=axis) for axis in (1, 3)),
            *(x * x[:, :1, :, :1], x[..., :1] < x[:1], tf.where(x > 0, x, x[:1]), whole // 7),
            *(tf.exp(x), tf.tanh(x), tf.math.log(x), tf.abs(x) ** x, x**3, tf.nn.elu(x)),
            *(tf.reduce_max(x, [1, 2]), tf.reduce_mean(x, 1), tf.reduce_sum(whole, [0, 3])),
            *(tf.cumsum(whole, 2), tf.argmax(x, 1), *tf.math.top_k(x, 3), tf.nn.softmax(x, 1)),
            *(tf.image.resize(x, [64, 29]), tf.nn.depth_to_space(x, 2)),
            tf.nn.space_to_depth(x[:, :36, :40], 2),
            tf.tensor_scatter_nd_add(tf.zeros([7, 12]), targets, tf.round(rows)),
        ]

    check(build, normal(3, 53, 47, 12), then=second and [normal(*second)], scale=20)


def test_random_numbers_are_new_for_each_node_and_run(thaw, model):  # noqa: F811
    def build(x):
        return [x + tf.random.uniform([1000]) for _ in range(2)]

    runs = run(thaw, model(build, *[[np.zeros(1000, "float32")]] * 2))
    draws = np.array([array for outputs in runs for array in outputs.values()])
    assert draws.min() >= 0 and draws.max() < 1
    assert np.abs(np.corrcoef(draws) - np.eye(4)).max() < 0.2
