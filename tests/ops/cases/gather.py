"""Ops that read or write elements at given indices."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.compiler.xla import xla_data_pb2

from tests.ops.case import ALL_TYPES, INDEX_TYPES, REALS, case, raw


def coordinates(d, shape, spill=0):
    """Coordinates of any depth in `shape`, up to `spill` outside it, and the slices' shape."""
    outer, depth = d.shape(rank=(0, 2), high=4), d.int(1, len(shape))
    columns = [d.indices(outer, size + 2 * spill, tf.int64) - spill for size in shape[:depth]]
    return d.data(np.stack(columns, -1), d.dtype(*INDEX_TYPES)), outer + shape[depth:]


def with_policy(d, shape):
    policy = d.choice("", "", "", "IGNORE")
    indices, slices = coordinates(d, shape, spill=policy == "IGNORE")
    return {"indices": indices, "bad_indices_policy": policy}, slices


@case("Gather", tolerance=0)
def gather(d):
    shape = d.shape(rank=(1, 4))
    indices = d.data(d.indices(d.shape(rank=(0, 3)), shape[0]))
    return d.op(params=d.tensor(d.dtype(attr="Tparams"), shape), indices=indices)


@case("GatherV2", tolerance=0, weight=3)
def gather_v2(d):
    shape = d.shape(rank=(1, 4))
    axis = d.int(0, len(shape) - 1)
    batch = d.choice(0, d.int(0, axis), axis)
    indices = d.indices(
        shape[:batch] + d.shape(rank=(0, 2)), shape[axis], d.dtype(*INDEX_TYPES, tf.int16)
    )
    return d.op(
        params=d.tensor(d.dtype(attr="Tparams"), shape),
        indices=d.data(indices),
        axis=d.arg(d.choice(axis, axis - len(shape)), d.dtype(*INDEX_TYPES)),
        batch_dims=d.choice(batch, batch, batch - indices.ndim),
    )


@case("GatherNd", tolerance=0, weight=2)
def gather_nd(d):
    shape = d.shape(rank=(1, 4))
    arguments, _ = with_policy(d, shape)
    if d.bool(0.1):
        arguments["indices"] = d.data(np.zeros([d.int(1, 3), 0], np.int32))
    return d.op(params=d.tensor(d.dtype(attr="Tparams"), shape), **arguments)


@case("ResourceGather ResourceGatherNd", tolerance=0)
def gather_from_variable(d):
    dtype, shape = d.dtype(*REALS), d.shape(rank=(1, 3), empty=False)
    handle = tf.raw_ops.VarHandleOp(dtype=dtype, shape=shape, shared_name="table")
    assign = tf.raw_ops.AssignVariableOp(resource=handle, value=d.tensor(dtype, shape))
    with tf.control_dependencies([assign]):
        if d.name == "ResourceGatherNd":
            return d.op(resource=handle, indices=coordinates(d, shape)[0], dtype=dtype)
        batch = d.int(0, len(shape) - 1)
        indices = d.data(d.indices(shape[:batch] + d.shape(rank=(0, 2)), shape[batch]))
        return d.op(resource=handle, indices=indices, dtype=dtype, batch_dims=batch)


@case("XlaGather", tolerance=0)
def xla_gather(d):
    dtype, shape = d.dtype(*REALS), d.shape(rank=(1, 4), empty=False)
    sizes = [d.choice(1, d.int(1, n)) for n in shape]
    started = d.permutation(len(shape))[: d.int(1, len(shape))]
    batch = d.shape(rank=(0, 2), high=3, empty=False)
    others = [axis for axis in range(len(shape)) if axis not in started]
    shared = others[:1] if batch and d.bool(0.3) else []
    for axis in shared:
        sizes[axis], batch[0] = 1, shape[axis]
    collapsed = [i for i, n in enumerate(sizes) if n == 1 and i not in shared and d.bool(0.7)]
    rank = len(batch) + len(shape) - len(collapsed) - len(shared)
    start_axis = d.int(0, len(batch))
    starts = np.moveaxis(d.values(tf.int32, [*batch, len(started)], -1, 5), -1, start_axis)
    if start_axis == len(batch) and len(started) == 1 and d.bool():
        starts = starts[..., 0]
    numbers = xla_data_pb2.GatherDimensionNumbers(
        offset_dims=sorted(d.permutation(rank)[len(batch) :]),
        collapsed_slice_dims=collapsed,
        start_index_map=started,
        index_vector_dim=start_axis,
        operand_batching_dims=shared,
        start_indices_batching_dims=[int(start_axis == 0)] * len(shared),
    ).SerializeToString()

    def build(x, starts):
        return gen_xla_ops.xla_gather(x, starts, sizes, numbers, False)

    x = d.values(dtype, shape, finite=True)
    with tf.__internal__.eager_context.eager_mode():
        d.reference(tf.function(build, jit_compile=True, autograph=False)(x, starts).numpy())
    return build(d.input(x), d.data(starts, static=True))


