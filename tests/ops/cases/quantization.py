"""Fake quantisation, and TensorFlow 1's quantised tensors."""

import numpy as np
import tensorflow as tf

from tests.ops.case import case

CODE_TYPES = (tf.quint8, tf.qint8, tf.quint16, tf.qint16, tf.qint32)
STORAGE = {
    tf.quint8: tf.uint8,
    tf.qint8: tf.int8,
    tf.quint16: tf.uint16,
    tf.qint16: tf.int16,
    tf.qint32: tf.int32,
}


def bounds(d, shape=(), holds_zero=False):
    """Arrays of minima and maxima. Whole ones put many values on ties."""
    low = d.rng.uniform(-4, 0 if holds_zero else 1, shape)
    high = np.maximum(low, 0 if holds_zero else low) + d.rng.uniform(1, 6, shape)
    if d.bool(0.3):
        low, high = np.floor(low), np.ceil(high)
    elif d.bool(0.2):
        low, high = np.full(shape, -4.0), np.full(shape, 127 / 32)
    return np.float32(low), np.float32(high)


def span(d, shape=(), holds_zero=False, dtype=tf.float32):
    return [d.arg(np.asarray(end, dtype.as_numpy_dtype)) for end in bounds(d, shape, holds_zero)]


def floats(d, shape, dtype=tf.float32, **options):
    values = d.values(dtype, shape, -6, 6)
    if d.bool():
        values = np.asarray(np.round(values * 64) / 64, values.dtype)
    return d.data(values, **options)


def codes(d, dtype, shape, limit=None, **options):
    storage = STORAGE[dtype]
    low, high = (-limit, limit) if limit else (storage.min, storage.max)
    values = d.rng.integers(low, high, shape, storage.as_numpy_dtype, endpoint=True)
    return tf.bitcast(d.data(np.asarray(values), **options), dtype)


def stored(outputs):
    return [tf.bitcast(outputs[0], STORAGE[outputs[0].dtype]), *outputs[1:]]


def grid(d):
    return {"num_bits": d.choice(8, 8, 2, 4, 7, 12, 16), "narrow_range": d.bool()}


def along_axis(d, shape):
    """An attribute `axis`, and the shape of the ranges for it."""
    axis = d.int(0, len(shape) - 1) if shape and d.bool() else -1
    return axis, () if axis == -1 else (shape[axis],)


@case("FakeQuantWithMinMaxArgs", tolerance=0)
def fake_quant_args(d):
    low, high = bounds(d) if d.bool(0.8) else (-6, 6)
    return d.op(inputs=floats(d, d.shape()), min=float(low), max=float(high), **grid(d))


@case("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", tolerance=0)
def fake_quant_vars(d):
    shape = d.shape(rank=(1, 4))
    low, high = bounds(d, shape[-1:] if d.name.endswith("Channel") else ())
    if d.bool(0.2):
        kept = d.rng.random(low.shape) < 0.5
        low, high = np.float32(low * kept), np.float32(high * kept)
    low, high = d.arg(np.asarray(low)), d.arg(np.asarray(high))
    return d.op(inputs=floats(d, shape), min=low, max=high, **grid(d))


@case("QuantizeAndDequantize", producer=21)
def quantize_and_dequantize_v1(d):
    low, high = bounds(d, holds_zero=True)
    return d.op(
        input=floats(d, d.shape(empty=False)),
        signed_input=d.bool(),
        num_bits=d.choice(8, 4, 12),
        range_given=d.bool(),
        input_min=float(low),
        input_max=float(high),
    )


@case("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4")
def quantize_and_dequantize(d):
    dtype, shape = d.dtype(tf.float32, tf.float64), d.shape(empty=False)
    axis, ends = along_axis(d, shape)
    low, high = span(d, ends, d.bool(0.8), dtype)
    options = grid(d)
    if d.name.endswith("V3"):
        options["num_bits"] = d.arg(options["num_bits"], tf.int32)
    else:
        options["round_mode"] = d.choice("HALF_TO_EVEN", "HALF_UP")
    return d.op(
        input=floats(d, shape, dtype, ranked=axis != -1),
        input_min=low,
        input_max=high,
        signed_input=d.bool(0.7),
        range_given=d.bool(0.7),
        axis=axis,
        **options,
    )


@case("QuantizeV2", tolerance=0)
def quantize(d):
    shape, mode = d.shape(), d.choice("MIN_COMBINED", "MIN_FIRST", "SCALED")
    axis, ends = along_axis(d, shape)
    low, high = span(d, ends)
    # At the top of qint32 the other modes cast a float that is too large, which is undefined.
    types = CODE_TYPES if mode == "MIN_FIRST" else CODE_TYPES[:-1]
    outputs = d.op(
        input=floats(d, shape, ranked=axis != -1),
        min_range=low,
        max_range=high,
        T=d.choice(*types),
        mode=mode,
        round_mode=d.choice("HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"),
        narrow_range=d.bool(),
        axis=axis,
        ensure_minimum_range=d.choice(0.01, 0.0, 2.0),
    )
    return stored(outputs)


@case("QuantizeV2", tolerance=0)
def nothing_above_zero(d):
    """No range is left for unsigned codes, so the scale is the largest float."""
    outputs = d.op(
        input=d.tensor(tf.float32, d.shape(), finite=True),
        min_range=d.arg(-3.0),
        max_range=d.arg(0.0),
        T=d.choice(tf.quint8, tf.quint16),
        mode="SCALED",
        narrow_range=True,
    )
    return stored(outputs)


