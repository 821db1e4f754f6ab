"""Ops on the rows that a mask leaves. Their count is known only in a run, and is often 0."""

import tensorflow as tf

from tests.ops.case import case


def scattered(scatter):
    def apply(x):
        rows = tf.range(tf.shape(x)[0])[:, None]
        return scatter(tf.ones([6, *x.shape[1:]], x.dtype), rows, x)

    return apply


FOR_NUMBERS = (
    lambda x: x + x[:, :1],
    lambda x: x // 3,
    lambda x: tf.where(x > 0, x, x[:, :1]),
    lambda x: tf.reduce_sum(x, 0),
    lambda x: tf.reduce_prod(tf.sign(x), [0, 2]),
    lambda x: tf.reduce_max(x, 0),
    lambda x: tf.reduce_min(x, 1),
    lambda x: tf.reduce_any(x > 0),
    lambda x: tf.argmax(x, 1, tf.int32),
    lambda x: tf.cumsum(x, 0),
    lambda x: tf.sort(x, 0),
    lambda x: tf.math.top_k(x, 2)[1],
    lambda x: tf.transpose(x, [2, 0, 1]),
    lambda x: tf.reshape(x, [-1, 4]),
    lambda x: tf.reshape(x, [tf.shape(x)[0], 12]),
    lambda x: x[1:],
    lambda x: x[:-1],
    lambda x: x[:2, 1:, ::2],
    lambda x: x[::-1],
    lambda x: tf.split(x, 2, 2)[0] - tf.split(x, 2, 2)[1],
    lambda x: tf.add_n(tf.unstack(x, axis=1)),
    lambda x: tf.concat([x, x], 1),
    lambda x: tf.stack([x, -x]),
    lambda x: tf.pad(x, [[1, 0], [0, 2], [0, 0]]),
    lambda x: tf.pad(x, [[0, 0], [1, 1], [0, 0]], "REFLECT"),
    lambda x: tf.tile(x, [2, 1, 2]),
    lambda x: tf.ones_like(x),
    lambda x: tf.gather(x, [2, 0], axis=1),
    lambda x: tf.gather_nd(x, tf.where(x > 0)),
    lambda x: tf.unique(tf.reshape(tf.cast(x, tf.int32), [-1]))[1],
    lambda x: tf.one_hot(tf.cast(x, tf.int32), 3),
    lambda x: tf.nn.depth_to_space(x[:, None], 2),
    scattered(tf.tensor_scatter_nd_add),
    scattered(tf.tensor_scatter_nd_update),
    scattered(tf.tensor_scatter_nd_max),
)
FOR_FLOATS = (
    tf.exp,
    tf.nn.softmax,
    tf.nn.gelu,
    lambda x: tf.nn.l2_normalize(x, -1),
    lambda x: tf.reduce_mean(x, 1),
    lambda x: tf.nn.relu(x @ tf.ones([4, 2])),
    lambda x: tf.nn.softmax(tf.reshape(x, [-1, 4]) @ tf.ones([4, 2])),
    lambda x: tf.matmul(x[:, 0], x[:, 1], transpose_a=True),
    lambda x: tf.nn.conv2d(x[..., None], tf.ones([2, 2, 1, 3]), 1, "SAME"),
    lambda x: tf.nn.max_pool2d(x[..., None], 2, 1, "VALID"),
    lambda x: tf.image.resize(x[..., None], [5, 6]),
)


@case(also="Where", accumulates=True, weight=6)
def of_selected_rows(d):
    dtype, count = d.dtype(tf.float32, tf.int32), d.int(1, 6)
    rows = d.input(d.values(dtype, [count, 3, 4], -4, 4), static=[1, 2])
    mask = d.input(d.rng.random(count) < d.choice(0, 0, 0.7), ranked=True)
    apply = d.choice(*FOR_NUMBERS, *FOR_FLOATS * dtype.is_floating)
    result = apply(tf.boolean_mask(rows, mask))
    # Not every runtime can give an empty tensor of several axes.
    return tf.shape(result), tf.reshape(result, [-1])
