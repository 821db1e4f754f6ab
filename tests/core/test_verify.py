"""--verify and --verify-data."""

import io
import zipfile

import numpy as np
import pytest
import tensorflow as tf

from tests.support.server import EXAMPLE, Server
from tests.support.tensorflow_judge import run_graph_def

IMAGE = np.random.default_rng(0).random((3, 24, 24, 1), np.float32)
VALUES = np.arange(6).reshape(2, 3)


def graph_of(function, *specs):
    """y = function(x0, x1...), for inputs given as (type, shape)."""
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(*spec, name=f"x{i}") for i, spec in enumerate(specs)]
        tf.identity(function(*inputs), name="y")
    return graph


@pytest.fixture
def data(tmp_path):
    """Saves arrays, and gives the flags that verify on them."""

    def save(*unnamed, writer=np.savez, **arrays):
        writer(tmp_path / "data.npz", *unnamed, **arrays)
        return "--verify-data", tmp_path / "data.npz"

    return save


@pytest.fixture(scope="module")
def probabilities():
    graph = tf.compat.v1.GraphDef.FromString(EXAMPLE.read_bytes())
    return run_graph_def(graph, {"image:0": IMAGE}, ["probabilities:0"])["probabilities:0"]


def test_it_reports_the_error_and_changes_no_byte(thaw):
    verified = thaw.convert(EXAMPLE, "--verify")
    (output,) = verified.report["verified_outputs"]
    assert output["name"] == "probabilities:0" and output["compared"]
    assert 0 < output["error"] < 1e-5 and not output["has_expected"]
    assert verified.report["verified_inputs"][0]["dims"] == ["2", "24", "24", "1"]
    assert verified.path.read_bytes() == thaw.convert(EXAMPLE).path.read_bytes()


def test_a_mismatch_names_the_node_and_a_rule_that_cures_it(thaw):
    def layers(x):
        kernel = np.random.default_rng(0).random((3, 3, 4, 4), np.float32)
        convolved = tf.nn.conv2d(tf.tanh(x, name="before"), kernel, 1, "SAME", name="folded/conv")
        scaled = tf.multiply(convolved, [0.3, 0.7, 1.1, 1.3], name="folded/scale")
        return tf.sin(scaled, name="after")

    # Folding the scale changes the rounding, which this tolerance does not forgive.
    graph, flags = graph_of(layers, (tf.float32, [1, 8, 8, 4])), ("--verify-tolerance", "1e-12")
    message = thaw.refusal(graph, *flags)
    assert "node 'folded/" in message and "the output 'y:0' differs" in message
    assert "the rule 'fold-scale-into-conv' of the pass 'weights'" in message
    assert "--disable-pass fold-scale-into-conv" in message
    cured = thaw.convert(graph, *flags, "--disable-pass", "fold-scale-into-conv")
    assert cured.report["verified_outputs"][0]["error"] == 0


def through_a_table(words):
    initializer = tf.lookup.KeyValueTensorInitializer(["a", "b"], [0, 1])
    return tf.gather([1.0, 2.0], tf.lookup.StaticHashTable(initializer, 2).lookup(words))


@pytest.mark.parametrize(
    ("function", "specs"),
    [
        (lambda ids: tf.gather(tf.eye(2), ids), [(tf.int64, [None, 50])]),
        (lambda ids: tf.gather(tf.eye(2), tf.cast(ids, tf.int32)), [(tf.float32, [None, 50])]),
        (lambda x: tf.math.log(x), [(tf.float32, [None, None])]),
        (
            lambda x: tf.nn.conv2d(x, tf.ones([50, 50, 1, 1]), 50, "VALID"),
            [(tf.float32, [None] * 3 + [1])],
        ),
        (lambda a, b: a @ b, [(tf.float32, [None, None])] * 2),
        (lambda x, k: tf.math.top_k(x, k).values, [(tf.float32, [2, 1]), (tf.int32, [])]),
        (lambda z: z * z, [(tf.complex64, [3])]),
        (through_a_table, [(tf.string, [20])]),
        (tf.tanh, [(tf.float32, None)]),
        (lambda x: x * [1.0, 2, 3], [(tf.float32, [None] * 4)]),
    ],
    ids=[
        "ids",
        "float ids",
        "positive",
        "large image",
        "equal sizes",
        "count",
        "complex",
        "keys",
        "unknown rank",
        "colours",
    ],
)
def test_made_up_inputs_fit(thaw, function, specs):
    converted = thaw.convert(graph_of(function, *specs), "--outputs", "y:0", "--verify")
    assert converted.report["verified_outputs"][0]["compared"]


def test_inputs_that_cannot_be_made_up_are_asked_for(thaw, data):
    odd = graph_of(lambda x: tf.reshape(x, [7, 11]), (tf.float32, [None]))
    assert "--verify-data" in thaw.refusal(odd, "--verify")
    assert thaw.convert(odd, *data(x0=np.ones(77))).report["verified_outputs"][0]["compared"]


def test_only_an_output_that_was_really_drawn_is_left_out(thaw, data):
    def dropout(x, training):
        return tf.cond(training, lambda: x * tf.random.uniform([4]), lambda: x)

    graph = graph_of(dropout, (tf.float32, [4]), (tf.bool, []))
    assert thaw.convert(graph, "--verify").report["verified_outputs"][0]["compared"]
    report = thaw.convert(graph, *data(x0=np.ones(4), x1=True)).report
    assert not report["verified_outputs"][0]["compared"]
    assert "random numbers" in report["diagnostics"][0]["message"]