@case("OneHot", tolerance=0)
def one_hot(d):
    dtype, shape = d.dtype(), d.shape(rank=(0, 3))
    on, off = (1, 0) if dtype != tf.string and d.bool() else d.values(dtype, [2])
    return d.op(
        indices=d.tensor(d.dtype(attr="TI"), shape, -3, 6),
        depth=d.arg(d.choice(d.int(0, 6), d.int(1, 6), 300)),
        on_value=d.arg(on, dtype),
        off_value=d.arg(off, dtype),
        axis=d.int(-1, len(shape)),
    )


@case("Where", tolerance=0)
def where(d):
    return d.op(condition=d.tensor(d.dtype(tf.bool, *ALL_TYPES), d.shape()))


@case("ScatterNd", accumulates=True)
def scatter_into_zeros(d):
    dtype, shape = d.dtype(*ALL_TYPES[:-1]), d.shape(rank=(1, 4))
    arguments, slices = with_policy(d, shape)
    shape = d.arg(shape, arguments["indices"].dtype)
    return d.op(updates=d.tensor(dtype, slices, finite=True), shape=shape, **arguments)


@case("TensorScatterUpdate", tolerance=0)
@case("TensorScatterAdd TensorScatterSub", accumulates=True)
@case("TensorScatterMax TensorScatterMin", tolerance=0)
def scatter(d):
    dtype, shape = d.dtype(), d.shape(rank=(1, 4))
    arguments, slices = with_policy(d, shape)
    finite = dtype.is_floating and d.name != "TensorScatterUpdate"
    x, updates = (d.tensor(dtype, sizes, finite=finite) for sizes in (shape, slices))
    return d.op(tensor=x, updates=updates, **arguments)


@case("ScatterNdNonAliasingAdd", accumulates=True)
def non_aliasing_add(d):
    dtype, shape = d.dtype(*REALS), d.shape(rank=(1, 4))
    indices, slices = coordinates(d, shape)
    x, updates = (d.tensor(dtype, sizes, finite=True) for sizes in (shape, slices))
    return d.op(input=-x, indices=indices, updates=updates)


@case("InplaceUpdate InplaceAdd InplaceSub", accumulates=True)
def inplace(d):
    dtype, shape = d.dtype(tf.float32, tf.int32), d.shape(rank=(1, 3), empty=False)
    count = d.int(0, 4)
    x, updates = (d.tensor(dtype, [n, *shape[1:]], finite=True) for n in (shape[0], count))
    # The copy keeps TensorFlow from writing into the array that is fed.
    return d.op(x=raw.DeepCopy(x=x), i=d.tensor(tf.int32, [count], -7, 7), v=updates)


@case("DynamicPartition", tolerance=0)
def partition(d):
    shape, count = d.shape(), d.int(1, 4)
    ids = d.data(d.indices(shape[: d.int(0, len(shape))], count, tf.int32))
    return d.op(data=d.tensor(d.dtype(), shape), partitions=ids, num_partitions=count)


@case("DynamicStitch ParallelDynamicStitch", tolerance=0)
def stitch(d):
    """Every row is written, since TensorFlow leaves the others undefined."""
    dtype, rest, size = d.dtype(), d.shape(rank=(0, 2)), d.int(1, 7)
    ids = np.split(np.array(d.permutation(size), np.int32), [d.int(0, size)])
    if d.name == "DynamicStitch":
        ids.insert(d.int(0, 2), d.indices(d.shape(rank=(0, 2)), size, tf.int32))
    data = [d.tensor(dtype, [*part.shape, *rest]) for part in ids]
    return d.op(indices=[d.data(part) for part in ids], data=data)


@case("UnravelIndex", tolerance=0)
def unravel(d):
    dtype, shape = d.dtype(*INDEX_TYPES), d.shape(rank=(1, 4), empty=False)
    indices = d.indices(d.shape(rank=(0, 1), empty=False), np.prod(shape), dtype)
    return d.op(indices=d.data(indices), dims=d.arg(shape, dtype))
