"""--outline keeps scopes as functions, and changes no answer."""

import numpy as np
import pytest
import tensorflow as tf

RANDOM = np.random.default_rng(0)
FEEDS = {"x:0": RANDOM.uniform(-1, 1, (3, 32)).astype(np.float32)}


def kernel():
    return tf.constant(RANDOM.uniform(-0.2, 0.2, (32, 32)).astype(np.float32))


def graph_of(build):
    with tf.Graph().as_default() as graph:
        tf.identity(build(tf.compat.v1.placeholder(tf.float32, [None, 32], "x")), "y")
    return graph


def outlined(thaw, build, *scopes, flags=()):
    options = [word for scope in scopes for word in ("--outline", scope)]
    return thaw.check_graph(graph_of(build), FEEDS, ["y:0"], *options, *flags)


def functions(converted):
    return {
        function.name: [node.op_type for node in function.node]
        for function in converted.model.functions
    }


def blocks(x):
    shared = kernel()
    for i in range(2):
        with tf.name_scope(f"model/block_{i}"):
            with tf.name_scope("inner"):
                y = tf.tanh(x @ kernel())
            x = x + y @ shared
    return tf.sin(x)


@pytest.mark.parametrize("flags", [(), ("--external-data",), ("--opset", "13")])
def test_private_weights_move_in_and_shared_ones_are_passed(thaw, flags):
    converted = outlined(thaw, blocks, "block_*", flags=flags)
    assert converted.op_types == ["block_0", "block_1", "Sin"]
    (shared,) = converted.model.graph.initializer
    for call in converted.model.graph.node[:2]:
        assert call.input[1:] == [shared.name]
        assert functions(converted)[call.op_type].count("Constant") == 1


def test_scopes_nest(thaw):
    converted = outlined(thaw, blocks, "/model", "block_1", "inner")
    found = functions(converted)
    assert converted.op_types == ["model", "Sin"]
    assert not converted.model.graph.initializer
    assert {"inner", "block_1"} <= set(found["model"])
    assert "inner__1" in found["block_1"]


def test_a_scope_that_is_left_and_entered_again_becomes_two_functions(thaw):
    def build(x):
        with tf.name_scope("twice/"):
            x = tf.tanh(x)
        x = tf.sin(x)
        with tf.name_scope("twice/"):
            return tf.exp(x)

    converted = outlined(thaw, build, "twice")
    assert converted.op_types == ["twice", "Sin", "twice__1"]
    assert "several functions" in converted.report["diagnostics"][0]["message"]


@pytest.mark.parametrize(("scope", "op"), [("cell", "Tanh"), ("outer", "Loop")])
def test_scopes_inside_and_around_a_loop(thaw, scope, op):
    def body(i, y):
        with tf.name_scope("cell"):
            return i + 1, tf.tanh(y @ kernel())

    def build(x):
        with tf.name_scope("outer"):
            return tf.while_loop(lambda i, _: i < tf.shape(x)[0], body, (0, x))[1]

    assert op in functions(outlined(thaw, build, scope))[scope]


def test_a_scope_that_is_fused_away_is_reported(thaw):
    def build(x):
        y = x @ kernel()
        with tf.name_scope("cancelled"):
            return tf.transpose(tf.transpose(y))

    converted = outlined(thaw, build, "cancelled")
    assert not converted.model.functions
    assert "no node is left" in converted.report["diagnostics"][0]["message"]


def test_a_scope_that_is_spelt_like_an_op(thaw):
    assert outlined(thaw, lambda x: tf.add(x, 2.0, "Add"), "Add").op_types == ["Add_"]


def test_an_unknown_scope_is_refused(thaw):
    assert "did you mean 'block_1'" in thaw.refusal(graph_of(blocks), "--outline", "blcok_1")
