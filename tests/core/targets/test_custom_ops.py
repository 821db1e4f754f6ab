"""Ops that thaw does not know: passed through, or translated by the program that links the core."""

import numpy as np
import onnx
import tensorflow as tf

from tests.support.programs import run_program
from tests.support.runtime import run_onnx

X = np.array([-1, 0.5, 2], np.float32)


def graph_around(op, constants=(), **attributes):
    """y = -op(x, constants...). TensorFlow need not know the op."""
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [3], "x")
        others = [tf.constant(value).op.name for value in constants]
        tf.negative(tf.identity(x, "own"), "y")
    graph_def = graph.as_graph_def()
    (node,) = [node for node in graph_def.node if node.name == "own"]
    node.op = op
    node.input.extend(others)
    for name, value in attributes.items():
        node.attr[name].MergeFrom(tf.compat.v1.AttrValue(**value))
    return graph_def


def own_node(converted):
    (node,) = [node for node in converted.model.graph.node if node.name == "own"]
    return node, {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}


def test_an_unknown_op_is_refused_with_the_way_out(thaw):
    message = thaw.refusal(graph_around("Warp"))
    assert "Warp" in message
    assert "--custom-ops" in message


def test_an_op_passes_through_with_its_attributes(thaw):
    graph = graph_around(
        "Warp",
        [[1.0, 2.0]],
        gain={"f": 0.5},
        taps={"i": 3},
        wrap={"b": True},
        mode={"s": b"soft"},
        sizes={"list": {"i": [2, 4]}},
    )
    converted = thaw.convert(graph, "--custom-ops", "Warp:com.example")
    node, attributes = own_node(converted)
    assert (node.op_type, node.domain, len(node.input)) == ("Warp", "com.example", 2)
    assert attributes == {"gain": 0.5, "taps": 3, "wrap": 1, "mode": b"soft", "sizes": [2, 4]}
    assert {entry.domain: entry.version for entry in converted.model.opset_import} == {
        "": 18,
        "com.example": 1,
    }


def test_constant_inputs_become_attributes(thaw):
    graph = graph_around("Warp", [7, [0.5, 1.5], np.eye(2, dtype=np.float32)])
    converted = thaw.convert(graph, "--custom-ops", "Warp:com.example[1=k,2=gains,3=matrix]")
    node, attributes = own_node(converted)
    assert list(node.input) == ["x:0"]
    assert (attributes["k"], attributes["gains"]) == (7, [0.5, 1.5])
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(attributes["matrix"]), np.eye(2))


def test_a_runtime_with_the_kernel_runs_the_result(thaw):
    graph = graph_around("QuickGelu", [2.0])
    converted = thaw.convert(graph, "--custom-ops", "QuickGelu:com.microsoft[1=alpha]")
    converted.assert_gives({"x:0": X}, {"y:0": -X / (1 + np.exp(-2 * X))})


def convert_with_example(folder, frequency):
    model, output = folder / "snake.pb", folder / "snake.onnx"
    model.write_bytes(graph_around("Snake", frequency={"f": frequency}).SerializeToString())
    return run_program("thaw-custom-translator", model, output), output


def test_a_program_adds_its_own_translator(tmp_path):
    done, output = convert_with_example(tmp_path, 2)
    assert done.returncode == 0, done.stderr
    got = run_onnx(output, {"x:0": X})["y:0"]
    np.testing.assert_allclose(got, -(X + np.sin(2 * X) ** 2 / 2), rtol=1e-6)


def test_its_refusal_names_the_node(tmp_path):
    done, output = convert_with_example(tmp_path, 0)
    assert done.returncode == 1
    assert "own: needs a frequency" in done.stderr
    assert not output.exists()
