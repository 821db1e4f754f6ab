"""The .ms target as a whole: its file, its control flow, and the runtime's traps.

Each model is loaded once and run on several sets of feeds, since the runtime keeps state between
runs. Single ops are in tests/ops.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tests.support.arrays import difference, largest_finite
from tests.support.mslite import run_session
from tests.support.tensorflow_judge import session

v1 = tf.compat.v1
BIG = 2**40 + 3
# Some kernels are only wrong on more than one.
THREADS = 2


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def i32(value):
    return np.array(value, np.int32)


def i64(value):
    return np.array(value, np.int64)


@dataclass
class Model:
    graph: tf.Graph
    runs: list
    outputs: list
    source: Path

    def convert(self, thaw, *flags):
        ends = ["--inputs", ",".join(self.runs[0]), "--outputs", ",".join(self.outputs)]
        report = ["--report", self.source.with_suffix(".json")]
        return thaw("convert", self.source, "-o", self.result, *ends, *report, *flags)

    @property
    def result(self):
        return self.source.with_suffix(".ms")

    def check(self, thaw, *flags):
        """Asserts TensorFlow's answers, under its names, and gives the counts of primitives."""
        done = self.convert(thaw, *flags)
        assert done.returncode == 0, done.stderr
        ran = run_session(self.result, self.runs, threads=THREADS)
        assert list(ran.inputs) == list(self.runs[0])
        with session(self.graph) as judge:
            for number, (feeds, outputs) in enumerate(zip(self.runs, ran.runs)):
                assert list(outputs) == self.outputs
                for name, want in zip(self.outputs, judge.run(self.outputs, feeds)):
                    how = difference(outputs[name], want, scale=max(1, largest_finite(want)))
                    assert not how, f"run {number}: {name} {how}"
        counts = json.loads(self.source.with_suffix(".json").read_text())["ops_after"]
        return {count["name"]: int(count["count"]) for count in counts}

    def refusal(self, thaw, *flags):
        done = self.convert(thaw, *flags)
        assert done.returncode != 0
        assert not self.result.exists()
        return done.stderr


@pytest.fixture
def model(tmp_path):
    """Each run is a tuple of arguments. A size is left open where the runs differ in it."""

    def make(function, *runs):
        with tf.Graph().as_default() as graph:
            inputs = []
            for i, arrays in enumerate(zip(*runs)):
                sizes = [set(sizes) for sizes in zip(*(x.shape for x in arrays))]
                shape = [size.pop() if len(size) == 1 else None for size in sizes]
                inputs.append(v1.placeholder(arrays[0].dtype, shape, f"x{i}"))
            results = tf.nest.flatten(function(*inputs))
            outputs = [tf.identity(y, f"y{i}").name for i, y in enumerate(results)]
        (tmp_path / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
        feeds = [{f"x{i}:0": x for i, x in enumerate(run)} for run in runs]
        return Model(graph, feeds, outputs, tmp_path / "model.pb")

    return make


def repeat(count, step, *initial, **options):
    """`step` takes the trip's number and the variables, and gives the variables."""

    def body(i, *variables):
        return i + 1, *tf.nest.flatten(step(i, *variables))

    return tf.while_loop(lambda i, *_: i < count, body, [0, *initial], **options)[1:]


def branches(x, y):
    kept = tf.sin(y)
    first = tf.cond(tf.reduce_sum(x) > 0, lambda: (x + y, x), lambda: (x * 2, tf.ones([3])))
    second = tf.cond(
        first[0][0] > 1,
        lambda: tf.cond(y[0] > 0, lambda: kept, lambda: -first[1]),
        lambda: first[1],
    )
    return second + kept, first[0], x


def nested_loops(x, n):
    def outer(i, total, other):
        inner = repeat(i, lambda j, y: tf.cond(j > 0, lambda: y + x, lambda: y * 0.5), total)[0]
        return other, inner

    return repeat(n, outer, x, x)


def scan_until(x, limit):
    def body(i, y, rows):
        return i + 1, y * 2, rows.write(i, y)

    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True, element_shape=x.shape)
    ends = tf.while_loop(lambda i, y, _: tf.reduce_max(tf.abs(y)) < limit, body, [0, x, rows])
    return ends[0], tf.concat([x[None], ends[2].stack()], 0)


