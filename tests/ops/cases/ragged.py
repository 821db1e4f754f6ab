"""Ragged tensors."""

import numpy as np
import tensorflow as tf

from tests.ops.case import INDEX_TYPES, case


class Ragged:
    def __init__(self, d, dtype):
        self.index_type = d.dtype(tf.int64, tf.int32)
        self.rows = count = d.choice(0, *d.ints(8, 1, 4))
        self.lengths = []
        for _ in range(d.int(1, 3)):
            self.lengths.append(np.array(d.ints(count, 0, 3), int))
            count = int(self.lengths[-1].sum())
        self.inner = d.shape(rank=d.choice(0, 0, 1, 2), high=3)
        self.values = d.tensor(dtype, [count, *self.inner])

    def splits(self, d):
        return [d.data(np.cumsum([0, *lengths]), self.index_type) for lengths in self.lengths]

    def row_ids(self, d):
        ids = [np.repeat(range(len(lengths)), lengths) for lengths in self.lengths]
        return [d.data(part, self.index_type) for part in [self.rows, *ids]]


@case("RaggedTensorToTensor", tolerance=0, weight=3)
def to_tensor(d):
    dtype = d.dtype()
    ragged = Ragged(d, dtype)
    depth = len(ragged.lengths)
    if d.bool():
        kinds, partitions = ["ROW_SPLITS"] * depth, ragged.splits(d)
    else:
        kinds, partitions = ["FIRST_DIM_SIZE"] + ["VALUE_ROWIDS"] * depth, ragged.row_ids(d)
    shape = [d.choice(-1, d.int(1, 5)) for _ in range(depth + 1)]
    shape += [d.choice(-1, size) for size in ragged.inner]
    return d.op(
        shape=d.arg(d.choice(-1, shape, shape), d.dtype(*INDEX_TYPES)),
        values=ragged.values,
        default_value=d.tensor(dtype, d.broadcasting_to(ragged.inner)),
        row_partition_tensors=partitions,
        row_partition_types=kinds,
    )


@case("RaggedTensorToSparse", tolerance=0)
def to_sparse(d):
    ragged = Ragged(d, d.dtype())
    return d.op(rt_nested_splits=ragged.splits(d), rt_dense_values=ragged.values)


@case("RaggedGather", tolerance=0)
def gather(d):
    ragged = Ragged(d, d.dtype(attr="Tvalues"))
    indices = d.indices(d.shape(rank=(1, 3), high=3), ragged.rows)
    return d.op(
        params_nested_splits=ragged.splits(d),
        params_dense_values=ragged.values,
        indices=d.data(indices),
        OUTPUT_RAGGED_RANK=len(ragged.lengths) + indices.ndim - 1,
    )


@case("RaggedRange", accumulates=True)
def ranges(d):
    dtype, rows = d.dtype(), d.shape(rank=1)
    starts, limits = (d.tensor(dtype, d.choice([], rows), -5, 5) for _ in range(2))
    deltas = d.rng.choice([1, 2, 3, -1, -2] + [0.75, -0.5] * dtype.is_floating, d.choice([], rows))
    deltas = d.data(deltas, dtype)
    return d.op(starts=starts, limits=limits, deltas=deltas, Tsplits=d.dtype(*INDEX_TYPES))


@case("RaggedTensorToVariant", also="RaggedTensorFromVariant", refused="ragged tensors")
def through_variant(d):
    ragged = Ragged(d, tf.float32)
    rows = d.op(
        rt_nested_splits=ragged.splits(d), rt_dense_values=ragged.values, batched_input=True
    )
    return tf.raw_ops.RaggedTensorFromVariant(
        encoded_ragged=rows,
        input_ragged_rank=-1,
        output_ragged_rank=len(ragged.lengths),
        Tvalues=tf.float32,
        Tsplits=ragged.index_type,
    )
