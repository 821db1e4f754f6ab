"""Ops that rank elements, search among them, or find the equal ones."""

import numpy as np
import tensorflow as tf

from tests.ops.case import INDEX_TYPES, REALS, case


def comparable(d, dtype, shape):
    """Values without NaN, which has no place in an order."""
    x = d.values(dtype, shape)
    return np.where(x == x, x, np.ones_like(x))


def with_repeats(d, dtype, shape):
    pool = d.values(dtype, [d.int(1, 5)])
    return pool[d.indices(shape, len(pool))]


@case("TopK", tolerance=0, producer=6)
@case("TopKV2", tolerance=0)
def top_k(d):
    shape = d.shape(rank=(1, 3), high=8)
    x, k = d.data(comparable(d, d.dtype(), shape)), d.int(0, shape[-1])
    if d.name == "TopK":
        d.reference(*tf.raw_ops.TopKV2(input=x, k=k))
        return d.op(input=x, k=k)
    return d.op(input=x, k=d.arg(k, d.dtype(attr="Tk")), index_type=d.dtype(*INDEX_TYPES, tf.int16))


@case("TopKV2")
def top_k_beside_nan(d):
    """In a row with a NaN, TensorFlow's order depends on where it lies. Others must not notice."""
    values = d.values(tf.float32, [6, d.int(1, 20)], finite=True)
    values[:3][d.rng.random(values[:3].shape) < 0.3] = np.nan

    def check(got, want):
        np.testing.assert_array_equal(got[0], np.take_along_axis(values, got[1], 1))
        assert all(len(set(row)) == len(row) for row in got[1])
        np.testing.assert_array_equal(got[1][3:], want[1][3:])

    d.check(check)
    return d.op(input=d.data(values), k=d.arg(d.int(1, values.shape[1])))


@case("NthElement", tolerance=0)
def nth_element(d):
    shape = d.shape(rank=(1, 3), high=8)
    x = d.data(comparable(d, d.dtype(), shape))
    return d.op(input=x, n=d.arg(d.int(0, shape[-1] - 1)), reverse=d.bool())


@case("InTopK InTopKV2", tolerance=0)
def in_top_k(d):
    shape, dtype, k = d.shape(rank=2), d.dtype(*INDEX_TYPES), d.int(0, 5)
    return d.op(
        predictions=d.tensor(tf.float32, shape),
        targets=d.tensor(dtype, shape[:1], -1, shape[1]),
        k=k if d.name == "InTopK" else d.arg(k, dtype),
    )


@case("LowerBound UpperBound", tolerance=0)
def search_sorted(d):
    dtype, (rows, count), width = d.dtype(*REALS), d.shape(rank=2), d.int(0, 17)
    pool = comparable(d, dtype, [rows, width + count])
    values = np.where(d.values(tf.bool, [rows, count]), pool[:, :count], d.values(dtype, [count]))
    return d.op(
        sorted_inputs=d.data(np.sort(pool[:, :width])),
        values=d.data(values),
        out_type=d.dtype(*INDEX_TYPES),
    )


@case("Unique UniqueWithCounts", tolerance=0)
def unique(d):
    dtype = d.dtype()
    x = d.data(with_repeats(d, dtype, [d.int(0, 12)]), dtype)
    return d.op(x=x, out_idx=d.dtype(*INDEX_TYPES))


@case("UniqueV2 UniqueWithCountsV2", tolerance=0)
def unique_along_axis(d):
    dtype, shape = d.dtype(), d.shape(rank=(1, 3), high=4)
    axis = d.axis(len(shape))
    x = with_repeats(d, dtype, shape).take(d.indices([d.int(0, 7)], shape[axis]), axis)
    axes = d.arg([] if len(shape) == 1 and d.bool() else [axis], d.dtype(*INDEX_TYPES))
    return d.op(x=d.data(x, dtype), axis=axes, out_idx=d.dtype(*INDEX_TYPES))


@case("ListDiff", tolerance=0)
def list_diff(d):
    dtype = d.dtype()
    x, y = np.split(with_repeats(d, dtype, [10]), [d.choice(0, 6, 8, 9, 10)])
    return d.op(x=d.data(x, dtype), y=d.data(y, dtype), out_idx=d.dtype(*INDEX_TYPES))


@case("DenseToDenseSetOperation", tolerance=0)
def set_operation(d):
    dtype, outer = d.dtype(), d.shape(rank=(1, 2), high=3, empty=False)
    a, b = np.split(with_repeats(d, dtype, [*outer, 6]), [d.int(0, 6)], -1)
    operation = d.choice("a-b", "b-a", "intersection", "union")
    return d.op(set1=d.data(a, dtype), set2=d.data(b, dtype), set_operation=operation)