def test_nodes_that_cannot_run_are_named(thaw):
    graph = graph_of(tf.tanh, (tf.float32, [2])).as_graph_def()
    graph.node[1].op = "Unheard"
    assert "unsupported-op" in thaw.refusal(graph, "--verify")
    message = thaw.refusal(graph, "--verify", "--custom-ops", "Unheard:example")
    assert "(Unheard): --verify cannot run the model" in message


@pytest.mark.parametrize(
    "names", [("image:0", "probabilities:0"), ("image", "probabilities"), ("in_0", "out_0")]
)
def test_expected_outputs_are_compared(thaw, data, probabilities, names):
    flags = data(**dict(zip(names, [IMAGE, probabilities])))
    (output,) = thaw.convert(EXAMPLE, *flags).report["verified_outputs"]
    assert output["has_expected"] and output["error_from_expected"] < 1e-5


def test_it_works_alike_through_a_server(thaw, data, probabilities, tmp_path):
    with Server(tmp_path) as server:
        remote = ("--server", server.address)
        flags = data(image=IMAGE, probabilities=probabilities)
        here, there = thaw.convert(EXAMPLE, *flags), thaw.convert(EXAMPLE, *flags, *remote)
        assert there.report["verified_outputs"] == here.report["verified_outputs"] != []
        assert there.report["input_bytes"] == EXAMPLE.stat().st_size

        flags = data(image=IMAGE, probabilities=probabilities + 0.01)
        message = thaw.refusal(EXAMPLE, *flags, *remote)
        assert "differs from the expected one by up to 0.01" in message
        assert message == thaw.refusal(EXAMPLE, *flags)


@pytest.mark.parametrize(
    ("dtype", "array"),
    [
        (tf.float32, VALUES / 4),
        (tf.int32, VALUES),
        (tf.float32, np.asfortranarray(VALUES, "float32")),
        (tf.float32, VALUES.astype(">f4")),
        (tf.float16, VALUES.astype("float16")),
        (tf.bool, VALUES > 2),
        (tf.complex64, np.asfortranarray(VALUES * (1 + 2j))),
        (tf.float32, np.zeros((0, 3))),
        (tf.string, np.array([["", "é", "日本😀"]])),
    ],
)
def test_arrays_are_read_as_numpy_saves_them(thaw, data, dtype, array):
    graph = graph_of(tf.transpose, (dtype, [None, 3]))
    expected = np.char.encode(array.T) if dtype == tf.string else array.T.astype(dtype.name)
    flags = data(array, y=np.ascontiguousarray(expected), writer=np.savez_compressed)
    (output,) = thaw.convert(graph, *flags).report["verified_outputs"]
    assert output["has_expected"] and output["error_from_expected"] == 0


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x00": VALUES}, "'x00' of --verify-data is no input or output"),
        ({"y": VALUES}, "no array for the input 'x0:0'"),
        ({"x0": VALUES, "in_0": VALUES}, "two arrays for 'x0:0'"),
        ({"x0": VALUES / 4}, "holds float64 values"),
        ({"x0": VALUES.astype(object)}, "has the type '|O'"),
        ({"x0": VALUES.T}, "fails on the inputs of --verify-data"),
        ({"x0": VALUES, "y": -VALUES.T}, "as int32[2,3] from int32[3,2]"),
        ({"x0": VALUES, "y": -VALUES + (VALUES == 5)}, "in 1 of 6 values"),
    ],
)
def test_data_that_does_not_fit_is_refused(thaw, data, arrays, cause):
    assert cause in thaw.refusal(graph_of(tf.negative, (tf.int32, [2, 3])), *data(**arrays))


def test_nan_does_not_pass_for_a_number(thaw, data):
    graph = graph_of(tf.sqrt, (tf.float32, [2]))
    thaw.convert(graph, *data(x0=[-1, 4], y=[np.nan, 2]))
    assert "in 1 of 2 values" in thaw.refusal(graph, *data(x0=[-1, 4], y=[0, 2]))
    assert "in 1 of 2 values" in thaw.refusal(graph, *data(x0=[1, 4], y=[np.inf, 2]))


def test_damaged_files_are_refused(thaw, tmp_path):
    graph, file = graph_of(tf.negative, (tf.int64, [2, 3])), tmp_path / "data.npz"
    np.save(stream := io.BytesIO(), VALUES)
    npy = stream.getvalue()
    swaps = [(b"(2, 3)", b"(2,-3)"), (b"<i8", b"<i3"), (b"<i8", b"<c1"), (b"descr", b"other")]
    for content in [npy[:5], npy[:40], npy[:-1], *(npy.replace(*swap) for swap in swaps)]:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("x0.npy", content)
        assert "the array 'x0' of --verify-data" in thaw.refusal(graph, "--verify-data", file)
    for content in [b"", npy, file.read_bytes()[:-30]]:
        file.write_bytes(content)
        assert "--verify-data" in thaw.refusal(graph, "--verify-data", file)
    assert "absent.npz" in thaw.refusal(graph, "--verify-data", tmp_path / "absent.npz")


def test_the_data_is_never_overwritten(thaw, data):
    flag, file = data(image=IMAGE)
    before = file.read_bytes()
    assert thaw("convert", EXAMPLE, "-o", file, flag, file).returncode == 1
    assert thaw("convert", EXAMPLE, "-o", "/dev/null", "--report", file, flag, file).returncode == 2
    assert file.read_bytes() == before
