"""The interface, the opsets and the files of an ONNX model."""

import filecmp
import os

import numpy as np
import onnx
import pytest
import tensorflow as tf

from tests.support.runtime import declared_shape

v1 = tf.compat.v1
RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.standard_normal(shape, np.float32)


def network(width=8):
    """Has weights that are transposed on their way out, and weights that are copied."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 4, 4, width], "x")
        image = tf.nn.relu(tf.nn.conv2d(x, floats(3, 3, width, width) / width, 1, "SAME"))
        flat = tf.reshape(image, [-1, 16 * width])
        tf.nn.bias_add(tf.matmul(flat, floats(16 * width, width) / width), floats(width), name="y")
    return graph, {"x:0": floats(2, 4, 4, width)}


def opset_of(converted):
    return {entry.domain: entry.version for entry in converted.model.opset_import}[""]


@pytest.mark.parametrize("opset", range(13, 23))
def test_each_opset_has_its_earliest_ir_version(thaw, opset):
    converted = thaw.check_graph(*network(), ["y:0"], "--opset", str(opset))
    assert opset_of(converted) == opset
    model = converted.model
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)


def test_an_ordinary_network_is_plain(thaw):
    converted = thaw.check_graph(*network(), ["y:0"])
    assert opset_of(converted) == 18
    assert [op for op in converted.op_types if op != "Transpose"] == [
        "Conv",
        "Relu",
        "Reshape",
        "Gemm",
    ]
    (x,), (y,) = converted.model.graph.input, converted.model.graph.output
    batch = declared_shape(x)[0]
    assert isinstance(batch, str)
    assert declared_shape(y) == [batch, 8]


def test_the_opset_rises_only_if_none_was_chosen(thaw):
    with tf.Graph().as_default() as graph:
        tf.equal(v1.placeholder(tf.string, [2], "a"), v1.placeholder(tf.string, [2], "b"), "same")
    feeds = {"a:0": np.array([b"p", b"q"], object), "b:0": np.array([b"p", b"r"], object)}
    assert opset_of(thaw.check_graph(graph, feeds, ["same:0"])) == 19
    message = thaw.refusal(graph, "--opset", "18")
    assert "same" in message
    assert "--opset 19" in message


def test_outputs_may_be_inputs_constants_and_twins(thaw):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [2], "x")
        tf.identity(x, "copy")
        tf.constant([1, 2], name="fixed")
        tf.identity(tf.exp(x, "first"), "second")
    outputs = ["second:0", "x:0", "fixed:0", "copy:0", "first:0"]
    converted = thaw.check_graph(graph, {"x:0": floats(2)}, outputs)
    assert [end.name for end in converted.model.graph.output] == outputs


def test_no_inner_value_takes_the_name_of_an_output(thaw):
    with tf.Graph().as_default() as graph:
        tf.sin(tf.exp(v1.placeholder(tf.float32, [2], "x"), "inner"))
    x = floats(2)
    converted = thaw.convert(graph, "--rename-outputs", "inner:0")
    converted.assert_gives({"x:0": x}, {"inner:0": np.sin(np.exp(x))})
    assert converted.model.graph.node[0].name == "inner"


def test_external_data_is_aligned_and_gives_the_same_answers(thaw):
    converted = thaw.check_graph(*network(64), ["y:0"], "--external-data")
    places = [
        {entry.key: entry.value for entry in tensor.external_data}
        for tensor in converted.model.graph.initializer
        if tensor.external_data
    ]
    assert len(places) == 2
    for place in places:
        assert place["location"] == converted.path.name + ".data"
        assert int(place["offset"]) % 4096 == 0
    assert converted.path.stat().st_size < 4096


def test_large_weights_are_the_same_on_one_thread(thaw, tmp_path):
    graph, feeds = network(512)
    converted = thaw.check_graph(graph, feeds, ["y:0"])
    model, output = tmp_path / "again.pb", tmp_path / "again.onnx"
    model.write_bytes(graph.as_graph_def().SerializeToString())
    one_cpu = {min(os.sched_getaffinity(0))}
    done = thaw("convert", model, "-o", output, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert done.returncode == 0, done.stderr
    assert filecmp.cmp(output, converted.path, shallow=False)


def test_a_fill_takes_no_room(thaw):
    with tf.Graph().as_default() as graph:
        tf.concat([v1.placeholder(tf.float32, [1], "x"), tf.constant(3.0, shape=[10**6])], 0, "y")
    converted = thaw.check_graph(graph, {"x:0": floats(1)}, ["y:0"])
    assert converted.path.stat().st_size < 1024
