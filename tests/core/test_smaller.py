"""--precision fp16 and --quantize weights."""

import json

import numpy as np
import onnx
import pytest
import tensorflow as tf

from tests.support.mslite import run_mslite, run_session
from tests.support.runtime import run_onnx
from tests.support.server import Server
from tests.support.tensorflow_judge import run_graph_def

FP16 = ("--precision", "fp16")
INT8 = ("--quantize", "weights")
# The flags, the share of the weights' bytes that may remain, and the error that rounding explains.
STEPS = {"fp16": (FP16, 0.52, 4e-3), "int8": (INT8, 0.36, 0.03), "both": (FP16 + INT8, 0.36, 0.03)}
RUNTIMES = {"onnx": run_onnx, "ms": run_mslite}
HALF, FLOAT = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT


def noise(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype("float32")


def uneven(*shape, axis):
    """Its channels differ a hundredfold, so that scales along another axis would lose some."""
    sizes = np.geomspace(0.01, 1, shape[axis], dtype="float32")
    return np.moveaxis(np.moveaxis(noise(*shape), axis, -1) * sizes, -1, axis)


class Model:
    """y = function(x), as a file, with TensorFlow's answer."""

    def __init__(self, thaw, folder, function, x):
        with tf.Graph().as_default() as graph:
            given = tf.compat.v1.placeholder(x.dtype, x.shape, name="x")
            tf.identity(function(given), name="y")
        self._thaw, self._folder, self._feeds = thaw, folder, {"x:0": x}
        self.path = folder / "model.pb"
        self.path.write_bytes(graph.as_graph_def().SerializeToString())
        self.want = run_graph_def(graph.as_graph_def(), self._feeds, ["y:0"])["y:0"]

    def convert(self, *flags, suffix="onnx"):
        output, report = self._folder / f"out.{suffix}", self._folder / "report.json"
        arguments = ["-o", output, "--outputs", "y:0", "--report", report, *flags]
        done = self._thaw("convert", self.path, *arguments)
        assert done.returncode == 0, done.stderr
        self.report = json.loads(report.read_text())
        return output

    def run(self, output):
        got = RUNTIMES[output.suffix[1:]](output, self._feeds)["y:0"]
        assert got.dtype == self.want.dtype and got.shape == self.want.shape
        return got

    def error(self, output, axis=-1):
        """The largest, relative to each channel's own magnitude."""
        got, want = (np.moveaxis(y, axis, 0) for y in (self.run(output), self.want))
        return max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(got, want))


@pytest.fixture
def model(thaw, tmp_path):
    return lambda function, x: Model(thaw, tmp_path, function, x)


def operand_types(path):
    """For each op type, in bodies too: the element types of its nodes' first operands."""
    graphs = [onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph]
    types, found = {}, {}
    for graph in graphs:
        ends = [*graph.input, *graph.value_info, *graph.output]
        types |= {end.name: end.type.tensor_type.elem_type for end in ends}
        types |= {tensor.name: tensor.data_type for tensor in graph.initializer}
        for node in graph.node:
            found.setdefault(node.op_type, []).append(types.get(node.input[0]))
            graphs += [a.g for a in node.attribute if a.HasField("g")]
    return found


def in_loop(x):
    weights = tf.constant(uneven(128, 128, axis=1))

    def trip(i, y):
        return i + 1, tf.tanh(y @ weights) + x

    return tf.while_loop(lambda i, _: i < 3, trip, (0, x))[1]


def in_branches(x):
    first, second = (tf.constant(uneven(rows, 128, axis=1)[:128]) for rows in (128, 129))
    return tf.cond(x[0, 0] < 2, lambda: x @ first, lambda: tf.nn.relu(x @ second))


def tied(ids):
    table = tf.constant(uneven(256, 128, axis=0))
    return tf.matmul(tf.gather(table, ids), table, transpose_b=True)


def recurrent(x):
    arguments = [noise(1, 64), noise(1, 64), noise(192, 256) / 8, *[noise(64)] * 3, noise(256)]
    names = ["cs_prev", "h_prev", "w", "wci", "wcf", "wco", "b"]
    steps = tf.constant(8, tf.int64)
    return tf.raw_ops.BlockLSTMV2(seq_len_max=steps, x=x, **dict(zip(names, arguments)))[6]


