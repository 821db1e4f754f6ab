"""Ops that read a shape, change it, or fill one."""

import math

import tensorflow as tf

from tests.ops.case import INDEX_TYPES, NUMBERS, case, raw


@case("Shape Size", tolerance=0)
def measure(d):
    return d.op(input=d.tensor(d.dtype(), d.shape()), out_type=d.dtype(*INDEX_TYPES))


@case("ShapeN", tolerance=0)
def shapes(d):
    dtype = d.dtype()
    inputs = [d.tensor(dtype, d.shape()) for _ in range(d.int(1, 3))]
    return d.op(input=inputs, out_type=d.dtype(*INDEX_TYPES))


@case("Rank", tolerance=0)
def rank(d):
    return d.op(input=d.tensor(d.dtype(), d.shape()))


@case("Reshape", tolerance=0)
def reshape(d):
    shape = d.shape()
    sizes = [shape[axis] for axis in d.permutation(len(shape))] + [1] * d.int(0, 1)
    merged = d.int(0, len(sizes))
    if merged:
        sizes[:merged] = [math.prod(sizes[:merged])]
    if sizes and d.bool():
        sizes[d.int(0, len(sizes) - 1)] = -1
    return d.op(tensor=d.tensor(d.dtype(), shape), shape=d.arg(sizes, d.dtype(*INDEX_TYPES)))


@case("Reshape", also="Shape StridedSlice Pack", tolerance=0)
def reshape_around_batch(d):
    shape = d.shape(rank=(2, 4))
    x = d.input(d.values(tf.float32, shape))
    rest = d.choice(-1, math.prod(shape[1:]))
    return d.op(tensor=x, shape=raw.Pack(values=[raw.Shape(input=x)[0], rest]))


@case("Squeeze", tolerance=0)
def squeeze(d):
    shape = d.shape(high=2)
    axes = [axis for axis in d.axes(len(shape)) if shape[axis] == 1]
    return d.op(input=d.tensor(d.dtype(), shape), axis=axes + axes[: d.int(0, 1)])


@case("ExpandDims", tolerance=0)
def expand_dims(d):
    shape = d.shape()
    axis = d.axis(len(shape) + 1)
    axis = d.arg(d.choice(axis, axis, [axis]), d.dtype(*INDEX_TYPES))
    return d.op(input=d.tensor(d.dtype(), shape), axis=axis)


@case("Transpose", tolerance=0)
def transpose(d):
    shape = d.shape(rank=(0, 5))
    perm = d.arg(d.permutation(len(shape)), d.dtype(*INDEX_TYPES))
    return d.op(x=d.tensor(d.dtype(), shape), perm=perm)


@case("Transpose", tolerance=0)
def transpose_any_rank(d):
    dtype = d.dtype()
    return tf.transpose(d.feed(tf.compat.v1.placeholder(dtype), d.values(dtype, d.shape())))


@case("Fill", tolerance=0)
def fill(d):
    return d.op(dims=d.arg(d.shape(), d.dtype(*INDEX_TYPES)), value=d.tensor(d.dtype(), []))


@case("Empty", tolerance=0)
def empty(d):
    return d.op(shape=d.input(d.shape(), static=True), dtype=d.dtype(*NUMBERS), init=True)


@case("ZerosLike OnesLike", tolerance=0)
def like(d):
    return d.op(x=d.tensor(d.dtype(), d.shape()))


@case("BroadcastTo", tolerance=0)
def broadcast_to(d):
    shape = d.shape()
    x = d.tensor(d.dtype(), d.broadcasting_to(shape))
    return d.op(input=x, shape=d.arg(shape, d.dtype(*INDEX_TYPES)))


@case("BroadcastArgs", tolerance=0)
def broadcast_args(d):
    dtype = d.dtype(*INDEX_TYPES)
    first, second = (
        d.data(shape, dtype)
        if d.bool()
        else raw.Shape(input=d.tensor(tf.float32, shape), out_type=dtype)
        for shape in d.broadcastable(2)
    )
    return d.op(s0=first, s1=second)
