"""Ops that trade blocks of an image for batches or channels."""

import math

import numpy as np
import tensorflow as tf

from tests.ops.case import INDEX_TYPES, case


def draw_block(d):
    """The block, the argument that gives it, and the axes after the spatial ones."""
    if d.name.endswith("ND"):
        block = d.ints(d.int(1, 3), 1, 3)
        return block, {"block_shape": d.arg(block, d.dtype(*INDEX_TYPES))}, d.shape(rank=(0, 2))
    side = d.int(2, 3)
    return [side, side], {"block_size": side}, d.shape(rank=1)


@case("SpaceToBatch SpaceToBatchND", tolerance=0)
def space_to_batch(d):
    block, argument, rest = draw_block(d)
    sizes = d.shape(rank=len(block))
    paddings = [d.ints(2, 0, 2) for _ in block]
    for sides, size, side in zip(paddings, sizes, block):
        sides[1] += -(size + sum(sides)) % side
    x = d.tensor(d.dtype(), [d.int(1, 3), *sizes, *rest])
    return d.op(input=x, paddings=d.arg(paddings, d.dtype(*INDEX_TYPES)), **argument)


@case("BatchToSpace BatchToSpaceND", tolerance=0)
def batch_to_space(d):
    block, argument, rest = draw_block(d)
    shape = [d.int(1, 2) * math.prod(block), *d.shape(rank=len(block)), *rest]
    crops = d.arg([d.ints(2, 0, 2) for _ in block], d.dtype(*INDEX_TYPES))
    return d.op(input=d.tensor(d.dtype(), shape), crops=crops, **argument)


@case("SpaceToDepth DepthToSpace", tolerance=0)
def depth(d):
    side = d.int(2, 3)
    growth = [1, side, side, 1] if d.name == "SpaceToDepth" else [1, 1, 1, side * side]
    dtype = d.dtype()
    x = d.values(dtype, np.multiply(d.shape(rank=4, high=3), growth).tolist())
    if d.bool(0.7):
        return d.op(input=d.data(x, dtype), block_size=side)
    d.reference(tf.transpose(d.op(input=d.const(x, dtype), block_size=side), [0, 3, 1, 2]))
    return d.op(input=d.input(x.transpose(0, 3, 1, 2), dtype), block_size=side, data_format="NCHW")


@case("SpaceToBatchND", also="BatchToSpaceND", accumulates=True, weight=4)
def dilated_convolution(d):
    """As TensorFlow writes one, and with steps between the two ops that must not be merged."""
    rank, channels = d.int(1, 3), d.int(1, 3)
    kernel = d.ints(rank, 1, 3)
    weights = d.const(d.values(tf.float32, [*kernel, channels, 2], -1, 1))
    shape = [d.int(1, 2), *d.ints(rank, 7, 10), channels]
    x = d.input(d.values(tf.float32, shape, finite=True), static=[-1])
    bias = d.const(d.values(tf.float32, [2], finite=True))
    first = d.choice(tf.identity, tf.identity, tf.identity, tf.sigmoid)
    then = d.choice(
        tf.identity,
        lambda y: tf.nn.relu(y + bias),
        lambda y: y * tf.sigmoid(y),
        lambda y: y + tf.reduce_max(y, 1, keepdims=True),
        lambda y: y[:, ::-1],
    )

    def convolve(dealt, _, padding):
        return then(tf.nn.convolution(first(dealt), weights, padding=padding))

    rates = [d.int(2, 3), *d.ints(rank - 1, 1, 3)]
    padding = d.choice("SAME", "VALID")
    return tf.nn.with_space_to_batch(x, rates, padding, convolve, filter_shape=weights.shape)


@case("SpaceToBatchND", also="BatchToSpaceND Conv2D", accumulates=True, weight=2)
def convolution_with_any_margins(d):
    block, sizes = d.ints(2, 1, 3), d.ints(2, 5, 9)
    paddings = [d.ints(2, 0, 3) for _ in block]
    for sides, size, side in zip(paddings, sizes, block):
        sides[1] += -(size + sum(sides)) % side
    x = d.input(d.values(tf.float32, [2, *sizes, 2], finite=True), static=[-1])
    dealt = d.op(input=x, block_shape=block, paddings=d.arg(paddings))
    weights = d.const(d.values(tf.float32, [*d.ints(2, 1, 3), 2, 3], -1, 1))
    y = tf.nn.conv2d(dealt, weights, d.choice(1, 1, 1, 2), d.choice("SAME", "VALID"))
    crops = d.arg([d.ints(2, 0, 2) for _ in block])
    return tf.batch_to_space(y, d.choice(block, block, block[::-1]), crops)
