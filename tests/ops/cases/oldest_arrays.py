"""The first TensorArray ops, which GraphDef version 16 removed."""

import numpy as np
import tensorflow as tf

from tests.ops.case import case, raw

OLD = {"tolerance": 0, "producer": 15}


def new_array(d, size):
    """The arguments that every op on it takes, and its elements' type and shape."""
    dtype, shape = d.dtype(tf.float32, tf.int32, tf.int64, tf.bool), d.shape((0, 2), empty=False)
    handle = raw.TensorArray(size=d.arg(size), dtype=dtype, clear_after_read=False)
    return {"handle": handle, "flow_in": tf.constant(0.0)}, dtype, shape


@case("TensorArray", also="TensorArrayWrite TensorArrayRead TensorArraySize", **OLD)
def write_and_read(d):
    size = d.int(1, 4)
    array, dtype, shape = new_array(d, size)
    for position in d.permutation(size):
        value = d.tensor(dtype, shape)
        array["flow_in"] = raw.TensorArrayWrite(index=d.arg(position), value=value, **array)
    read = raw.TensorArrayRead(index=d.arg(d.int(0, size - 1)), dtype=dtype, **array)
    return read, raw.TensorArraySize(**array)


@case("TensorArrayScatter", also="TensorArrayGather", **OLD)
def scatter_and_gather(d):
    size = d.int(1, 4)
    array, dtype, shape = new_array(d, size)
    value = d.tensor(dtype, [size, *shape])
    array["flow_in"] = d.op(indices=d.arg(d.permutation(size)), value=value, **array)
    picked = d.arg(d.indices([d.int(1, 4)], size, tf.int32))
    return raw.TensorArrayGather(indices=picked, dtype=dtype, **array)


@case("TensorArrayUnpack", also="TensorArrayPack TensorArrayClose", **OLD)
def unpack_and_pack(d):
    size = d.int(1, 4)
    array, dtype, shape = new_array(d, size)
    array["flow_in"] = d.op(value=d.tensor(dtype, [size, *shape]), **array)
    packed = raw.TensorArrayPack(dtype=dtype, **array)
    with tf.control_dependencies([packed]):
        closed = raw.TensorArrayClose(handle=array["handle"])
    with tf.control_dependencies([closed]):
        return tf.identity(packed)


@case("TensorArraySplit", also="TensorArrayConcat", **OLD)
def split_and_concat(d):
    lengths = np.array(d.ints(d.int(1, 4), 0, 3), np.int64)
    array, dtype, shape = new_array(d, len(lengths))
    value = d.tensor(dtype, [lengths.sum(), *shape])
    array["flow_in"] = d.op(value=value, lengths=d.data(lengths), **array)
    return raw.TensorArrayConcat(dtype=dtype, **array)
