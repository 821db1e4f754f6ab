"""The parts of a split model together give TensorFlow's answers."""

import json
import random
import resource

import numpy as np
import pytest
import tensorflow as tf

from tests.support.arrays import difference, largest_finite
from tests.support.manifest import run_manifest
from tests.support.server import Server
from tests.support.tensorflow_judge import run_graph_def, run_saved_model

tf1 = tf.compat.v1
RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1, 1, (3, 4)).astype(np.float32)
AROUND = "--around-unsupported"


def weights(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def unsupported(x):
    return tf.math.special.dawsn(x, name="dawsn")


def graph_of(build):
    """y:0 from x:0."""
    with tf.Graph().as_default() as graph:
        tf.identity(build(tf1.placeholder(tf.float32, [None, 4], "x")), "y")
    return graph.as_graph_def()


class Splits:
    def __init__(self, thaw, folder):
        self._thaw, self.folder = thaw, folder
        self.path = folder / "m.json"

    def run(self, model, *flags):
        if isinstance(model, tf1.GraphDef):
            (self.folder / "model.pb").write_bytes(model.SerializeToString())
            model, flags = self.folder / "model.pb", ("--outputs", "y:0", *flags)
        return self._thaw("split", model, "-o", self.path, *flags)

    def check(self, model, *flags, feeds=None, wanted=None):
        """Gives the parts as the manifest has them."""
        done = self.run(model, *flags)
        assert done.returncode == 0, done.stderr
        self.warnings = done.stderr
        feeds = feeds or {"x:0": X}
        wanted = wanted or run_graph_def(model, feeds, ["y:0"])
        outputs = run_manifest(self.path, feeds)
        assert set(outputs) == set(wanted)
        for name, want in wanted.items():
            assert not difference(outputs[name], want, scale=max(1, largest_finite(want))), name
        return json.loads(self.path.read_text())["parts"]

    def check_module(self, module, function, *flags):
        folder = self.folder / "saved"
        signature = tf.function(function).get_concrete_function(tf.TensorSpec([None, 4], name="x"))
        tf.saved_model.save(module, str(folder), signatures=signature)
        wanted = run_saved_model(folder, {"x": X})
        return self.check(folder, *flags, feeds={"x": X}, wanted=wanted)

    def refusal(self, model, *flags):
        done = self.run(model, *flags)
        assert done.returncode == 1, done.stderr
        assert not list(self.folder.glob("m.*"))
        return done.stderr

    def ops_in(self, part):
        graph = tf1.GraphDef.FromString((self.folder / part["file"]).read_bytes())
        return {node.op for node in graph.node} - {"Placeholder", "Identity", "Const"}


@pytest.fixture
def split(thaw, tmp_path):
    return Splits(thaw, tmp_path)


def formats(parts):
    return " ".join(part["format"] for part in parts)


def names(ends):
    return [end["name"] for end in ends]


def three_blocks(x):
    y = x
    for i in range(3):
        with tf.name_scope(f"block_{i}"):
            y = tf.nn.relu(y @ weights(4, 4), name="out")
    return y + x


def test_at_a_tensor_with_a_skip_connection(split):
    first, second = split.check(graph_of(three_blocks), "--at", "block_1/out", "--verify")
    assert (first["file"], second["file"]) == ("m.part0.onnx", "m.part1.onnx")
    assert names(first["outputs"]) == ["block_1/out:0"]
    assert names(second["inputs"]) == ["x:0", "block_1/out:0"]
    assert second["inputs"][1]["shape"] == ["batch", 4]


@pytest.mark.parametrize(("scope", "count"), [("block_1", 3), ("block_*", 4), ("block_0/", 2)])
def test_by_scope(split, scope, count):
    assert len(split.check(graph_of(three_blocks), "--scope", scope)) == count


def test_parts_of_an_earlier_split_are_pointed_out(split):
    graph = graph_of(three_blocks)
    split.check(graph, "--scope", "block_*", "--external-data")
    assert not split.warnings
    split.check(graph, "--at", "block_1/out", "--external-data")
    assert "'m.part2.onnx' and " in split.warnings and "earlier split" in split.warnings
    assert (split.folder / "m.part2.onnx").exists()


def test_more_parts_than_a_shell_lets_files_be_open(split):
    graph = graph_of(lambda x: x)
    for i in range(1100):
        graph.node.add(name=f"step_{i}", op="Sin", input=[f"step_{i - 1}" if i else "x"])
    graph.node[1].input[0] = "step_1099"
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        done = split.run(graph, "--scope", "step_*")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert done.returncode == 0, done.stderr
    assert len(list(split.folder.glob("m.part*"))) == 1100


def test_renamed_ends_are_verified_and_connected(split):
    graph = graph_of(three_blocks)
    wanted = {"out": run_graph_def(graph, {"x:0": X}, ["y:0"])["y:0"]}
    flags = ("--rename-inputs", "block_0/out:0", "--rename-outputs", "out", "--verify")
    split.check(graph, "--scope", "block_1", *flags, feeds={"block_0/out:0": X}, wanted=wanted)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--at", "block_1/uot"), "did you mean 'block_1/out'"),
        (("--at", "x"), "is an input"),
        (("--at", "block_0/matmul/b"), "is a constant"),
        (("--at", "y"), "nothing is computed after"),
        (("--at", "aside"), "do not need"),
        (("--scope", "blok_2"), "did you mean 'block_2'"),
    ],
)
def test_a_place_that_divides_nothing_is_refused(split, flags, message):
    graph = graph_of(lambda x: (tf.abs(x, "aside"), three_blocks(x))[1])
    assert message in split.refusal(graph, *flags)