@case("Dequantize")
def dequantize(d):
    shape = d.shape()
    axis, ends = along_axis(d, shape)
    low, high = span(d, ends)
    return d.op(
        input=codes(d, d.choice(*CODE_TYPES), shape, ranked=axis != -1),
        min_range=low,
        max_range=high,
        mode=d.choice("MIN_COMBINED", "MIN_FIRST", "SCALED"),
        narrow_range=d.bool(),
        axis=axis,
        dtype=d.dtype(tf.float32, tf.float32, tf.bfloat16),
    )


def sums(d):
    """qint32 with its range, as a product of eight-bit tensors has them."""
    top = np.float32(d.float(1e-5, 1e-4) * 2**31)
    x = codes(d, tf.qint32, d.shape(empty=False), limit=100_000)
    return {"input": x, "input_min": d.arg(np.asarray(-top)), "input_max": d.arg(np.asarray(top))}


@case("RequantizationRange", tolerance=0)
def requantization_range(d):
    return d.op(**sums(d))


@case("Requantize", tolerance=0)
def requantize(d):
    low, high = span(d, holds_zero=True)
    return stored(
        d.op(**sums(d), requested_output_min=low, requested_output_max=high, out_type=tf.quint8)
    )


@case("QuantizeDownAndShrinkRange", tolerance=0)
def shrink_range(d):
    return stored(d.op(**sums(d), out_type=tf.quint8))


def two_operands(d, names, a, b, holds_zero=True, **options):
    """Calls the op with quint8 tensors of shapes `a` and `b`; `names` are those of its inputs."""
    kernel = (0, 1) if d.name == "QuantizedConv2D" else ()
    tensors = [codes(d, tf.quint8, a), codes(d, tf.quint8, b, static=kernel)]
    ranges = [*span(d, holds_zero=holds_zero), *span(d, holds_zero=holds_zero)]
    if not holds_zero and d.bool():
        ranges[:2] = -ranges[1], -ranges[0]
    return stored(d.op(**dict(zip(names.split(), tensors + ranges, strict=True)), **options))


@case("QuantizedConv2D", tolerance=0)
def conv(d):
    channels, stride = d.int(1, 3), d.int(1, 5)
    return two_operands(
        d,
        "input filter min_input max_input min_filter max_filter",
        [d.int(1, 2), d.int(3, 7), d.int(3, 7), channels],
        [d.int(1, 3), d.int(1, 3), channels, d.int(1, 3)],
        holds_zero=d.bool(),
        strides=[1, stride, stride, 1],
        padding=d.choice("SAME", "VALID"),
    )


@case("QuantizedMatMul", tolerance=0)
def matmul(d):
    rows, depth, columns = d.ints(3, 1, 5)
    flip_a, flip_b = d.bool(), d.bool()
    a = [depth, rows] if flip_a else [rows, depth]
    b = [columns, depth] if flip_b else [depth, columns]
    names = "a b min_a max_a min_b max_b"
    return two_operands(d, names, a, b, d.bool(), transpose_a=flip_a, transpose_b=flip_b)


@case("QuantizedMul", tolerance=0)
def mul(d):
    shape = d.shape(rank=(1, 3), empty=False)
    other = d.choice(shape, shape[-1:], [])
    return two_operands(d, "x y min_x max_x min_y max_y", shape, other, d.bool())


@case("QuantizedBiasAdd", tolerance=0)
def bias_add(d):
    shape = d.shape(rank=(2, 4), empty=False)
    names = "input bias min_input max_input min_bias max_bias"
    return two_operands(d, names, shape, shape[-1:], out_type=tf.qint32)


@case("QuantizedRelu QuantizedRelu6", tolerance=0)
def relu(d):
    dtype, (low, high) = d.choice(tf.quint8, tf.qint32), span(d)
    x = codes(d, dtype, d.shape())
    return stored(d.op(features=x, min_features=low, max_features=high * 2, out_type=dtype))


@case("QuantizedMaxPool QuantizedAvgPool", tolerance=0)
def pool(d):
    low, high = span(d)
    outputs = d.op(
        input=codes(d, tf.quint8, [d.int(1, 2), d.int(3, 7), d.int(3, 7), d.int(1, 3)]),
        min_input=low,
        max_input=high,
        ksize=[1, *d.ints(2, 1, 3), 1],
        strides=[1, *d.ints(2, 1, 3), 1],
        padding=d.choice("SAME", "VALID"),
    )
    return stored(outputs)


@case("QuantizedReshape", tolerance=0)
def reshape(d):
    shape, (low, high) = d.shape(rank=(1, 4), empty=False), span(d)
    sizes = d.arg([-1, shape[0]], tf.int32)
    return stored(
        d.op(tensor=codes(d, tf.quint8, shape), shape=sizes, input_min=low, input_max=high)
    )


@case("QuantizedConcat", tolerance=0)
def concat(d):
    dtype, shape = d.choice(tf.quint8, tf.qint32), d.shape(rank=(1, 3), empty=False)
    lows, highs = zip(*[span(d) for _ in range(d.int(2, 3))], strict=True)
    outputs = d.op(
        concat_dim=d.int(0, len(shape) - 1),
        values=[codes(d, dtype, shape) for _ in lows],
        input_mins=list(lows),
        input_maxes=list(highs),
    )
    return stored(outputs)


@case("QuantizeV2", refused="measured after a normalisation")
def range_of_normalized_values(d):
    x = d.input(d.values(tf.float32, [2, 5], finite=True), ranked=True)
    x *= tf.math.rsqrt(tf.reduce_sum(x * x, 1, keepdims=True) + 1)
    return d.op(input=x, min_range=tf.reduce_min(x), max_range=tf.reduce_max(x), T=tf.quint8)
