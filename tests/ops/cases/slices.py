"""Ops that join tensors and cut them apart."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops

from tests.ops.case import INDEX_TYPES, NUMBERS, case


def resized(shape, axis, size):
    shape = list(shape)
    shape[axis] = size
    return shape


@case("Pack", tolerance=0)
def pack(d):
    dtype, shape = d.dtype(), d.shape()
    parts = [d.tensor(dtype, shape) for _ in range(d.int(1, 4))]
    return d.op(values=parts, axis=d.axis(len(shape) + 1))


@case("Unpack", tolerance=0)
def unpack(d):
    shape = d.shape(rank=(1, 4))
    axis = d.axis(len(shape))
    d.require(shape[axis] > 0)
    return d.op(value=d.tensor(d.dtype(), shape), num=shape[axis], axis=axis)


@case("Concat ConcatV2", tolerance=0)
def concat(d):
    dtype, shape = d.dtype(), d.shape(rank=(1, 4))
    axis = d.axis(len(shape))
    parts = [d.tensor(dtype, resized(shape, axis, size)) for size in d.ints(d.int(2, 4), 0, 3)]
    if d.name == "Concat":
        return d.op(concat_dim=d.arg(axis), values=parts)
    return d.op(values=parts, axis=d.arg(axis, d.dtype(*INDEX_TYPES)))


@case("ParallelConcat", tolerance=0)
def parallel_concat(d):
    dtype, shape = d.dtype(*NUMBERS), d.shape(rank=(0, 3), empty=False)
    parts = [d.tensor(dtype, [1, *shape], static=True) for _ in range(d.int(1, 4))]
    return d.op(values=parts, shape=[len(parts), *shape])


@case("Split", tolerance=0)
def split(d):
    shape, count = d.shape(rank=(1, 4)), d.int(1, 4)
    axis = d.axis(len(shape))
    shape[axis] *= count
    return d.op(axis=d.arg(axis), value=d.tensor(d.dtype(), shape), num_split=count)


@case("SplitV", tolerance=0)
def split_v(d):
    shape, sizes = d.shape(rank=(1, 4)), d.ints(d.int(1, 4), 0, 3)
    axis = d.axis(len(shape))
    x = d.tensor(d.dtype(), resized(shape, axis, sum(sizes)))
    if d.bool():
        sizes[d.axis(len(sizes))] = -1
    size_splits = d.arg(sizes, d.dtype(*INDEX_TYPES))
    return d.op(value=x, size_splits=size_splits, axis=d.arg(axis), num_split=len(sizes))


@case("Slice", tolerance=0)
def window(d):
    shape, index_type = d.shape(), d.dtype(*INDEX_TYPES)
    begin = [d.int(0, n // 2) for n in shape]
    size = [d.choice(-1, n - start, d.int(0, n - start)) for n, start in zip(shape, begin)]
    x = d.tensor(d.dtype(), shape)
    return d.op(input=x, begin=d.arg(begin, index_type), size=d.arg(size, index_type))


@case("XlaDynamicSlice", tolerance=0)
def dynamic_slice(d):
    dtype, shape = d.dtype(*NUMBERS), d.shape(rank=(1, 4))
    x = d.values(dtype, shape)
    sizes = [d.int(min(n, 1), n) for n in shape]
    starts = d.ints(len(shape), -2, 5)
    clamped = np.clip(starts, 0, np.subtract(shape, sizes))
    d.reference(x[tuple(slice(start, start + n) for start, n in zip(clamped, sizes))])
    return gen_xla_ops.xla_dynamic_slice(d.input(x), d.data(starts), d.const(sizes))


def subscripts(d, rank):
    """The arguments of a strided slice, with masks that overlap and bounds out of range."""
    count, index_type = d.int(1, rank + 1), d.dtype(*INDEX_TYPES)
    limits = np.iinfo(index_type.as_numpy_dtype)

    def mask(chance):
        return sum(d.bool(chance) << bit for bit in range(count))

    def bounds(*extremes):
        numbers = d.ints(count, -7, 7)
        return [d.choice(*extremes) if d.bool(0.2) else n for n in numbers]

    shrink = mask(0.25)
    begin = [d.int(-2, 1) if shrink >> i & 1 else n for i, n in enumerate(bounds(0, -1))]
    strides = [1 if shrink >> i & 1 else d.choice(1, 1, 1, -1, 2, -2, 3) for i in range(count)]
    return {
        "begin": d.arg(begin, index_type),
        "end": d.arg(bounds(0, -1, limits.max, limits.min + 1), index_type),
        "strides": d.arg(strides, index_type) if d.bool() else d.const(strides, index_type),
        "begin_mask": mask(0.5),
        "end_mask": mask(0.5),
        "ellipsis_mask": d.bool(0.4) << d.int(0, count - 1),
        "new_axis_mask": mask(0.2),
        "shrink_axis_mask": shrink,
    }


@case("StridedSlice", tolerance=0, weight=4)
def strided_slice(d):
    shape = d.shape(rank=(0, 5), high=6)
    return d.op(input=d.tensor(d.dtype(), shape), **subscripts(d, len(shape)))


@case("TensorStridedSliceUpdate", tolerance=0)
def strided_update(d):
    dtype, shape = d.dtype(), d.shape(rank=(1, 4))
    arguments = subscripts(d, len(shape))
    value = tf.raw_ops.StridedSlice(input=d.tensor(dtype, shape), **arguments)
    return d.op(input=d.tensor(dtype, shape), value=value, **arguments)
