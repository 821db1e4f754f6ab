"""Sparse tensors."""

import math

import numpy as np
import tensorflow as tf

from tests.ops.case import INDEX_TYPES, case


def occupied(d, shape, *, shuffled=False):
    indices = np.argwhere(d.values(tf.bool, shape))
    return d.rng.permutation(indices) if shuffled else indices


def sparse(d, dtype, shape, index_type=tf.int64, **options):
    """Indices in any order, values and a shape."""
    indices = occupied(d, shape, shuffled=d.bool())
    values = d.tensor(dtype, [len(indices)], **options)
    return d.data(indices, index_type), values, d.arg(shape, index_type)


@case("SparseToDense", tolerance=0, weight=2)
def to_dense(d):
    dtype, index_type, shape = d.dtype(), d.dtype(*INDEX_TYPES), d.shape(rank=(1, 3))
    indices, validate = occupied(d, shape), d.bool()
    if not validate:
        indices = indices[d.indices([len(indices)], len(indices))]
    values = d.tensor(dtype, d.choice([], [len(indices)]))
    if len(shape) == 1 and d.bool():
        indices = indices.squeeze()
    return d.op(
        sparse_indices=d.data(indices, index_type),
        output_shape=d.arg(shape, index_type),
        sparse_values=values,
        default_value=d.arg(d.values(dtype, []), dtype),
        validate_indices=validate,
    )


@case("SparseReshape", tolerance=0)
def reshape(d):
    shape = d.shape(rank=(1, 4))
    cut = d.int(0, len(shape))
    sizes = [*shape[cut:], math.prod(shape[:cut])]
    if d.bool():
        sizes[d.axis(len(sizes))] = -1
    return d.op(
        input_indices=d.data(occupied(d, shape)),
        input_shape=d.data(shape, tf.int64),
        new_shape=d.arg(sizes, tf.int64),
    )


@case("SparseReorder", tolerance=0)
def reorder(d):
    indices, values, shape = sparse(d, d.dtype(), d.shape(rank=(1, 3)))
    return d.op(input_indices=indices, input_values=values, input_shape=shape)


@case("SparseSlice", tolerance=0)
def window(d):
    rank = d.int(1, 3)
    indices, values, shape = sparse(d, d.dtype(), d.shape(rank=rank))
    start, size = (d.arg(d.ints(rank, 0, most), tf.int64) for most in (2, 5))
    return d.op(indices=indices, values=values, shape=shape, start=start, size=size)


@case("SparseFillEmptyRows", tolerance=0)
def fill_empty_rows(d):
    dtype = d.dtype()
    indices, values, shape = sparse(d, dtype, d.shape(rank=(1, 3), high=4))
    default = d.arg(d.values(dtype, []), dtype)
    return d.op(indices=indices, values=values, dense_shape=shape, default_value=default)


@case("SparseTensorDenseAdd")
def add(d):
    dtype, sizes = d.dtype(), d.shape(rank=(1, 3))
    indices, values, shape = sparse(d, dtype, sizes, d.dtype(*INDEX_TYPES))
    return d.op(a_indices=indices, a_values=values, a_shape=shape, b=d.tensor(dtype, sizes))


@case("SparseTensorDenseMatMul", accumulates=True)
def product(d):
    dtype, (rows, inner, columns) = d.dtype(), d.shape(rank=3)
    adjoint_a, adjoint_b = d.bool(), d.bool()
    sizes = [inner, rows] if adjoint_a else [rows, inner]
    indices, values, shape = sparse(d, dtype, sizes, d.dtype(*INDEX_TYPES), finite=True)
    return d.op(
        a_indices=indices,
        a_values=values,
        a_shape=tf.cast(shape, tf.int64),
        b=d.tensor(dtype, [columns, inner] if adjoint_b else [inner, columns], finite=True),
        adjoint_a=adjoint_a,
        adjoint_b=adjoint_b,
    )


@case("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv")
def with_dense(d):
    dtype, sizes = d.dtype(tf.float32, tf.float64, *INDEX_TYPES), d.shape(rank=(1, 3))
    indices, values, shape = sparse(d, dtype, sizes, finite=True)
    dense = d.tensor(dtype, d.broadcasting_to(sizes), finite=True, nonzero=True)
    return d.op(sp_indices=indices, sp_values=values, sp_shape=shape, dense=dense)


@case("SparseConcat", tolerance=0)
def concat(d):
    dtype, sizes = d.dtype(), d.shape(rank=(1, 3))
    axis, parts = d.axis(len(sizes)), []
    for _ in range(d.int(2, 3)):
        sizes[axis] = d.int(0, 3)
        indices = occupied(d, sizes)
        parts.append((d.data(indices), d.tensor(dtype, [len(indices)]), d.arg(sizes, tf.int64)))
    indices, values, shapes = zip(*parts)
    return d.op(indices=indices, values=values, shapes=shapes, concat_dim=axis)


@case("SparseReduceSum", accumulates=True)
def reduce(d):
    dtype, sizes = d.dtype(tf.float32, tf.float64, *INDEX_TYPES), d.shape(rank=(1, 3))
    indices, values, shape = sparse(d, dtype, sizes, finite=True)
    return d.op(
        input_indices=indices,
        input_values=values,
        input_shape=shape,
        reduction_axes=d.arg(d.axes(len(sizes), 1)),
        keep_dims=d.bool(),
    )


@case("SparseSoftmax")
def softmax(d):
    dtype = d.dtype(tf.float32, tf.float64)
    indices, values, shape = sparse(d, dtype, d.shape(rank=(2, 3)), finite=True)
    return d.op(sp_indices=indices, sp_values=values, sp_shape=shape)