def growing(x, n):
    shapes = [tf.TensorShape([]), tf.TensorShape([None])]
    step = lambda i, y: tf.concat([y, x[: i + 1] * 2], 0)  # noqa: E731
    return repeat(n, step, tf.zeros([0]), shape_invariants=shapes)


def shuffled_list(x, order):
    rows = tf.TensorArray(x.dtype, 4, clear_after_read=False, element_shape=x.shape[1:])
    rows = repeat(3, lambda i, rows: rows.write(order[i], x[i] + 1), rows)[0]
    return rows.stack(), rows.read(order[0])


def ragged_list(x, index):
    rows = tf.TensorArray(x.dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
    rows = repeat(index + 2, lambda i, rows: rows.write(i, x[: i + 1]), rows)[0]
    return rows.read(index), rows.size()


def list_beside_loop(x, y, n):
    rows = tf.TensorArray(x.dtype, 4, element_shape=[3]).write(0, x).write(2, x * 2)
    rows = repeat(n, lambda i, rows: rows.write(3 - 2 * i, x + tf.reduce_sum(y)), rows)[0]
    return rows.stack()


def shared_weights(x):
    matrix, kernel = tf.constant(normal(32, 32) / 4), tf.constant(normal(3, 3, 32, 32) / 16)
    rows = tf.matmul(tf.tanh(x[:, 0, 0] @ matrix), matrix, transpose_b=True)
    image = tf.nn.conv2d(tf.nn.conv2d(x, kernel, 1, "SAME"), kernel, 2, "SAME")
    return rows, tf.matmul(matrix, rows, transpose_b=True), tf.nn.conv2d(image, kernel, 1, "SAME")


ROW = np.array([1, 2, 3], np.float32)
GRAPHS = {
    "branches": (branches, (ROW, ROW), (-ROW, ROW), (ROW * 3, -ROW), (ROW / 9, -ROW)),
    "nested loops": (nested_loops, (ROW, i32(4)), (ROW, i32(0)), (normal(5), i32(3))),
    "counted scan": (
        lambda x: tf.scan(lambda a, b: tf.sin(a) + b, x),
        (normal(4, 2, 3),),
        (normal(6, 1, 3),),
    ),
    "scan until": (
        scan_until,
        (ROW, np.float32(999)),
        (-ROW, np.float32(9)),
        (ROW, np.float32(1)),
    ),
    "growing variable": (growing, (ROW, i32(3)), (ROW, i32(1)), (ROW, i32(2))),
    "shuffled list": (
        shuffled_list,
        (normal(3, 2), i32([3, 0, 1])),
        (normal(3, 2), i32([1, 2, 3])),
    ),
    "list from constants": (
        lambda x, i: tf.TensorArray(x.dtype, 3, element_shape=[3]).write(i, x).stack(),
        (ROW, i32(2)),
        (ROW, i32(0)),
    ),
    "list of static rows beside an open input": (
        list_beside_loop,
        (ROW, normal(2), i32(2)),
        (-ROW, normal(5), i32(1)),
    ),
    "ragged list": (ragged_list, (normal(6), i32(1)), (normal(6), i32(3))),
    "bounds from values": (lambda x, n: x[n : n + 2] * 2, (normal(6), i32(1)), (normal(6), i32(3))),
    "sizes from values": (lambda n: tf.range(n) * 2, (i32(2),), (i32(9),), (i32(4),)),
    "sizes from a mask": (lambda x: tf.boolean_mask(x, x > 1) * 2, (ROW,), (ROW * 2,), (ROW / 2,)),
    "unused first result": (
        lambda x: tf.math.top_k(x, 2)[1] + 1,
        (normal(3, 4),),
        (normal(1, 4),),
        (normal(5, 4),),
    ),
    "image narrower than the padding": (
        lambda x: tf.nn.depthwise_conv2d(x, normal(7, 7, 32, 1), [1] * 4, "SAME"),
        (normal(2, 9, 8, 32),),
        (normal(1, 1, 1, 32),),
    ),
    "shared weights": (shared_weights, (normal(1, 12, 12, 32),), (normal(2, 12, 12, 32),)),
    "square transpose": (lambda x: tf.reshape(tf.transpose(tf.sin(x)), [-1]), (normal(3, 3),)),
    "halved size in a loop": (
        lambda x, n: repeat(
            n,
            lambda i, y: tf.tile(y, [2])[: tf.size(y) // 2 * 2 + 2],
            x,
            shape_invariants=[tf.TensorShape([]), tf.TensorShape([None])],
        ),
        (ROW, i32(3)),
    ),
    "outputs that are inputs, constants or each other": (
        lambda x, unused, n: (x, x, tf.constant([1.0, 2.0]), n, tf.sin(x), tf.sin(x)),
        (ROW, ROW, i64([BIG])),
    ),
    "no input in use": (lambda x: tf.constant([1.0, 2.0]), (ROW,), (ROW,)),
    "int64 indices": (lambda x, i: (tf.gather(x, i), tf.argmax(x)), (ROW, i64([2, 0]))),
    "int64 compared": (lambda i: (tf.equal(i, 3), i > 7), (i64([BIG, 3, -BIG, 8]),)),
    "int64 clipped": (lambda i: tf.clip_by_value(i, -5, 5) * 2, (i64([BIG, 3, -BIG]),)),
    "int64 cast": (lambda i: (tf.cast(i, tf.float32), tf.cast(i + 1, tf.int32)), (i64([BIG, -1]),)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_gives_tensorflows_answers_at_each_run(thaw, model, name):
    model(*GRAPHS[name]).check(thaw)


def test_a_channels_last_model_has_no_transposes_and_fuses_its_activations(thaw, model):
    def network(x):
        y = tf.nn.relu(tf.nn.conv2d(x, normal(3, 3, 3, 8), 2, "SAME") + normal(8))
        y = tf.nn.relu6(tf.nn.depthwise_conv2d(y, normal(3, 3, 8, 1), [1] * 4, "SAME"))
        y = tf.nn.relu(y + tf.nn.max_pool2d(y, 3, 1, "SAME"))
        y = tf.nn.conv2d_transpose(y, normal(2, 2, 4, 8), [tf.shape(y)[0], 8, 8, 4], 2)
        y = tf.reduce_mean(tf.concat([y, tf.nn.avg_pool2d(y, 2, 1, "SAME")], 3), [1, 2])
        return tf.nn.relu(y @ normal(8, 5) + normal(5))

    counts = model(network, (normal(1, 8, 8, 3),), (normal(3, 8, 8, 3),)).check(thaw)
    assert not {"Transpose", "Activation"} & set(counts)
    assert counts["AddFusion"] == 1


def test_a_layer_norm_keeps_its_digits_far_from_zero(thaw, model):
    def norm(x):
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5) * normal(32) + normal(1, 32)

    x = np.round(normal(2, 32) * 8) + 4096
    model(norm, (x,)).check(thaw)


def recurrent(kind, **options):
    """A Keras layer with constant weights."""
    layer = getattr(tf_keras.layers, kind)(23, return_sequences=True, return_state=True, **options)
    layer.cell.add_weight = lambda shape, **_: tf.constant(normal(*shape) / 4)
    return layer


@pytest.mark.parametrize("backwards", [False, True])
def test_a_masked_lstm_is_one_primitive(thaw, model, backwards):
    def layer(x, lengths):
        lstm = recurrent("LSTM", go_backwards=backwards, zero_output_for_mask=True)
        return lstm(x, mask=tf.sequence_mask(lengths, 4))

    runs = (normal(3, 4, 2), i32([4, 0, 2])), (normal(1, 4, 2), i32([3]))
    assert model(layer, *runs).check(thaw)["LSTM"] == 1


@pytest.mark.parametrize("batches", [[1], [3], [1, 3]])
@pytest.mark.parametrize(("kind", "options"), [("LSTM", {}), ("GRU", {"reset_after": False})])
def test_both_directions_of_a_recurrent_layer(thaw, model, kind, options, batches):
    def layers(x):
        back = recurrent(kind, go_backwards=True, **options)(x)
        forth = recurrent(kind, **options)(x)
        return tf.concat([forth[0], tf.reverse(back[0], [1])], 2), forth[1], back[-1]

    counts = model(layers, *[(normal(n, 4, 2),) for n in batches]).check(thaw)
    assert (kind in counts) == (kind == "LSTM" or len(batches) == 1)


def test_unused_states_grow_with_the_batch(thaw, model):
    runs = (normal(1, 4, 2),), (normal(40, 4, 2),)
    model(lambda x: recurrent("LSTM")(x)[0], *runs).check(thaw)


def test_a_fake_quant_range_becomes_an_int8_tensor(thaw, model):
    def quantize(x):
        return tf.quantization.fake_quant_with_min_max_args(x, -1.5, 2)

    assert model(quantize, (normal(200) * 2,)).check(thaw)["QuantDTypeCast"] == 2


def test_tied_weights_are_stored_once_and_aligned(thaw, model):
    table = normal(500, 64)

    def network(ids):
        weights = tf.constant(table)
        return tf.matmul(tf.gather(weights, ids), weights, transpose_b=True)

    tied = model(network, (i32([[1, 499]]),), (i32([[7], [8]]),))
    tied.check(thaw)
    content = tied.result.read_bytes()
    assert content[4:8] == b"MSL2"
    assert len(content) < 1.1 * table.nbytes
    assert content.index(table.tobytes()) % 64 == 0


def factorial(n):
    return repeat(
        n, lambda i, product: product * tf.cast(i + 1, tf.int64), tf.constant(1, tf.int64)
    )


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lambda i: i + 1, i64([1])),
        (lambda i: tf.gather(ROW, i % 3), i64([1])),
        (lambda i: tf.cast(i, tf.int64) * 4 > 9, i32([1])),
        (lambda x: tf.cast(x, tf.int64), ROW),
        (factorial, i32(3)),
    ],
)
def test_int64_that_may_not_fit_is_refused(thaw, model, function, argument):
    assert "may not fit the 32 bits" in model(function, (argument,)).refusal(thaw)


