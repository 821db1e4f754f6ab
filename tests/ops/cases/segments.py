"""Ops that combine the slices of a tensor that have the same id."""

import numpy as np
import tensorflow as tf

from tests.ops.case import INDEX_TYPES, case


def summands(d, shape):
    """Max and Min get every value but NaN, for which TensorFlow's answer depends on the order."""
    dtype = d.dtype()
    if not d.name.endswith(("Max", "Min")):
        return d.tensor(dtype, shape, -2, 2)
    x = d.values(dtype, shape)
    return d.data(np.where(x == x, x, np.ones_like(x)))


@case("UnsortedSegmentSum UnsortedSegmentProd", accumulates=True)
@case("UnsortedSegmentMax UnsortedSegmentMin", tolerance=0)
def unsorted_segments(d):
    shape, count = d.shape(rank=(1, 3)), d.int(0, 5)
    ids = d.tensor(d.dtype(*INDEX_TYPES), shape[: d.int(0, len(shape))], -2, count - 1)
    count = d.arg(count, d.dtype(*INDEX_TYPES))
    return d.op(data=summands(d, shape), segment_ids=ids, num_segments=count)


@case("SegmentSum SegmentProd SegmentMean", accumulates=True)
@case("SegmentMax SegmentMin", tolerance=0)
def sorted_segments(d):
    shape = d.shape(rank=(1, 3), high=6)
    return d.op(data=summands(d, shape), segment_ids=d.data(np.sort(d.indices(shape[:1], 5))))


@case("SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", accumulates=True)
@case(
    "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments"
    " SparseSegmentSqrtNWithNumSegments",
    accumulates=True,
)
def sparse_segments(d):
    shape, picks = d.shape(rank=(1, 3)), d.shape(rank=1, high=8)
    count = {"num_segments": d.arg(d.int(4, 6))} if d.name.endswith("Segments") else {}
    return d.op(
        data=summands(d, shape),
        indices=d.data(d.indices(picks, shape[0])),
        segment_ids=d.data(np.sort(d.indices(picks, 4))),
        **count,
    )


def bins(d, shape, index_type):
    """The values to count, and the arguments that every kind of Bincount has."""
    arguments = {
        "size": d.arg(d.int(0, 6), index_type),
        "weights": d.tensor(d.dtype(), d.choice(shape, [0]), finite=True),
    }
    if d.name != "Bincount":
        arguments["binary_output"] = d.bool(0.3)
    return d.tensor(index_type, shape, 0, 6), arguments


@case("Bincount", accumulates=True)
def bincount(d):
    values, arguments = bins(d, d.shape(rank=(0, 3)), tf.int32)
    return d.op(arr=values, **arguments)


@case("DenseBincount", accumulates=True)
def dense_bincount(d):
    values, arguments = bins(d, d.shape(rank=(1, 2)), d.dtype(*INDEX_TYPES))
    return d.op(input=values, **arguments)


@case("SparseBincount", accumulates=True)
def sparse_bincount(d):
    shape = d.shape(rank=(1, 2), empty=False)
    indices = np.argwhere(d.values(tf.bool, shape))
    values, arguments = bins(d, [len(indices)], d.dtype(*INDEX_TYPES))
    dense_shape = d.arg(shape, tf.int64)
    return d.op(indices=d.data(indices), values=values, dense_shape=dense_shape, **arguments)


@case("RaggedBincount", accumulates=True)
def ragged_bincount(d):
    splits = np.cumsum([0, *d.ints(d.int(1, 4), 0, 4)])
    values, arguments = bins(d, [splits[-1]], d.dtype(*INDEX_TYPES))
    return d.op(splits=d.data(splits), values=values, **arguments)


@case("HistogramFixedWidth", tolerance=0, weight=2)
def histogram(d):
    dtype = d.dtype()
    return d.op(
        values=d.tensor(dtype, d.shape(), finite=True),
        value_range=d.arg([d.int(-4, 0), d.int(1, 5)], dtype),
        nbins=d.arg(d.int(1, 10)),
        dtype=d.dtype(*INDEX_TYPES),
    )
