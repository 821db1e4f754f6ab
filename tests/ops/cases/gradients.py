"""What tf.gradients adds to a graph of dense layers."""

import tensorflow as tf

from tests.ops.case import INDEX_TYPES, case, raw
from tests.ops.cases.slices import subscripts


@case("BroadcastGradientArgs", tolerance=0, weight=2)
def summed_axes(d):
    dtype, (a, b) = d.dtype(*INDEX_TYPES), d.broadcastable(2, high=3)
    return d.op(s0=d.data(a, dtype), s1=d.data(b, dtype))


@case("TanhGrad", also="ReluGrad", accumulates=True)
def of_a_network(d):
    x = d.input(d.values(tf.float32, [d.int(1, 3), 3], -1, 1), static=(1,))
    y = x
    for activation in (tf.tanh, tf.nn.relu):
        y = activation(y @ d.const(d.rng.uniform(-1, 1, [3, 3]), tf.float32) + [0.1, 0.2, 0.3])
    return tf.gradients(tf.reduce_sum(y * y), x)


@case("StridedSliceGrad", tolerance=0)
def of_a_slice(d):
    shape = d.shape((1, 4))
    arguments = subscripts(d, len(shape))
    dy = raw.StridedSlice(input=d.tensor(d.dtype(tf.float32, tf.float64), shape), **arguments)
    return d.op(shape=d.arg(shape, arguments["begin"].dtype), dy=dy, **arguments)


@case("ConcatOffset", tolerance=0)
def of_a_concatenation(d):
    shape, shapes = d.shape((1, 4)), []
    axis = d.axis(len(shape))
    for _ in range(d.int(2, 4)):
        shape[axis] = d.int(0, 5)
        shapes.append(d.data(shape))
    return d.op(concat_dim=d.arg(axis), shape=shapes)
