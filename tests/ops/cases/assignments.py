"""Ops that write a part of a variable."""

import tensorflow as tf

from tests.ops.case import case, raw
from tests.ops.cases.gather import coordinates
from tests.ops.cases.slices import subscripts

TYPES = (tf.float32, tf.float64, tf.int32, tf.int64)


def both_kinds(pattern, verbs):
    return " ".join(kind + pattern + verb for kind in ("", "Resource") for verb in verbs.split())


def updated(d, value, /, **arguments):
    """What a variable that holds `value` holds after the case's op."""
    if not d.name.startswith("Resource"):
        variable = raw.VariableV2(shape=None, dtype=value.dtype)
        variable = raw.Assign(ref=variable, value=value, validate_shape=False)
        return -d.op(ref=variable, **arguments)
    handle = raw.VarHandleOp(dtype=value.dtype, shape=None, shared_name="variable")
    key = "ref" if "Nd" in d.name or "Slice" in d.name else "resource"
    # The copy keeps TensorFlow from writing into the array that is fed.
    with tf.control_dependencies([raw.AssignVariableOp(resource=handle, value=-value)]):
        update = d.op(**{key: handle}, **arguments)
    with tf.control_dependencies([update]):
        return raw.ReadVariableOp(resource=handle, dtype=value.dtype)


@case(both_kinds("Scatter", "Add Sub Mul"), accumulates=True)
@case(both_kinds("Scatter", "Update Max Min"), tolerance=0)
def rows(d):
    dtype, shape = d.dtype(*TYPES), d.shape((1, 3), empty=False)
    indices = d.indices(d.shape((0, 2), high=3), shape[0])
    updates = d.tensor(dtype, d.choice([], *[[*indices.shape, *shape[1:]]] * 3), -2, 2)
    return updated(d, d.tensor(dtype, shape, -2, 2), indices=d.data(indices), updates=updates)


@case(both_kinds("ScatterNd", "Add Sub"), accumulates=True)
@case(both_kinds("ScatterNd", "Update Max Min"), tolerance=0)
def at_coordinates(d):
    dtype, shape = d.dtype(*TYPES), d.shape((1, 3), empty=False)
    indices, slices = coordinates(d, shape)
    updates = d.tensor(dtype, slices, -2, 2)
    return updated(d, d.tensor(dtype, shape, -2, 2), indices=indices, updates=updates)


@case(both_kinds("StridedSlice", "Assign"), tolerance=0)
def strided(d):
    dtype, shape = d.dtype(*TYPES), d.shape((1, 4))
    arguments = subscripts(d, len(shape))
    value = raw.StridedSlice(input=d.tensor(dtype, shape), **arguments)
    return updated(d, d.tensor(dtype, shape), value=value, **arguments)
