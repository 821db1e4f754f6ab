"""Graphs for which ONNX Runtime's obvious op does not give TensorFlow's answer."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

v1 = tf.compat.v1
NAN, INF = np.nan, np.inf
BIG = 2**60 + 1
IMAGE = -np.arange(1, 65, dtype=np.float32).reshape(1, 8, 8, 1)
RIM = [[0, 0], [1, 1], [1, 1], [0, 0]]


def f32(*values):
    return np.array(values, np.float32)


def graph_of(function, arrays):
    """Every size is left open."""
    with tf.Graph().as_default() as graph:
        inputs = [v1.placeholder(x.dtype, [None] * x.ndim, f"x{i}") for i, x in enumerate(arrays)]
        tf.identity(function(*inputs), "y")
    return graph, {f"x{i}:0": x for i, x in enumerate(arrays)}


def stack_of(x, count):
    rows = tf.TensorArray(x.dtype, count, element_shape=x.shape)
    step = (lambda i, _: i < count, lambda i, rows: (i + 1, rows.write(i, tf.sin(x))))
    return tf.while_loop(*step, [0, rows])[1].stack()


def one_channel(x):
    return tf.ensure_shape(x, [None, None, None, 1])


TRAPS = {
    "max over NaN": (lambda x: tf.reduce_max(x, 1), f32([1, NAN, 3], [-INF, -INF, -INF])),
    "min over NaN": (lambda x: tf.reduce_min(x, 0), f32([1, INF], [NAN, INF], [0, INF])),
    "mean of nothing": (lambda x: tf.reduce_mean(x, 1), np.zeros((2, 0), np.float32)),
    "max of no int16": (lambda x: tf.reduce_max(x, 1), np.zeros((2, 0), np.int16)),
    "any of nothing": (lambda x: tf.reduce_any(x, 1), np.zeros((2, 0), bool)),
    "int64 sum": (tf.reduce_sum, np.array([BIG, 3])),
    "int32 sum wraps": (tf.reduce_sum, np.array([2**31 - 1, 5], np.int32)),
    "int64 product": (tf.reduce_prod, np.array([BIG, 3, 1, -1, 1])),
    "int64 power": (tf.pow, np.array([3, -2, 0]), np.array([39, 63, 0])),
    "int64 remainder": (lambda x: tf.truncatemod(x, 10), np.array([BIG, -BIG])),
    "uint64 order": (tf.less, np.array([2**63, 1], np.uint64), np.array([1, 2**63], np.uint64)),
    "integer reciprocal": (lambda x: tf.truncatediv(np.int64(1), x) * (x * 3), np.array([2, 1])),
    "bits": (tf.bitwise.bitwise_xor, np.array([-BIG, 6]), np.array([BIG + 5, -3])),
    "signed shift": (tf.bitwise.right_shift, np.array([-BIG, BIG]), np.array([63, 3])),
    "start before the front": (lambda x: x[-9::-1], f32(0, 1, 2)),
    "end past the back": (lambda x: x[: 2**31 - 1 : -1], f32(0, 1, 2)),
    "range as indices": (lambda x: tf.gather(x, tf.range(tf.size(x) - 1, -1, -1)), f32(0, 1, 2)),
    "rows of strings": (
        lambda x: tf.gather(x, [1]),
        np.array([[b"a", b"b"], [b"c", b"d"]], object),
    ),
    "columns of transposed strings": (
        lambda x: tf.gather(tf.transpose(x), [1], axis=1),
        np.array([[b"a", b"b"], [b"c", b"d"]], object),
    ),
    "broadcast to nothing": (
        lambda x, ids: tf.math.unsorted_segment_sum(tf.ensure_shape(x, [None, 0]), ids, 2),
        np.zeros((3, 0), np.float32),
        np.array([0, 0, 1]),
    ),
    "zero is a size": (
        lambda x, y: tf.reshape(x, tf.shape(y)),
        np.zeros((3, 0), np.float32),
        np.zeros((0, 2), np.float32),
    ),
    "the rest beside a zero": (
        lambda x: tf.reshape(x, [tf.shape(x)[0], -1]),
        np.zeros((0, 4, 2), np.float32),
    ),
    "no trips": (
        lambda x, count: stack_of(tf.ensure_shape(x, [2]), count),
        f32(1, 2),
        np.array(0, np.int32),
    ),
    "long range": (lambda step: tf.range(0.0, 1000.0, step), np.array(0.1, np.float32)),
    "pad into max pool": (lambda x: tf.nn.max_pool2d(tf.pad(x, RIM), 3, 2, "VALID"), IMAGE),
    "pad into average": (
        lambda x: tf.nn.avg_pool2d(tf.pad(tf.ensure_shape(x, IMAGE.shape), RIM), 3, 1, "SAME"),
        IMAGE,
    ),
    "max pool skips": (lambda x: tf.nn.max_pool2d(x, 2, 4, "SAME"), IMAGE),
    "average skips": (lambda x: tf.nn.avg_pool2d(x, 2, 4, "SAME"), IMAGE),
    "convolution skips": (
        lambda x: tf.nn.conv2d(one_channel(x), np.ones((2, 2, 1, 1), np.float32), 4, "SAME"),
        IMAGE,
    ),
    "half beside a gelu": (lambda x: tf.nn.gelu(x, True) + tf.sin(x * 0.5), f32(-1, 0.5, 2)),
    "repeated indices": (
        lambda x, ids: tf.math.unsorted_segment_max(x, ids, 2),
        f32([1, 5], [4, 2], [3, 3]),
        np.array([0, 0, 1]),
    ),
}


@pytest.mark.parametrize("opset", ["13", "18"])
@pytest.mark.parametrize("name", TRAPS)
def test_trap(thaw, name, opset):
    function, *arrays = TRAPS[name]
    thaw.check_graph(*graph_of(function, arrays), ["y:0"], "--opset", opset)


def test_threads_lose_no_update_to_a_repeated_index(thaw):
    count = 200_000
    arrays = [np.ones((count, 16), np.int64), np.zeros(count, np.int64)]
    graph, feeds = graph_of(lambda x, ids: tf.math.unsorted_segment_sum(x, ids, 1), arrays)
    converted = thaw.convert(graph)
    assert "ScatterND" not in converted.op_types
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 4
    (sums,) = onnxruntime.InferenceSession(converted.path, options).run(None, feeds)
    assert (sums == count).all()


def test_float64_constants_next_to_0_and_1_count(thaw):
    def compute(x):
        return -((x + 1e-60 - 3e-60) * (1 + 1e-9) / (1 - 1e-9))

    x = np.array([0.0, 1.0])
    graph, feeds = graph_of(compute, [x])
    np.testing.assert_allclose(thaw.convert(graph).run(feeds)["y:0"], compute(x), rtol=1e-15)


@pytest.mark.parametrize(
    "compute",
    [lambda x: x @ x * 0.1, lambda x: (x / 3) @ x, lambda x: x @ (0.7 * x)],
    ids=["after", "left", "right"],
)
def test_a_float64_scale_beside_a_product_keeps_its_precision(thaw, compute):
    x = np.array([[1.0, 2.0], [3.0, 4.0]])
    graph, feeds = graph_of(compute, [x])
    np.testing.assert_allclose(thaw.convert(graph).run(feeds)["y:0"], compute(x), rtol=1e-15)


def fake_quant(x, top):
    return tf.quantization.fake_quant_with_min_max_args(x, -top, top)


def test_fake_quantised_layers_are_not_run_in_integers(thaw):
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((1, 1, 8, 8), np.float32)

    def layer(x):
        x = fake_quant(tf.ensure_shape(x, [1, 4, 4, 8]), 3)
        return fake_quant(tf.nn.conv2d(x, weights, 1, "SAME") + 0.3, 8)

    arrays = [rng.standard_normal((1, 4, 4, 8), np.float32)]
    converted = thaw.check_graph(*graph_of(layer, arrays), ["y:0"])
    assert converted.op_types.count("QuantizeLinear") == 2
    assert converted.op_types.count("DequantizeLinear") == 2


def test_two_grids_in_a_row_both_round(thaw):
    arrays = [np.linspace(-4, 4, 1001, dtype=np.float32)]
    thaw.check_graph(*graph_of(lambda x: fake_quant(fake_quant(x, 7), 3), arrays), ["y:0"])


@pytest.mark.parametrize(
    "name", ["tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh", "erf"]
)
def test_float64_keeps_its_precision(thaw, name):
    sizes = np.concatenate([np.logspace(-300, 300, 61), np.linspace(0, 7, 141), [710, INF, NAN]])
    x = np.concatenate([sizes, -sizes])
    graph, feeds = graph_of(getattr(tf.math, name), [x])
    got = thaw.convert(graph).run(feeds)["y:0"]
    with v1.Session(graph=graph) as session:
        np.testing.assert_allclose(got, session.run("y:0", feeds), rtol=1e-13)


@pytest.mark.parametrize("perm", [[0, 3, 1, 2], [0, 2, 3, 1], [3, 1, 2, 0]])
def test_linear_resize_after_a_transpose_loads(thaw, perm):
    def resize(x):
        image = tf.transpose(tf.ensure_shape(x, [2, 4, 4, 4]), perm)
        return tf.transpose(tf.image.resize(image, [8, 8]), np.argsort(perm))

    arrays = [np.random.default_rng(0).standard_normal((2, 4, 4, 4), np.float32)]
    thaw.check_graph(*graph_of(resize, arrays), ["y:0"], "--disable-pass", "layout")
