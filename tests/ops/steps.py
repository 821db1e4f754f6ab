"""The steps that cases/chain.py strings together.

A step is `step(d, x, pool)`: it extends tensor `x`, and may take more operands from `pool`. All
sizes are known here, though the graph's inputs may declare them open. Steps are continuous and keep
values near 1, so that rounding errors stay small along a chain.
"""

import math

import numpy as np
import tensorflow as tf

from tests.ops.case import raw


def sizes(x):
    return x.shape.as_list()


def rank(x):
    return x.shape.rank


def weights(d, x, shape, fan_in=1):
    return d.const(d.rng.uniform(-1.5, 1.5, shape) / math.sqrt(fan_in), x.dtype)


def operand_like(d, x):
    """A constant that broadcasts to `x`: a scalar, one value per channel, or any other."""
    shape = d.choice([], sizes(x)[-1:], d.broadcasting_to(sizes(x)))
    if d.bool(0.2):
        return d.const(np.full(shape, d.choice(0, 1, -1, 2)), x.dtype)
    return d.const(d.values(x.dtype, shape, -2, 2))


def partner(d, x, pool, fits):
    """Another tensor whose sizes fit, or `x` itself."""
    others = [y for y in pool if y is not x and y.dtype == x.dtype and fits(sizes(y))]
    return d.choice(*others) if others else x


def broadcasts_to(shape, target):
    return len(shape) <= len(target) and all(a in (1, b) for a, b in zip(shape[::-1], target[::-1]))


def size_of(d, x, axis):
    """A size as a number, or as the graph reads it at run time."""
    return raw.Shape(input=x)[axis] if d.bool() else sizes(x)[axis]


def as_image(d, x):
    if rank(x) > 4:
        return tf.reshape(x, [-1, *sizes(x)[-3:]])
    while rank(x) < 4:
        x = tf.expand_dims(x, d.int(0, rank(x)))
    return x


def with_rank(x, least):
    while rank(x) < least:
        x = tf.expand_dims(x, 0)
    return x


# Moving elements.


def transpose(d, x, pool):
    usual = [[0, 3, 1, 2], [0, 2, 3, 1]] if rank(x) == 4 else []
    return tf.transpose(x, d.choice(d.permutation(rank(x)), *usual))


