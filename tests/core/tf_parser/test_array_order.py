"""A TensorArray read whose flow misses a write before it is refused."""

import numpy as np
import pytest
import tensorflow as tf

v1 = tf.compat.v1
FEEDS = {"x:0": np.array([1, 2], np.float32)}


def loop(body, *initial):
    return tf.while_loop(
        lambda i, *_: i < 2, lambda i, *rest: (i + 1, *body(i, *rest)), [0, *initial]
    )


def new_array():
    return tf.TensorArray(tf.float32, 3, element_shape=[2], clear_after_read=False)


def after(array, compute):
    with tf.control_dependencies([array.flow]):
        return compute()


def control_edge(x):
    array = new_array()
    return after(array.write(0, x), lambda: array.read(0))


def control_edge_between_writes(x):
    array = new_array()
    return after(array.write(0, x), lambda: array.write(1, x)).stack()


def index_that_waits(x):
    array = new_array()
    written = array.write(0, x)
    return array.read(after(written, lambda: tf.constant(0))) + written.read(0)


def within_a_trip(x):
    def body(i, array, total):
        written = array.write(i, x)
        return written, total + after(written, lambda: array.read(i))

    return loop(body, new_array(), x)[2]


def across_trips(x):
    array = new_array()

    def body(i, total):
        read = array.read(after_total(total, i))
        with tf.control_dependencies([read]):
            written = array.write(i + 1, x)
        return [after(written, lambda: total + read)]

    def after_total(total, i):
        with tf.control_dependencies([total]):
            return tf.identity(i)

    return loop(body, x)[1]


def write_in_a_branch(x):
    array = new_array()
    written = tf.cond(x[0] > 0, lambda: array.write(0, x), lambda: array.write(0, -x))
    return after(written, lambda: array.read(0))


def read_then_write(x):
    def body(i, array):
        return [array.write(i + 1, array.read(i) * 2)]

    return loop(body, new_array().write(0, x))[1].stack()


def new_array_in_each_trip(x):
    def body(_, total):
        first = new_array().write(0, total)
        return [first.write(1, first.read(0) + x).read(1) + read_then_write(total)[2]]

    return loop(body, x)[1]


def graph_of(build):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            tf.identity(build(v1.placeholder(tf.float32, [2], "x")), "y")
    finally:
        v1.enable_control_flow_v2()
    return graph


@pytest.mark.parametrize(
    "build",
    [
        control_edge,
        control_edge_between_writes,
        index_that_waits,
        within_a_trip,
        across_trips,
        write_in_a_branch,
    ],
)
def test_a_stale_flow_is_refused(thaw, build):
    message = thaw.refusal(graph_of(build), "--inputs", "x:0", "--outputs", "y:0")
    assert "takes a flow from before" in " ".join(message.split())


@pytest.mark.parametrize("build", [read_then_write, new_array_in_each_trip])
def test_order_by_flow_converts(thaw, build):
    thaw.check_graph(graph_of(build), FEEDS, ["y:0"])