def test_a_scope_in_a_loop_is_refused(split):
    def body(y):
        with tf.name_scope("inner"):
            return [y + 1]

    graph = graph_of(lambda x: tf.while_loop(lambda y: tf.reduce_sum(y) < 20, body, [x])[0])
    assert "inside a branch or loop" in split.refusal(graph, "--scope", "inner")


def test_only_the_unsupported_node_is_left(split):
    def build(x):
        gram = tf.matmul(x, x, transpose_a=True)
        return tf.nn.softmax(x * tf.linalg.eigh(gram)[0])

    parts = split.check(graph_of(build), AROUND)
    assert formats(parts) == "onnx graphdef onnx"
    assert split.ops_in(parts[1]) == {"SelfAdjointEigV2"}
    assert parts[1]["outputs"][0]["shape"] == [4]
    assert "left to TensorFlow" in split.warnings


def test_a_model_that_converts_is_one_part(split):
    assert formats(split.check(graph_of(three_blocks), AROUND)) == "onnx"


def test_neighbours_share_a_part(split):
    graph = graph_of(lambda x: unsupported(unsupported(-x)) + tf.exp(unsupported(tf.abs(x))))
    assert formats(split.check(graph, AROUND)) == "onnx graphdef onnx"


def test_a_node_that_gives_only_its_shape_is_not_left(split):
    graph = graph_of(lambda x: tf.reshape(-x, tf.shape(unsupported(tf.abs(x)))))
    assert formats(split.check(graph, AROUND)) == "onnx"


def test_an_input_keeps_its_default(split):
    def build(x):
        scale = tf1.placeholder_with_default(tf.constant(0.5), [], "scale")
        return unsupported(scale) + x * scale

    split.check(graph_of(build), AROUND)
    inputs = json.loads(split.path.read_text())["inputs"]
    assert [end.get("optional") for end in inputs] == [None, True]


def test_a_reference_variable_that_is_written(split):
    def build(x):
        total = tf.raw_ops.VariableV2(shape=[4], dtype=tf.float32)
        start = tf.raw_ops.Assign(ref=total, value=x[0])
        step = tf.raw_ops.ApplyProximalGradientDescent(
            var=start, alpha=0.5, l1=0.1, l2=0.2, delta=x[1]
        )
        with tf.control_dependencies([step]):
            return x * total

    assert formats(split.check(graph_of(build), AROUND)) == "onnx graphdef onnx"


def test_what_the_target_refuses_is_left(split):
    def build(x):
        words = tf.where(x > 0, "up", "down")
        return tf.strings.join([words, words[::-1]], "-")

    parts = split.check(graph_of(build), AROUND, "--opset", "18")
    assert formats(parts) == "onnx graphdef"
    assert split.ops_in(parts[1]) == {"StringJoin"}


def test_an_unknown_rank_and_type_after_the_node(split):
    def build(x):
        counts = tf.raw_ops.IsotonicRegression(input=x).segments
        return tf.transpose(tf.cast(counts, tf.float32)), tf.raw_ops.NthElement(input=x, n=1)

    split.check(graph_of(lambda x: tf.add(*build(x))), AROUND)


def loop_over_rows(x):
    scale = tf.constant(weights(4))
    return tf.map_fn(lambda row: unsupported(row * scale), tf.tanh(x)) + 1