def test_all_refusals_come_together_under_tensorflows_names(thaw, model):
    def network(x, n):
        deep = tf.sin(tf.reshape(x, [1] * 8 + [3]), name="deep")
        wide = tf.exp(tf.cast(x, tf.float64), name="wide")
        return deep, wide, tf.abs(n, name="long"), tf.as_string(n, name="text")

    message = model(network, (ROW, i64([1]))).refusal(thaw)
    for expected in ["deep", "at most 8", "wide", "--allow-float32", "long", "text"]:
        assert expected in message


@pytest.mark.parametrize(
    ("function", "argument", "reason"),
    [
        (tf.sin, ROW.astype(np.float64), "no inputs or outputs of float64"),
        (lambda x: tf.cast(x, tf.int16), ROW, "no inputs or outputs of int16"),
        (lambda x: tf.where(x > 0), ROW, "axis 0 of the output may be empty"),
        (tf.sin, normal(0, 2), "no input without elements"),
    ],
)
def test_ends_that_the_runtime_lacks_are_refused(thaw, model, function, argument, reason):
    assert reason in model(function, (argument,)).refusal(thaw, "--allow-float32")


def test_float64_becomes_float32_on_request(thaw, model):
    wide = model(lambda x: tf.cast(tf.exp(tf.cast(x, tf.float64)), tf.float32), (ROW,))
    wide.check(thaw, "--allow-float32")


@pytest.mark.parametrize(
    "flags",
    [
        ["--opset", "18"],
        ["--external-data"],
        ["--extra-domain", "com.microsoft"],
        ["--outline", "a"],
    ],
)
def test_options_of_onnx_are_refused(thaw, model, flags):
    assert f"{flags[0]} is for ONNX" in model(tf.sin, (ROW,)).refusal(thaw, *flags)
