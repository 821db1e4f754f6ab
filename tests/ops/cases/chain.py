"""Random chains of ops with fan-out, which is what exercises the optimisation passes."""

import contextlib
import math

import tensorflow as tf

from tests.ops import steps
from tests.ops.case import case

MOST_ELEMENTS = 4000
MOST_RANK = 5
# Up to twenty layers each add their rounding error, where the tolerance is meant for one.
ROUNDED = {"accumulates": True, "tolerance": 10}


def source(d, values, **input_options):
    """An input whose sizes the steps can read, though the GraphDef may declare them open."""
    x = d.input(values, ranked=True, **input_options)
    x.set_shape(values.shape)
    return x


def floats(d, shape, **input_options):
    return source(d, d.values(tf.float32, shape, -2, 2), **input_options)


def image(d):
    shape = [d.int(1, 3), d.int(3, 9), d.int(3, 9), d.choice(1, 3, 4, 8)]
    return floats(d, shape, static=d.choice((1, 2, 3), (3,), ()))


def extend(d, pool, choices, length):
    """Grows `pool`, mostly from its newest tensor, and gives that."""
    for _ in range(length):
        x = pool[-1] if d.bool(0.8) else d.choice(*pool)
        y = d.choice(*choices)(d, x, pool)
        small = y.shape.is_fully_defined() and math.prod(y.shape) <= MOST_ELEMENTS
        if small and y.shape.rank <= MOST_RANK:
            pool.append(y)
    return pool[-1]


def chain(d, inputs, choices):
    pool = list(inputs)
    last = extend(d, pool, choices, d.int(2, 20))
    outputs = [last, *(d.choice(*pool) for _ in range(d.choice(0, 0, 1, 2)))]
    return [tf.identity(y) for y in outputs]


@case(weight=30, **ROUNDED)
def convolutional(d):
    layers = steps.SPATIAL + steps.POINTWISE + steps.ARITHMETIC
    return chain(d, [image(d)], [*layers * 2, *steps.MOVEMENTS, steps.pad, steps.reduce])


@case(weight=15, **ROUNDED)
def sequence(d):
    shape = d.shape((2, 4), high=6, empty=False)
    layers = steps.SEQUENCE * 2 + steps.POINTWISE + steps.ARITHMETIC
    inputs = [floats(d, shape) for _ in range(d.int(1, 2))]
    return chain(d, inputs, [*layers, *steps.MOVEMENTS, steps.reduce, steps.add_a_size])


@case(weight=15, **ROUNDED)
def mixed(d):
    layers = steps.SPATIAL + steps.SEQUENCE + steps.POINTWISE + steps.ARITHMETIC
    return chain(d, [image(d)], [*layers, *steps.MOVEMENTS * 2, steps.reduce, steps.add_a_size])


@case(weight=15, **ROUNDED)
def fused_layers(d):
    layers = [steps.spelt_activation, steps.spelt_norm] * 4 + [steps.convolution, steps.dense]
    others = [steps.transpose, steps.strided_slice, steps.with_constant, steps.batch_norm]
    return chain(d, [image(d)], layers + others)


@case(weight=15, **ROUNDED)
def sliced(d):
    """Slices, which the passes move towards the inputs through all that came before them."""
    layers = steps.SPATIAL + steps.SEQUENCE + steps.POINTWISE + steps.ARITHMETIC + steps.MOVEMENTS
    pool = [image(d)]
    for _ in range(d.int(1, 3)):
        extend(d, pool, [*layers, steps.reduce], d.int(1, 5))
        pool.append(d.choice(steps.strided_slice, steps.plain_slice)(d, pool[-1], pool))
    return tf.identity(pool[-1])


@case(weight=10, tolerance=0)
def integers(d):
    dtype, shape = d.choice(tf.int32, tf.int64), d.shape((1, 4), empty=False)
    inputs = [source(d, d.values(dtype, shape, finite=True)) for _ in range(d.int(1, 2))]
    others = [*steps.ARITHMETIC, *steps.EXACT, steps.reduce, steps.add_a_size]
    return chain(d, inputs, steps.MOVEMENTS + others)


@case(weight=10, tolerance=0)
def special_values(d):
    """No rewrite may lose a NaN or an infinity: x * 0 is not 0, nor x - x."""

    def exact_arithmetic(d, x, pool):
        zero, one = d.const(0.0), d.const(1.0)
        forms = [lambda: x * zero, lambda: x - x, lambda: x + zero, lambda: x * one, lambda: -x]
        return d.choice(*forms, lambda: zero - x, lambda: x / one, lambda: x * 2)()

    values = d.values(tf.float32, d.shape((1, 4), empty=False), -2, 2)
    values = values.round().astype("float32")
    for special in (math.nan, math.inf, -math.inf):
        values[d.rng.random(values.shape) < 0.1] = special
    others = [exact_arithmetic] * 5 + [steps.select, *steps.EXACT]
    return chain(d, [source(d, values)], steps.MOVEMENTS + others)


@contextlib.contextmanager
def control_flow_of_version(version):
    if version == 1:
        tf.compat.v1.disable_control_flow_v2()
    try:
        yield
    finally:
        tf.compat.v1.enable_control_flow_v2()


@case(weight=10, **ROUNDED)
def control_flow(d):
    """Branches and loops whose bodies are chains that use the tensors around them."""
    layers = [*steps.POINTWISE, *steps.ARITHMETIC, steps.convolution, steps.transpose, steps.dense]
    flag, trips = d.input(d.bool(), static=True), d.arg(d.int(0, 3))

    def body(x, pool):
        inner = [*pool, x]
        extend(d, inner, layers + [branch, loop] * d.bool(0.2), d.int(1, 4))
        return tf.tanh(next(y for y in reversed(inner) if y.shape == x.shape))

    def branch(d, x, pool):
        return tf.cond(flag, lambda: body(x, pool), lambda: body(x, pool) if d.bool() else x)

    def loop(d, x, pool):
        return tf.while_loop(lambda i, _: i < trips, lambda i, y: (i + 1, body(y, pool)), (0, x))[1]

    with control_flow_of_version(d.int(1, 2)):
        pool = [image(d)]
        pool.append(d.choice(branch, loop)(d, extend(d, pool, layers, d.int(0, 3)), pool))
        return tf.identity(extend(d, pool, [*layers, branch, loop], d.int(0, 4)))