def reshape(d, x, pool):
    x = with_rank(x, 1)
    shape = [size_of(d, x, axis) for axis in range(rank(x))]
    axis = d.int(0, rank(x) - 1)
    wanted, size = sizes(x), sizes(x)[axis]
    if axis + 1 < rank(x) and (rank(x) > 4 or d.bool()):
        shape[axis : axis + 2] = [d.choice(-1, shape[axis] * shape[axis + 1])]
        wanted[axis : axis + 2] = [size * wanted[axis + 1]]
    else:
        factor = d.choice(*(n for n in range(1, size + 1) if size % n == 0))
        shape[axis : axis + 1] = [d.choice(-1, size // factor), factor]
        wanted[axis : axis + 1] = [size // factor, factor]
    return _sized(tf.reshape(x, shape), wanted)


def _sized(x, shape):
    x.set_shape(shape)
    return x


def squeeze_or_expand(d, x, pool):
    ones = [axis for axis, size in enumerate(sizes(x)) if size == 1]
    if ones and (rank(x) > 4 or d.bool()):
        return tf.squeeze(x, [d.choice(*ones)])
    return tf.expand_dims(x, d.axis(rank(x) + 1))


def strided_slice(d, x, pool):
    def cut(size):
        start = d.int(0, size - 1)
        window = slice(start, d.int(start + 1, size))
        options = [window, slice(start - size, None), slice(None, None, d.choice(2, -1, -2))]
        return d.choice(*options, window, d.int(-size, size - 1))

    x = with_rank(x, 1)
    return x[tuple(cut(size) if d.bool(0.4) else slice(None) for size in sizes(x))]


def plain_slice(d, x, pool):
    x = with_rank(x, 1)
    begin = [d.int(0, size - 1) if d.bool(0.4) else 0 for size in sizes(x)]
    return tf.slice(x, begin, [d.choice(-1, -1, d.int(1, n - b)) for n, b in zip(sizes(x), begin)])


def pad(d, x, pool):
    x = as_image(d, x) if d.bool(0.3) else with_rank(x, 1)
    mode = d.choice("CONSTANT", "CONSTANT", "CONSTANT", "REFLECT", "SYMMETRIC")
    padded = (1, 2) if rank(x) == 4 and d.bool(0.7) else d.permutation(rank(x))[:2]
    most = [min(2, n - (mode == "REFLECT")) * (axis in padded) for axis, n in enumerate(sizes(x))]
    return tf.pad(x, [d.ints(2, 0, n) for n in most], mode, d.choice(0, 0, 1))


def concat(d, x, pool):
    x = with_rank(x, 1)
    axis = d.choice(rank(x) - 1, d.int(0, rank(x) - 1))

    def fits(shape):
        return len(shape) == rank(x) and np.array_equal(
            np.delete(shape, axis), np.delete(sizes(x), axis)
        )

    parts = [x, *(partner(d, x, pool, fits) for _ in range(d.int(1, 2)))]
    if d.bool(0.2):
        parts[-1] = d.const(d.values(x.dtype, sizes(x), -2, 2))
    return tf.concat([parts[i] for i in d.permutation(len(parts))], d.choice(axis, axis - rank(x)))


def split(d, x, pool):
    x = with_rank(x, 1)
    axis = d.axis(rank(x))
    size = sizes(x)[axis]
    if size == 1 or (size <= 3 and d.bool()):
        parts = tf.unstack(x, axis=axis)
    else:
        parts = tf.split(x, 2 if size % 2 == 0 and d.bool() else [d.int(1, size - 1), -1], axis)
    pool += parts
    return d.choice(*parts)


def stack(d, x, pool):
    return tf.stack([x, partner(d, x, pool, lambda shape: shape == sizes(x))], d.axis(rank(x) + 1))


def gather(d, x, pool):
    x = with_rank(x, 1)
    axis = d.axis(rank(x))
    indices = d.indices(d.shape((0, 2), high=3, empty=False), sizes(x)[axis])
    return raw.GatherV2(params=x, indices=indices, axis=axis)


def tile_or_reverse(d, x, pool):
    x = with_rank(x, 1)
    if d.bool():
        return tf.reverse(x, d.axes(rank(x), 1))
    return tf.tile(x, [d.choice(1, 1, 1, 2) for _ in sizes(x)])


def space_and_depth(d, x, pool):
    x = as_image(d, x)
    if sizes(x)[3] % 4 == 0:
        return tf.nn.depth_to_space(x, 2)
    even = [[0, 0], [0, sizes(x)[1] % 2], [0, sizes(x)[2] % 2], [0, 0]]
    return tf.nn.space_to_depth(tf.pad(x, even), 2)


# Arithmetic that is exact, or rounded once, in every type.


def with_constant(d, x, pool):
    operands = [x, operand_like(d, x)]
    op = d.choice(tf.add, tf.add, tf.multiply, tf.multiply, tf.subtract, tf.maximum, tf.minimum)
    return op(*operands[:: d.choice(1, 1, -1)])


def join(d, x, pool):
    y = partner(d, x, pool, lambda shape: broadcasts_to(shape, sizes(x)))
    if sizes(y) == sizes(x) and d.bool(0.15):
        return tf.add_n([x, y, x])
    return d.choice(tf.add, tf.add, tf.subtract, tf.maximum)(*[x, y][:: d.choice(1, -1)])


def sign_change(d, x, pool):
    return d.choice(tf.negative, tf.abs, tf.identity, tf.stop_gradient)(x)


def select(d, x, pool):
    y = partner(d, x, pool, lambda shape: broadcasts_to(shape, sizes(x)))
    mask = d.const(d.values(tf.bool, d.broadcasting_to(sizes(x))))
    return tf.where(mask, x, d.choice(y, operand_like(d, x)))


def reduce(d, x, pool):
    x = with_rank(x, 1)
    axes = [1, 2] if rank(x) == 4 and d.bool() else d.axes(rank(x), 1)[:2]
    summing = tf.reduce_mean if x.dtype.is_floating else tf.reduce_sum
    return d.choice(summing, summing, tf.reduce_max, tf.reduce_min)(x, axes, d.bool())


def add_a_size(d, x, pool):
    """Sizes as data, which must not be taken for constants where they are open."""
    y = with_rank(d.choice(*pool), 1)
    size = raw.Shape(input=y, out_type=d.choice(tf.int32, tf.int64))[d.axis(rank(y))]
    return x + tf.cast(size % 3 - size // 16, x.dtype)


# Steps for exact values only, since they are not continuous.


def compare(d, x, pool):
    y = partner(d, x, pool, lambda shape: broadcasts_to(shape, sizes(x)))
    holds = d.choice(tf.less, tf.greater_equal, tf.equal, tf.not_equal)(x, y)
    holds = tf.logical_not(holds) if d.bool(0.3) else holds
    return tf.where(holds, x, operand_like(d, x)) if d.bool() else tf.cast(holds, x.dtype)


def cast_and_back(d, x, pool):
    if x.dtype.is_floating:
        through = d.choice(tf.float16, tf.float64, tf.bool)
    else:
        through = d.choice(tf.int8, tf.uint8, tf.int64, tf.bool)
    return tf.cast(tf.cast(x, through), x.dtype)


# Layers, in float32.


def activation(d, x, pool):
    def hard_swish(x):
        return x * tf.nn.relu6(x + 3) * (1 / 6)

    def clip(x):
        return tf.clip_by_value(x, -1, 1.5)

    nn = tf.nn
    usual = [nn.relu, nn.relu, nn.relu6, tf.sigmoid, tf.tanh, nn.leaky_relu, nn.elu, nn.softplus]
    return d.choice(*usual, nn.gelu, lambda x: x * tf.sigmoid(x), hard_swish, clip)(x)


def gate(d, x, pool):
    return x * tf.sigmoid(partner(d, x, pool, lambda shape: broadcasts_to(shape, sizes(x))))


def divide(d, x, pool):
    return x / d.const(d.values(x.dtype, d.choice([], sizes(x)[-1:]), 0.5, 3))


def window(d, x):
    """A kernel, strides and padding that fit."""
    kernel = [d.int(1, min(3, size)) for size in sizes(x)[1:3]]
    stride = d.choice(1, 1, 1, 2)
    return kernel, [1, stride, stride, 1], d.choice("SAME", "SAME", "VALID")


def convolution(d, x, pool):
    x = as_image(d, x)
    kernel, strides, padding = window(d, x)
    channels = sizes(x)[3]
    shape = [*kernel, channels, d.choice(channels, d.int(1, 8))]
    filters = weights(d, x, shape, math.prod(shape[:3]))
    if d.bool(0.1):
        return tf.nn.atrous_conv2d(x, filters, 2, "SAME")
    return raw.Conv2D(input=x, filter=filters, strides=strides, padding=padding)


def depthwise(d, x, pool):
    x = as_image(d, x)
    kernel, strides, padding = window(d, x)
    filters = weights(d, x, [*kernel, sizes(x)[3], d.choice(1, 1, 2)], math.prod(kernel))
    return raw.DepthwiseConv2dNative(input=x, filter=filters, strides=strides, padding=padding)


def transposed_convolution(d, x, pool):
    x = as_image(d, x)
    batch, height, width, channels = sizes(x)
    stride, side, out = d.int(1, 2), d.int(2, 3), d.int(1, 4)
    spatial = [size_of(d, x, axis) * stride for axis in (1, 2)]
    y = raw.Conv2DBackpropInput(
        input_sizes=tf.stack([size_of(d, x, 0), *spatial, out]),
        filter=weights(d, x, [side, side, out, channels], side * side * channels),
        out_backprop=x,
        strides=[1, stride, stride, 1],
        padding="SAME",
    )
    return _sized(y, [batch, height * stride, width * stride, out])


def pooling(d, x, pool):
    x = as_image(d, x)
    kernel, strides, padding = window(d, x)
    return d.choice(tf.nn.max_pool2d, tf.nn.avg_pool2d)(x, [1, *kernel, 1], strides, padding)


def resize(d, x, pool):
    x = as_image(d, x)
    op = d.choice(raw.ResizeBilinear, raw.ResizeNearestNeighbor)
    return op(images=x, size=[2 * n for n in sizes(x)[1:3]], half_pixel_centers=d.bool())


def bias(d, x, pool):
    x = with_rank(x, 2)
    return tf.nn.bias_add(x, weights(d, x, sizes(x)[-1:]))


def batch_norm(d, x, pool):
    x = as_image(d, x) if d.bool() else with_rank(x, 1)
    scale, offset, mean = (weights(d, x, sizes(x)[-1:]) for _ in range(3))
    variance = d.const(d.values(x.dtype, sizes(x)[-1:], 0.5, 2))
    if rank(x) != 4 or d.bool(0.4):
        return tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-3)
    return raw.FusedBatchNormV3(
        x=x, scale=scale, offset=offset, mean=mean, variance=variance, is_training=False
    ).y


def normalize(d, x, pool):
    x = with_rank(x, 1)
    axes = d.choice([-1], [-1], [1, 2] if rank(x) == 4 else [d.axis(rank(x))])
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    offset, scale = (weights(d, x, sizes(x)[-1:]) for _ in range(2))
    # A large epsilon, since a small one magnifies rounding errors where all values are alike.
    return tf.nn.batch_normalization(x, mean, variance, offset, scale, 0.1)


def spelt_activation(d, x, pool):
    """Spellings that the passes fuse, at times with a number that they must not accept."""

    def about(number):
        return number * d.choice(1, 1, 1, 1, 1, 1.01, -1)

    def times(*factors):
        product, *rest = (factors[i] for i in d.permutation(len(factors)))
        for factor in rest:
            product = product * factor
        return product

    def slope():
        return d.choice(about(0.2), 1.5, 0.0) if d.bool() else operand_like(d, x)

    def inner():
        return about(math.sqrt(2 / math.pi)) * (x + about(0.044715) * d.choice(x**3, x * x * x))

    relu, half = tf.nn.relu, about(0.5)
    forms = [
        lambda: times(x, half, about(1) + tf.math.erf(x / about(math.sqrt(2)))),
        lambda: times(x, half, tf.math.erfc(-x * about(math.sqrt(0.5)))),
        lambda: times(x, half, 1 + tf.tanh(inner())),
        lambda: times(x, tf.sigmoid(x * about(1))),
        lambda: times(x, tf.nn.relu6(x + about(3)), about(1 / 6)),
        lambda: tf.nn.relu6(x + about(3)) / about(6),
        lambda: tf.clip_by_value(x * about(0.2) + half, 0, abs(about(1))),
        lambda: relu(x) - slope() * relu(-x),
        lambda: relu(x) + times(x - tf.abs(x), slope(), half),
        lambda: relu(x) + tf.minimum(x, d.choice(0, 0, 0.5)) * slope(),
        lambda: tf.maximum(*[x, x * slope()][:: d.choice(1, -1)]),
    ]
    return d.choice(*forms)()


def spelt_norm(d, x, pool):
    """Layer, instance, group, RMS and L2 norms, and near misses of them."""
    x = with_rank(x, 2)
    shape = [size_of(d, x, axis) for axis in range(rank(x))]
    whole, last = sizes(x), rank(x) - 1
    axes = d.choice(
        [-1], [last], [*range(1, last)] or [0], [*range(1, last + 1)], d.axes(rank(x), 1)
    )
    if is_grouped := rank(x) in (3, 4) and d.bool(0.3):
        groups = d.choice(*(n for n in (1, 2, 4) if whole[-1] % n == 0))
        split = [groups, whole[-1] // groups]
        x = _sized(tf.reshape(x, shape[:-1] + split), whole[:-1] + split)
        axes = [*range(1, last), last + 1]

    def mean(y):
        return tf.reduce_mean(y, axes if d.bool(0.9) else d.axes(rank(x), 1), keepdims=True)

    centred = x - mean(x) if is_grouped or d.bool(0.7) else x
    squares = d.choice(tf.square, lambda y: y * y, lambda y: y**2)(centred)
    if d.bool(0.15):
        spread = tf.maximum(tf.reduce_sum(squares, axes, keepdims=True), 0.1)
    else:
        spread = mean(squares) + 0.1
    y = centred if d.bool(0.9) else x
    y = y * tf.math.rsqrt(spread) if d.bool() else y / tf.sqrt(spread)
    for op in (tf.multiply, tf.add)[: d.int(0, 2)]:
        y = op(y, operand_like(d, y))
    pool += [centred] * d.bool(0.2)
    return _sized(tf.reshape(y, shape), whole) if is_grouped else y


def softmax(d, x, pool):
    return d.choice(raw.Softmax, raw.Softmax, raw.LogSoftmax)(logits=with_rank(x, 1))


def dense(d, x, pool):
    x = with_rank(x, 2)
    depth, units = sizes(x)[-1], d.int(1, 8)
    if d.bool(0.3):
        return tf.matmul(x, weights(d, x, [units, depth], depth), transpose_b=True)
    kernel = weights(d, x, [depth, units], depth)
    form = d.choice("matmul", "tensordot", "einsum")
    if form == "einsum":
        rest = "abcdefg"[: rank(x) - 1]
        return raw.Einsum(inputs=[x, kernel], equation=f"{rest}x,xy->{rest}y")
    return tf.matmul(x, kernel) if form == "matmul" else tf.tensordot(x, kernel, 1)


def attention(d, x, pool):
    x = with_rank(x, 2)
    y = partner(d, x, pool, lambda shape: shape == sizes(x))
    scores = tf.matmul(tf.tanh(x), y, transpose_b=True) / math.sqrt(sizes(x)[-1])
    return tf.matmul(tf.nn.softmax(scores), y)


MOVEMENTS = [transpose, transpose, reshape, reshape, squeeze_or_expand, strided_slice, plain_slice]
MOVEMENTS += [pad, concat, split, stack, gather, tile_or_reverse]
ARITHMETIC = [with_constant, with_constant, join, join, sign_change, select]
EXACT = [compare, cast_and_back]
POINTWISE = [activation, activation, spelt_activation, gate, divide, bias, batch_norm]
SPATIAL = [convolution, convolution, convolution, depthwise, transposed_convolution, pooling]
SPATIAL += [resize, space_and_depth]
SEQUENCE = [dense, dense, attention, normalize, spelt_norm, softmax]