def gated(x):
    weights = [tf.constant(noise(192, units) / 8) for units in (128, 64)]

    def trip(i, state):
        given = tf.concat([x[i], state], 1)
        reset, update = tf.split(tf.sigmoid(given @ weights[0] + noise(128)), 2, 1)
        new = tf.tanh(tf.concat([x[i], reset * state], 1) @ weights[1] + noise(64))
        return i + 1, update * state + (1 - update) * new

    return tf.while_loop(lambda i, _: i < 8, trip, (0, tf.zeros([1, 64])))[1]


IMAGE, ROWS, IDS = noise(1, 8, 8, 32), noise(16, 128), np.arange(0, 256, 5, dtype="int32")
# The function, its input, and the axis of its result's channels.
LAYERS = {
    "conv": (lambda x: tf.nn.conv2d(x, uneven(3, 3, 32, 48, axis=3), 1, "SAME"), IMAGE, -1),
    "depthwise": (
        lambda x: tf.nn.depthwise_conv2d(x, uneven(17, 17, 32, 1, axis=2), [1] * 4, "SAME"),
        IMAGE,
        -1,
    ),
    "transposed_conv": (
        lambda x: tf.nn.conv2d_transpose(x, uneven(4, 4, 48, 32, axis=2), [1, 16, 16, 48], 2),
        IMAGE,
        -1,
    ),
    "product": (lambda x: x @ uneven(128, 256, axis=1), ROWS, -1),
    "transposed_product": (lambda x: tf.matmul(x, uneven(256, 128, axis=0), False, True), ROWS, -1),
    "left_product": (lambda x: tf.matmul(uneven(256, 128, axis=0), x, False, True), ROWS, 0),
    "embedding": (lambda ids: tf.gather(uneven(256, 128, axis=0), ids), IDS, 0),
    "tied": (tied, IDS, -1),
    "recurrent": (recurrent, noise(8, 1, 128), 0),
    "gated": (gated, noise(8, 1, 128), 0),
    "loop": (in_loop, ROWS / 4, 0),
    "branches": (in_branches, ROWS, -1),
}


@pytest.mark.parametrize("suffix", RUNTIMES)
@pytest.mark.parametrize("layer", LAYERS)
def test_each_layer_shrinks_and_keeps_every_channel(model, layer, suffix):
    function, x, axis = LAYERS[layer]
    model = model(function, x)
    plain = model.convert(suffix=suffix).stat().st_size
    weights = 4 * int(model.report["parameters"])
    for step, (flags, share, tolerance) in STEPS.items():
        output = model.convert(*flags, suffix=suffix)
        assert output.stat().st_size - (plain - weights) <= share * weights, step
        assert 0 < model.error(output, axis) < tolerance, step


@pytest.mark.parametrize("step", ["fp16", "int8"])
def test_mindspore_lite_keeps_the_weights_from_run_to_run_and_size_to_size(thaw, tmp_path, step):
    with tf.Graph().as_default() as graph:
        y = tf.compat.v1.placeholder("float32", [None, None, None, 32], name="x")
        for side in (3, 1, 5):
            y = tf.nn.conv2d(y, noise(side, side, 32, 32) / side / 3, 1, "SAME") + noise(32)
            y = tf.nn.depthwise_conv2d(tf.tanh(y), noise(7, 7, 32, 1) / 4, [1] * 4, "SAME")
        shape = tf.shape(y) * [1, 2, 2, 1]
        y = tf.nn.conv2d_transpose(y, noise(4, 4, 32, 32) / 6, shape, 2) + noise(32)
        tf.matmul(tf.tanh(y), noise(32, 64), name="y")
    source, output = tmp_path / "model.pb", tmp_path / "model.ms"
    source.write_bytes(graph.as_graph_def().SerializeToString())
    flags, _, tolerance = STEPS[step]
    assert thaw("convert", source, "-o", output, *flags).returncode == 0
    sizes = [(1, 4, 4), (1, 4, 4), (2, 24, 20), (1, 6, 6), (2, 24, 20)]
    feeds = [{"x:0": noise(*size, 32) + i / 10} for i, size in enumerate(sizes)]
    for given, got in zip(feeds, run_session(output, feeds).runs):
        want = run_graph_def(graph.as_graph_def(), given, ["y:0"])["y:0"]
        assert np.abs(got["y:0"] - want).max() < tolerance * np.abs(want).max()