def conditional(x):
    return tf.cond(tf.reduce_max(x) > 0, lambda: unsupported(x), lambda: -x) * 2


@pytest.mark.parametrize("build", [loop_over_rows, conditional])
@pytest.mark.parametrize("version", [1, 2])
def test_a_loop_or_conditional_is_left_whole(split, build, version):
    (tf1.disable_control_flow_v2 if version == 1 else tf1.enable_control_flow_v2)()
    try:
        graph = graph_of(build)
    finally:
        tf1.enable_control_flow_v2()
    assert formats(split.check(graph, AROUND)) == "onnx graphdef onnx"


def test_a_loop_keeps_its_variables_and_tables(split):
    module = tf.Module()
    module.kernel, module.total = tf.Variable(weights(4, 4)), tf.Variable(np.zeros(4, np.float32))
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(tf.range(2, dtype=tf.int64), [0.5, 2.0]), 1.0
    )

    def function(x):
        def body(i, y):
            module.total.assign_add(y[0])
            return i + 1, unsupported(y @ module.kernel) * module.table.lookup(i)

        module.total.assign(tf.ones(4))
        y = tf.while_loop(lambda i, _: i < 3, body, (tf.constant(0, tf.int64), x))[1]
        return y @ module.kernel + module.total

    assert formats(split.check_module(module, function, AROUND)) == "graphdef onnx"


def test_a_later_output_of_a_node_in_a_function(split):
    def function(x):
        return tf.abs(tf.linalg.svd(x * 2)[2]) + tf.linalg.qr(x)[1][0, 0]

    assert formats(split.check_module(tf.Module(), function, AROUND)) == "onnx graphdef onnx"


def test_decoding_is_left(split):
    with tf.Graph().as_default() as graph:
        text = tf1.placeholder(tf.string, [None], "x")
        tf.multiply(*tf.io.decode_csv(text, [[0.0], [0.0]]), "y")
    feeds = {"x:0": np.array(["1,2", "3,4.5"], object)}
    assert formats(split.check(graph.as_graph_def(), AROUND, feeds=feeds)) == "graphdef onnx"


def test_python_cannot_be_left(split):
    graph = graph_of(lambda x: tf1.py_func(np.negative, [x], tf.float32) + 1)
    assert "calls a Python function" in split.refusal(graph, AROUND)


def random_graph(draw):
    """A graph of [batch, 4] tensors in interleaved scopes, and those tensors that y needs."""
    steps = [
        lambda a, b: a + b,
        lambda a, b: tf.tanh(a * b),
        lambda a, _: tf.nn.relu(a @ weights(4, 4) + weights(4)),
        lambda a, b: tf.concat([a, b], 1)[:, 1::2],
        lambda a, b: tf.reshape(tf.transpose(a), tf.shape(b)),
        lambda a, b: tf.cond(tf.reduce_sum(b) > 0, lambda: a - b, lambda: tf.sin(a)),
        lambda a, b: tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y / 2 + b), (0, a))[1],
        lambda a, _: unsupported(a),
    ]
    tensors = []

    def build(x):
        tensors.append(x)
        for _ in range(12):
            with tf.name_scope(f"scope_{draw.randrange(4)}/"):
                tensors.append(draw.choice(steps)(tensors[-1], draw.choice(tensors)))
        return tf.add_n([tensors[-1], draw.choice(tensors)])

    return graph_of(build), [tensor.name for tensor in tensors[1:]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--workers", "1") as running:
        yield running


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_split_at_random_places(split, server, seed):
    draw = random.Random(seed)
    graph, tensors = random_graph(draw)
    places = [
        ("--at", ",".join(draw.sample(tensors, 2))),
        ("--scope", draw.choice(tensors).split("/")[0]),
        ("--scope", "scope_*"),
    ]
    flags = (AROUND, *places[seed % 3])
    assert len(split.check(graph, *flags)) > 1

    local = {path: path.read_bytes() for path in split.folder.glob("m.*")}
    for path in local:
        path.unlink()
    done = split.run(graph, *flags, "--server", server.address)
    assert done.returncode == 0, done.stderr
    assert {path: path.read_bytes() for path in split.folder.glob("m.*")} == local


def test_parts_for_mindspore_lite(split):
    def build(x):
        return tf.nn.relu(unsupported(x @ weights(4, 4)) @ weights(4, 2))

    parts = split.check(graph_of(build), AROUND, "--format", "mslite")
    assert formats(parts) == "mslite graphdef mslite"
