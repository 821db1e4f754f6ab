"""Reductions, running totals and softmax."""

import numpy as np
import tensorflow as tf

from tests.ops.case import COMPLEX, INDEX_TYPES, INTEGERS, REALS, case

WIDE = (tf.float32, tf.float64)
# TensorFlow rounds each partial sum of 16-bit floats, so only short ones can be compared.
SUMMED = (*WIDE, *INTEGERS, *COMPLEX)


def reduce(d, x, rank):
    dtype = d.dtype(*INDEX_TYPES)
    form = d.choice("list", "list", "list", "one", "all", "open")
    if form == "all":
        axes = tf.range(tf.rank(x))
    elif form == "one" and rank > 0:
        axes = d.arg(d.axis(rank), dtype)
    else:
        axes = (d.input if form == "open" else d.arg)(d.axes(rank), dtype)
    return d.op(input=x, axis=axes, keep_dims=d.bool())


@case("Sum Mean", accumulates=True, weight=3)
def total(d):
    shape = d.shape()
    return reduce(d, d.tensor(d.dtype(*SUMMED), shape), len(shape))


@case("Sum Mean Prod", accumulates=True)
def short_total_of_halves(d):
    return reduce(d, d.tensor(d.dtype(tf.float16, tf.bfloat16), d.shape(2, high=2), -2, 2), 2)


@case("Prod", accumulates=True)
def product(d):
    dtype, shape = d.dtype(*SUMMED), d.shape((0, 3), high=3)
    return reduce(d, d.tensor(dtype, shape, finite=not dtype.is_integer), len(shape))


@case("EuclideanNorm")
def norm(d):
    shape = d.shape()
    return reduce(d, d.tensor(d.dtype(*WIDE, *COMPLEX, tf.int32), shape, finite=True), len(shape))


@case("Max Min", tolerance=0, weight=2)
def extreme(d):
    shape = d.shape()
    return reduce(d, d.tensor(d.dtype(*REALS), shape), len(shape))


@case("All Any")
def truth(d):
    shape = d.shape()
    return reduce(d, d.tensor(tf.bool, shape), len(shape))


@case("L2Loss")
def l2_loss(d):
    return d.op(t=d.tensor(d.dtype(*WIDE), d.shape()))


@case("BiasAddGrad", accumulates=True)
def bias_gradient(d):
    x = d.tensor(d.dtype(*WIDE), d.shape((2, 4)))
    return d.op(out_backprop=x, data_format=d.choice("NHWC", "NCHW"))


@case("ArgMax ArgMin", weight=2)
def index_of_extreme(d):
    shape = d.shape((1, 4))
    return d.op(
        input=d.tensor(d.dtype(*REALS, tf.bool), shape),
        dimension=d.arg(d.axis(len(shape)), d.dtype(*INDEX_TYPES)),
        output_type=d.dtype(*INDEX_TYPES),
    )


@case("ArgMax ArgMin")
def index_beside_nan(d):
    values = d.rng.choice([np.nan, np.inf, -np.inf, 1, 2], [9, 4])
    x = d.data(values, d.dtype(*WIDE, tf.float16))
    return d.op(input=d.choice(x, tf.nn.softmax(x)), dimension=d.const(d.axis(2)))


@case("Cumsum Cumprod CumulativeLogsumexp", accumulates=True, weight=2)
def running(d):
    shape = d.shape((1, 3), high=9)
    dtype = d.dtype(*(WIDE if d.name == "CumulativeLogsumexp" else SUMMED))
    values = d.values(dtype, shape, finite=d.name == "CumulativeLogsumexp")
    if d.name == "CumulativeLogsumexp":
        # The logarithm of a probability of 0.
        values[d.rng.random(shape) < d.choice(0, 0.4)] = -np.inf
    return d.op(
        x=d.data(values, dtype),
        axis=d.arg(d.axis(len(shape)), d.dtype(*INDEX_TYPES)),
        exclusive=d.bool(),
        reverse=d.bool(),
    )


@case("Softmax LogSoftmax")
def softmax(d):
    dtype, shape = d.dtype(), d.shape((1, 4))
    logits = d.values(dtype, shape, finite=True)
    if d.bool(0.3):
        # A mask, which leaves something of each row.
        logits[..., 1:][d.rng.random(shape)[..., 1:] < 0.3] = d.choice(-np.inf, -1e4)
    return d.op(logits=d.data(logits, dtype))


@case("SoftmaxCrossEntropyWithLogits", accumulates=True)
def cross_entropy(d):
    dtype, shape = d.dtype(*WIDE), d.shape(2)
    shapes = [shape, d.broadcasting_to(shape)][:: d.choice(1, -1)]
    return d.op(
        features=d.tensor(dtype, shapes[0], -30, 30), labels=d.tensor(dtype, shapes[1], 0, 1)
    )


@case("SparseSoftmaxCrossEntropyWithLogits", accumulates=True)
def sparse_cross_entropy(d):
    rows, classes = d.shape(2)
    features = d.tensor(d.dtype(*WIDE), [rows, classes], -30, 30)
    return d.op(features=features, labels=d.data(d.indices([rows], classes)))