def test_layers_compute_in_float16_between_one_pair_of_casts(model):
    def network(x):
        y = tf.nn.relu6(tf.nn.conv2d(x, noise(3, 3, 32, 32) / 8, 1, "SAME") + noise(32))
        y = tf.nn.silu(y + tf.nn.conv2d(y, noise(1, 1, 32, 32) / 8, 1, "SAME"))
        y = tf.reshape(tf.nn.max_pool2d(y, 2, 2, "VALID"), [1, -1])
        return tf.nn.softmax(y @ (noise(512, 10) / 64) + noise(10))

    model = model(network, IMAGE)
    output = model.convert(*FP16)
    types = operand_types(output)
    assert types["Cast"] == [FLOAT, HALF] and types["Softmax"] == [FLOAT]
    assert types["Conv"] == [HALF, HALF] and types["Gemm"] == types["MaxPool"] == [HALF]
    assert model.error(output) < 4e-3


def test_layers_in_bodies_compute_in_float16(model):
    assert set(operand_types(model(in_loop, ROWS).convert(*FP16))["MatMul"]) == {HALF}
    assert set(operand_types(model(in_branches, ROWS).convert(*FP16))["MatMul"]) == {HALF}


HARMLESS = [
    tf.nn.relu6,
    tf.nn.leaky_relu,
    tf.nn.elu,
    tf.nn.selu,
    tf.nn.gelu,
    tf.nn.silu,
    tf.math.erf,
    lambda y: tf.nn.gelu(y, approximate=True),
    lambda y: y * tf.nn.relu6(y + 3) / 6,
    lambda y: tf.nn.relu(y) - noise(32) * tf.nn.relu(-y),
    lambda y: tf.minimum(tf.abs(y) / 3, 0.7) - tf.sigmoid(-y),
    lambda y: tf.where(y > 0, tf.tanh(y), 0.0 * y),
    lambda y: tf.nn.avg_pool2d(y, 3, 1, "SAME"),
    lambda y: tf.nn.max_pool2d(tf.pad(y, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 1, "VALID"),
    lambda y: tf.pad(y, [[0, 0], [2, 0], [0, 0], [0, 0]], "REFLECT")[:, ::-1],
    lambda y: tf.concat(tf.split(y, 2, 3)[::-1], 3),
    lambda y: tf.tile(tf.gather(y, [3, 1, 1], axis=2), [1, 1, 2, 1]),
    lambda y: tf.broadcast_to(y[:, :1], tf.shape(y)),
    lambda y: tf.gather_nd(y, [[0], [0]]),
    lambda y: tf.nn.space_to_depth(y, 2)[..., 20:52],
    lambda y: tf.tile(tf.nn.depth_to_space(y, 2), [1, 1, 1, 4]),
    lambda y: tf.space_to_batch(y, [2, 2], [[0, 0], [1, 1]]),
]


@pytest.mark.parametrize("opset", [13, 18, 22])
def test_the_runtime_runs_every_op_that_becomes_float16(model, opset):
    def network(x):
        y = tf.nn.conv2d(x, noise(1, 1, 32, 32) / 2, 1, "SAME")
        ends = [tf.nn.conv2d(op(y), noise(1, 1, 32, 4), 1, "SAME") for op in HARMLESS]
        return tf.stack([tf.reshape(end, [-1])[:64] for end in ends])

    model = model(network, IMAGE)
    output = model.convert(*FP16, "--opset", opset)
    assert set(operand_types(output)["Conv"]) == {HALF}
    assert model.error(output, axis=0) < 4e-3


# What follows a product, and the ops that must stay float32 in it.
FRAGILE = {
    "mask": (lambda x, y: tf.nn.softmax(y + tf.cast(x > 0, "float32") * -1e9), ["Add", "Softmax"]),
    "fill": (lambda x, y: tf.nn.softmax(tf.where(x > 0, y, -1e9)), ["Where", "Softmax"]),
    "squares": (lambda _, y: tf.reduce_sum(tf.square(y * 200), 1), ["Mul", "ReduceSum"]),
    "logarithm": (lambda _, y: tf.math.log(1 - tf.sigmoid(y) + 1e-7), ["Sigmoid", "Add", "Log"]),
    "exponential": (lambda _, y: tf.exp(y + 10) @ noise(128, 4), ["Exp", "MatMul"]),
    "running_sum": (lambda _, y: tf.cumsum(y + 100, 1), ["Add", "CumSum"]),
    "coordinates": (lambda _, y: tf.tanh(y) * 3 + 200.03, ["Tanh", "Mul", "Add"]),
}


@pytest.mark.parametrize("name", FRAGILE)
def test_fragile_ops_stay_float32(model, name):
    tail, ops = FRAGILE[name]
    model = model(lambda x: tail(x, x @ (noise(128, 128) / 4)), ROWS)
    output = model.convert(*FP16)
    types = operand_types(output)
    assert all(HALF not in types[op] for op in ops), types
    assert output.stat().st_size < 0.55 * 4 * 128 * 128
    assert np.abs(model.run(output) - model.want).max() < 4e-3 * np.abs(model.want).max()


def gram_matrix(x):
    features = tf.nn.relu(x @ noise(128, 32)) * 100
    return tf.matmul(features, features, transpose_a=True) @ noise(32, 32)


def carried_exponential(x):
    kernel = tf.constant(noise(128, 128) / 8)
    start = (0, tf.exp(x + 12))
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y @ kernel), start)[1]


