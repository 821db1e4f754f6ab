"""Loops that read and fill arrays, as functions with TensorLists and as TensorFlow 1's frames."""

import functools

import tensorflow as tf
import tf_keras
from tensorflow.python.ops import control_flow_util

from tests.ops.case import case


def in_either_form(build):
    @functools.wraps(build)
    def build_in_drawn_form(d):
        before = control_flow_util.ENABLE_CONTROL_FLOW_V2
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = d.bool()
        try:
            return build(d)
        finally:
            control_flow_util.ENABLE_CONTROL_FLOW_V2 = before

    return case()(build_in_drawn_form)


def steps(d, least=0):
    """A sequence, its length, and the shape of one step."""
    shape = d.shape(rank=(0, 2), high=3, empty=False)
    x = d.input(d.values(tf.float32, [d.int(least, 5), *shape], -2, 2), ranked=True)
    return x, tf.shape(x)[0], shape


def new_array(d, size, shape, **options):
    return tf.TensorArray(tf.float32, size, element_shape=d.choice(shape, shape, None), **options)


@in_either_form
def map_rows(d):
    return tf.map_fn(lambda row: row * 2 + 1, steps(d)[0])


@in_either_form
def scan_rows(d):
    x, _, shape = steps(d, least=1)
    initial = d.choice(None, tf.ones(shape))
    return tf.scan(lambda total, row: total * 0.5 + row, x, initial, reverse=d.bool())


@in_either_form
def stop_early(d):
    x, length, shape = steps(d)
    limit = d.arg(d.float(-1, 6), tf.float32)
    i, total, totals = tf.while_loop(
        lambda i, total, _: (i < length) & (total < limit),
        lambda i, total, totals: (
            i + 1,
            total + tf.reduce_sum(tf.abs(x[i])),
            totals.write(i, x[i] + total),
        ),
        (0, 0.0, new_array(d, length, shape)),
        maximum_iterations=d.choice(None, d.arg(d.int(0, 4), tf.int32)),
    )
    return i, total, totals.stack()


@in_either_form
def grow(d):
    x, length, shape = steps(d)
    first, stride, append = d.arg(d.int(0, 2), tf.int32), d.int(1, 2), d.bool()
    _, rows = tf.while_loop(
        lambda i, _: i < length,
        lambda i, rows: (i + stride, rows.write(rows.size() if append else i, -x[i])),
        (first, new_array(d, 0, shape, dynamic_size=True)),
    )
    return rows.stack(), rows.size()


@in_either_form
def read_what_was_written(d):
    x, length, shape = steps(d, least=1)
    sums = new_array(d, length, shape, clear_after_read=False).write(0, x[0])
    _, sums = tf.while_loop(
        lambda i, _: i < length,
        lambda i, sums: (i + 1, sums.write(i, sums.read(i // 2) + x[i])),
        (1, sums),
    )
    return sums.stack()


@in_either_form
def write_in_a_branch(d):
    x, length, shape = steps(d)

    def step(i, rows):
        return i + 1, tf.cond(tf.reduce_sum(x[i]) > 0, lambda: rows.write(i, x[i]), lambda: rows)

    return tf.while_loop(lambda i, _: i < length, step, (0, new_array(d, length, shape)))[1].stack()


@in_either_form
def nest(d):
    x, length, shape = steps(d)
    repeats = d.arg(d.int(0, 3), tf.int32)

    def outer(i, rows):
        _, rows = tf.while_loop(
            lambda j, _: j < repeats,
            lambda j, rows: (j + 1, rows.write(i * repeats + j, x[i] + tf.cast(j, tf.float32))),
            (0, rows),
        )
        return i + 1, rows

    rows = new_array(d, length * repeats, shape)
    return tf.while_loop(lambda i, _: i < length, outer, (0, rows))[1].stack()


@in_either_form
def join_ragged(d):
    x, length, shape = steps(d, least=1)
    parts = tf.TensorArray(tf.float32, length, infer_shape=False, element_shape=[None, *shape])
    _, parts = tf.while_loop(
        lambda i, _: i < length, lambda i, parts: (i + 1, parts.write(i, x[:i])), (0, parts)
    )
    return parts.concat()


@case()
def keep_the_last(d):
    x, length, shape = steps(d)

    def step(i, state, last):
        state = state * 0.5 + x[i]
        return i + 1, state, last.write(0, state if is_state else -state)

    is_state = d.bool()
    initial = tf.fill(tf.shape(x)[1:], d.choice(0.0, 1.0))
    loop = tf.while_loop(lambda i, *_: i < length, step, (0, initial, new_array(d, 1, shape)))
    return loop[2].stack()


@case()
def recurrent_layer(d):
    """The loop of Keras 2, with its masks, directions and last-step list."""
    batch, length, units = d.int(1, 3), d.int(1, 4), 2
    x = d.input(d.values(tf.float32, [batch, length, units], -1, 1), static=[2], ranked=True)
    mask = d.input(d.values(tf.bool, [batch, length]), ranked=True) if d.bool() else None

    def step(row, states):
        state = tf.tanh(row + states[0] * 0.5)
        return state, [state]

    return tf_keras.backend.rnn(
        step,
        x,
        [tf.fill([tf.shape(x)[0], units], d.choice(0.0, 0.25))],
        go_backwards=d.bool(),
        mask=mask,
        input_length=tf.shape(x)[1],
        zero_output_for_mask=d.bool(),
        return_all_outputs=d.bool(),
    )
