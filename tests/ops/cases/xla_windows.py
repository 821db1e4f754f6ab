"""XLA's convolution and windowed reduction, judged by XLA's own compiler."""

import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops
from tensorflow.compiler.xla import xla_data_pb2

from tests.ops.case import case


def compiled(build, *arrays):
    with tf.__internal__.eager_context.eager_mode():
        return tf.function(build, jit_compile=True, autograph=False)(*arrays).numpy()


def factors(d, count, chance):
    return d.ints(count, 1, 3) if d.bool(chance) else [1] * count


def paddings(d, count):
    return [d.ints(2, d.choice(0, 0, 0, -1), 3) for _ in range(count)]


@case("XlaConv XlaConvV2", accumulates=True, weight=2)
def convolution(d):
    rank, groups = d.choice(1, 2, 2, 3), d.choice(1, 1, 2)
    taken, made = d.ints(2, 1, 3)
    image, kernel, output = (d.permutation(rank + 2) for _ in range(3))
    numbers = xla_data_pb2.ConvolutionDimensionNumbers(
        input_batch_dimension=image[0],
        input_feature_dimension=image[1],
        input_spatial_dimensions=image[2:],
        kernel_output_feature_dimension=kernel[0],
        kernel_input_feature_dimension=kernel[1],
        kernel_spatial_dimensions=kernel[2:],
        output_batch_dimension=output[0],
        output_feature_dimension=output[1],
        output_spatial_dimensions=output[2:],
    ).SerializeToString()
    x = d.values(tf.float32, [d.int(1, 2), taken * groups, *d.ints(rank, 3, 7)], -2, 2)
    w = d.values(tf.float32, [made * groups, taken, *d.ints(rank, 1, 3)], -2, 2)
    x, w = x.transpose(np.argsort(image)), w.transpose(np.argsort(kernel))
    window = (
        factors(d, rank, 0.4),
        paddings(d, rank),
        factors(d, rank, 0.4),
        factors(d, rank, 0.3),
    )

    def build(x, w):
        if d.name == "XlaConv":
            return gen_xla_ops.xla_conv(x, w, *window, groups, numbers, "")
        return gen_xla_ops.xla_conv_v2(x, w, *window, groups, numbers, "", tf.float32)

    expected = compiled(build, x, w)
    d.require(expected.size > 0)
    d.reference(expected)
    return build(d.input(x), d.data(w, static=True))


@case("XlaReduceWindow", accumulates=True, weight=3)
def reduce_window(d):
    dtype = d.dtype(tf.float32, tf.float32, tf.int32)
    combine, initial = d.choice(
        (tf.maximum, -np.inf if dtype.is_floating else dtype.min),
        (tf.maximum, 0),
        (tf.minimum, 1),
        (tf.add, 0),
    )
    shape = d.shape((1, 4), 2, 6, empty=False)
    rank = len(shape)
    kernel, strides, padding = factors(d, rank, 1), factors(d, rank, 0.5), paddings(d, rank)
    if rank > 2 and d.bool(0.7):  # A pool.
        kernel[0] = kernel[-1] = strides[0] = strides[-1] = 1
        padding = [d.ints(2, 0, size - 1) for size in kernel]
    window = (kernel, strides, factors(d, rank, 0.2), factors(d, rank, 0.2), padding)

    def build(x):
        scalar = tf.TensorSpec([], dtype)
        reducer = tf.function(lambda a, b: combine(a, b), autograph=False)
        computation = reducer.get_concrete_function(scalar, scalar)
        return gen_xla_ops.xla_reduce_window(x, tf.constant(initial, dtype), *window, computation)

    x = d.values(dtype, shape, finite=True)
    if initial == -np.inf:
        x[d.rng.random(shape) < d.choice(0, 0.7)] = -np.inf
    d.reference(compiled(build, x))
    return build(d.input(x))