def exponential_from_a_branch(x):
    return tf.cond(tf.reduce_max(x) > 0, lambda: tf.exp(x + 12), lambda: x) @ noise(128, 32)


def normalised_features(x):
    y = tf.nn.max_pool2d(x, 2, 1, "SAME") / UNITS
    return tf.nn.conv2d(y, noise(3, 3, 32, 256), 1, "SAME")


UNITS = np.float32([1, 1e6] * 16)
# Models with values that float16 cannot hold, and their inputs.
HUGE = {
    "price": (lambda x: (x @ noise(128, 32)) * 5e4 + 3e5, ROWS),
    "gram_matrix": (gram_matrix, ROWS),
    "loop": (carried_exponential, ROWS),
    "branch": (exponential_from_a_branch, ROWS),
    "normalised_features": (normalised_features, IMAGE * UNITS),
    "raw_features": (lambda x: x @ (noise(128, 32) / 1e4), ROWS * np.float32(1e5)),
    "uint16": (lambda x: tf.cast(x, "float32") @ noise(8, 8), np.full([2, 8], 65535, "uint16")),
}


@pytest.mark.parametrize("name", HUGE)
def test_values_that_the_model_shows_to_be_huge_do_not_overflow(model, tmp_path, name):
    """ONNX Runtime's CPU provider hides some overflows, so thaw's evaluator judges too."""
    function, x = HUGE[name]
    model = model(function, x)
    np.savez(tmp_path / "x.npz", x=x)
    output = model.convert(*FP16, "--verify-data", tmp_path / "x.npz")
    bound = 4e-3 * np.abs(model.want).max()
    assert np.abs(model.run(output) - model.want).max() < bound
    assert float(model.report["verified_outputs"][0]["costs"][0]["error"]) < bound


@pytest.mark.parametrize("suffix", RUNTIMES)
def test_features_in_different_units_all_keep_their_weights(model, suffix):
    model = model(normalised_features, IMAGE * UNITS)
    for flags, _, tolerance in STEPS.values():
        assert model.error(model.convert(*flags, suffix=suffix)) < tolerance


def test_numbers_that_become_indices_are_not_rounded(model):
    table = np.arange(4096 * 8, dtype="float32").reshape(-1, 8)
    model = model(lambda ids: tf.cast(tf.gather(table, ids), tf.int32), IDS)
    assert (model.run(model.convert(*FP16, *INT8)) == model.want).all()


@pytest.mark.parametrize("suffix", RUNTIMES)
def test_it_names_every_weight_out_of_range(model, thaw, tmp_path, suffix):
    def network(x):
        kernel = tf.constant(noise(3, 3, 32, 8) * 1e5, name="huge_kernel")
        y = tf.reshape(tf.nn.conv2d(x, kernel, 1, "SAME") * (noise(8) + 2), [-1, 8])
        y = tf.tanh(y) @ tf.constant(noise(8, 8) * 6e4, name="modest")
        return tf.tanh(y) @ tf.constant(np.float32([[1, -65520]] * 8), name="huge_matrix")

    output = tmp_path / f"out.{suffix}"
    done = thaw("convert", model(network, IMAGE).path, "-o", output, *FP16, "--verify")
    assert done.returncode == 1 and not output.exists()
    assert done.stderr.count("[out-of-range]") == 2, done.stderr
    assert "huge_kernel" in done.stderr and "huge_matrix" in done.stderr, done.stderr


@pytest.mark.parametrize("suffix", RUNTIMES)
def test_zero_and_extreme_channels_are_quantised(model, suffix):
    weights = noise(128, 128) * np.float32([0, 1e-35, 1e35, 1] * 32)
    model = model(lambda x: x @ weights, ROWS)
    output = model.convert(*INT8, suffix=suffix)
    assert output.stat().st_size < 0.33 * weights.nbytes
    assert (np.abs(model.run(output) - model.want) <= 0.02 * np.abs(model.want).max(0)).all()


