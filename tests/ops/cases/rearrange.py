"""Ops that pad, repeat or reorder the elements along axes."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops

from tests.ops.case import INDEX_TYPES, REALS, case


def paddings(d, limits):
    sizes = [d.ints(2, 0, max(limit, 0)) if d.bool(0.7) else [0, 0] for limit in limits]
    return d.arg(np.reshape(sizes, [-1, 2]), d.dtype(*INDEX_TYPES))


@case("Tile", tolerance=0)
def tile(d):
    shape = d.shape()
    multiples = d.arg(d.shape(rank=len(shape), high=3), d.dtype(*INDEX_TYPES))
    return d.op(input=d.tensor(d.dtype(), shape), multiples=multiples)


@case("Pad PadV2", tolerance=0)
def pad(d):
    dtype, shape = d.dtype(), d.shape()
    fill = {"constant_values": d.arg(d.values(dtype, []), dtype)} if d.name == "PadV2" else {}
    return d.op(input=d.tensor(dtype, shape), paddings=paddings(d, [3] * len(shape)), **fill)


@case("MirrorPad", tolerance=0, weight=2)
def mirror_pad(d):
    shape, mode, most = d.shape(), d.choice("REFLECT", "SYMMETRIC"), d.choice(1, 5)
    limits = [min(n - (mode == "REFLECT"), most) for n in shape]
    return d.op(input=d.tensor(d.dtype(), shape), paddings=paddings(d, limits), mode=mode)


@case("XlaPad", tolerance=0)
def xla_pad(d):
    dtype, shape = d.dtype(*REALS), d.shape(rank=(1, 3))
    x, fill = d.values(dtype, shape), d.values(dtype, [])
    low, high, gaps = (d.ints(len(shape), least, 2) for least in (-2, -2, 0))
    spread = [max(n + (n - 1) * gap, 0) for n, gap in zip(shape, gaps)]
    padded = np.full(np.add(spread, low) + high, fill)
    for source in np.ndindex(*shape):
        place = np.multiply(source, np.add(gaps, 1)) + low
        if (place >= 0).all() and (place < padded.shape).all():
            padded[tuple(place)] = x[source]
    d.reference(padded)
    return gen_xla_ops.xla_pad(d.input(x), d.arg(fill), d.arg(low), d.arg(high), d.arg(gaps))


@case("Reverse", tolerance=0)
def reverse_by_flags(d):
    shape = d.shape()
    return d.op(tensor=d.tensor(d.dtype(), shape), dims=d.arg(d.values(tf.bool, [len(shape)])))


@case("ReverseV2", tolerance=0)
def reverse(d):
    shape = d.shape()
    axes = d.arg(d.axes(len(shape)), d.dtype(*INDEX_TYPES))
    return d.op(tensor=d.tensor(d.dtype(), shape), axis=axes)


@case("ReverseSequence", tolerance=0)
def reverse_sequence(d):
    shape = d.shape(rank=(2, 4))
    batch, time = d.permutation(len(shape))[:2]
    lengths = d.data(d.indices([shape[batch]], shape[time] + 1))
    x = d.tensor(d.dtype(), shape)
    return d.op(input=x, seq_lengths=lengths, seq_dim=time, batch_dim=batch)


@case("Roll", tolerance=0)
def roll(d):
    shape, count = d.shape(rank=(1, 4)), d.int(1, 3)
    shifts, axes = d.ints(count, -9, 9), [d.axis(len(shape)) for _ in range(count)]
    if d.bool(0.3):
        shifts, axes = shifts[0], axes[0]
    return d.op(
        input=d.tensor(d.dtype(), shape),
        shift=d.arg(shifts, d.dtype(*INDEX_TYPES)),
        axis=d.arg(axes, d.dtype(*INDEX_TYPES)),
    )


@case("InvertPermutation", tolerance=0)
def invert_permutation(d):
    return d.op(x=d.data(d.permutation(d.int(0, 7)), d.dtype(*INDEX_TYPES)))