@pytest.mark.parametrize(
    ("flags", "odd", "size"),
    [(FP16, np.inf, 1), (INT8, -np.inf, 1), (INT8, np.nan, 1), (FP16, 0, 1e-7)],
)
def test_a_weight_that_would_be_lost_stays_with_a_warning(model, flags, odd, size):
    weights = noise(128, 16) * np.float32(size)
    weights[5, 3] = odd
    model = model(lambda x: x @ tf.constant(weights, name="odd"), ROWS)
    got = model.run(model.convert(*flags))
    np.testing.assert_allclose(got, model.want, atol=1e-5 * size)
    assert [(d["node"], d["code"]) for d in model.report["diagnostics"]] == [
        ("odd", "out-of-range")
    ]


def test_small_and_uneven_weights_and_biases_are_not_quantised(model):
    outliers = noise(128, 64)
    outliers[0] = 100
    model = model(lambda x: tf.tanh(x @ outliers + noise(64)) @ noise(64, 8), ROWS)
    assert model.convert(*INT8).read_bytes() == model.convert().read_bytes()


def test_int8_weights_are_symmetric_with_a_scale_for_each_channel(model):
    weights = uneven(3, 3, 32, 48, axis=3)
    model = model(lambda x: tf.nn.conv2d(x, weights, 1, "SAME"), IMAGE)
    graph = onnx.load(model.convert(*INT8)).graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    (node,) = (node for node in graph.node if node.op_type == "DequantizeLinear")
    assert [user.op_type for user in graph.node if node.output[0] in user.input] == ["Conv"]
    codes, scales = (stored[name] for name in node.input)
    assert (scales == np.abs(weights).max((0, 1, 2)) / np.float32(127)).all()
    assert codes.dtype == np.int8
    assert (codes == np.rint(weights / scales).transpose(3, 2, 0, 1)).all()


@pytest.mark.parametrize("suffix", RUNTIMES)
def test_modest_kernels_shrink_too(model, suffix):
    model = model(lambda x: tf.nn.conv2d(x, noise(3, 3, 32, 8), 1, "SAME"), IMAGE)
    plain = model.convert(suffix=suffix).stat().st_size
    assert model.convert(*INT8, suffix=suffix).stat().st_size < 0.45 * plain


@pytest.mark.parametrize("step", STEPS)
def test_an_outlined_scope_shrinks(model, step):
    def network(x):
        with tf.name_scope("block"):
            y = tf.nn.relu(x @ noise(128, 256) + noise(256))
        return y @ noise(256, 64)

    flags, share, tolerance = STEPS[step]
    model = model(network, ROWS)
    plain = model.convert("--outline", "block").stat().st_size
    output = model.convert("--outline", "block", *flags)
    assert len(onnx.load(output).functions) == 1 and output.stat().st_size < share * plain
    assert np.abs(model.run(output) - model.want).max() < tolerance * np.abs(model.want).max()


def test_a_table_is_not_dequantised_on_every_run(model):
    function, ids, _ = LAYERS["embedding"]
    assert list(operand_types(model(function, ids).convert(*INT8))) == ["Cast", "Mul", "Gather"]


@pytest.mark.parametrize("suffix", RUNTIMES)
def test_verify_reports_what_each_step_costs(model, tmp_path, suffix):
    model = model(lambda x: x @ noise(128, 64), ROWS)
    np.savez(tmp_path / "data.npz", ROWS, out_0=model.want)
    model.convert(*FP16, *INT8, "--verify-data", tmp_path / "data.npz", suffix=suffix)
    (verified,) = model.report["verified_outputs"]
    costs = {cost["step"]: cost["error"] for cost in verified["costs"]}
    assert verified["magnitude"] == pytest.approx(np.abs(model.want).max(), 1e-5)
    assert list(costs) == ["fp16", "int8", "fp16+int8"]
    for (step, cost), (flags, _, _) in zip(costs.items(), STEPS.values()):
        error = np.abs(model.run(model.convert(*flags, suffix=suffix)) - model.want).max()
        # ONNX Runtime leaves out some of the roundings to float16.
        if step != "int8" and suffix == "onnx":
            assert error / 2 < cost < error * 4
        else:
            assert cost == pytest.approx(error, 0.01)


def test_a_server_gives_the_same_bytes(model, tmp_path):
    # Large enough to be read on several threads.
    model = model(lambda x: x @ noise(128, 20_000), ROWS)
    local = model.convert(*FP16, *INT8).read_bytes()
    with Server(tmp_path) as server:
        assert model.convert(*FP16, *INT8, "--server", server.address).read_bytes() == local
