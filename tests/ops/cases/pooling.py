"""Pools, the other ops that slide a window, and normalisation."""

import copy

import numpy as np
import tensorflow as tf

from tests.ops.case import FLOATS, INDEX_TYPES, case
from tests.ops.windows import Geometry


def pool(d, dtype, make, **values):
    """`make(x, geometry)` adds the op. TensorFlow's CPU pools are channels-last only."""
    g = Geometry(d, 3 if "3D" in d.name else 2, explicit=d.name == "MaxPool", dilated=False)
    x = d.tensor(dtype, g.shape(d.choice(1, 1, 2, 2, 3, 0), d.int(1, 3)), **values)
    d.require(not g.splits_kernels())
    if g.channels_first:
        last = copy.copy(g)
        last.channels_first = False
        d.reference(g.from_last(make(g.to_last(x), last)))
    return make(x, g)


@case("MaxPool MaxPool3D MaxPoolV2", tolerance=0, weight=2)
def maximum(d):
    def make(x, g):
        attrs = g.attrs() | {"ksize": g.per_axis(g.kernel)}
        if d.name == "MaxPoolV2":
            attrs |= {name: d.arg(attrs[name]) for name in ("ksize", "strides")}
        return d.op(input=x, **attrs)

    dtype = d.dtype()
    return pool(d, dtype, make, finite=dtype.is_floating)


@case("MaxPool")
def maximum_beside_nan(d):
    """TensorFlow's kernels skip a NaN or keep it. Windows without one must not notice."""
    g, attrs = channels_last_window(d, dilated=False)
    values = d.values(d.dtype(*FLOATS), g.shape(d.int(1, 2), d.choice(1, 3, 16)), finite=True)
    values[d.rng.random(values.shape) < 0.1] = np.nan
    x = d.input(values)

    def check(got, want):
        maxima, has_nan = want[0], want[1] > 0
        assert got[0].shape == maxima.shape
        assert (got[0] == maxima)[~has_nan].all()

    d.check(check)
    marks = tf.cast(tf.math.is_nan(x), tf.float32)
    return [d.op(input=y, ksize=g.per_axis(g.kernel), **attrs) for y in (x, marks)]


@case("MaxPool MaxPoolV2", tolerance=0)
def maximum_over_channels(d):
    group = d.int(2, 3)
    x = d.tensor(tf.float32, [*d.ints(3, 1, 3), group * d.int(1, 3)], finite=True)
    window = [1, 1, 1, group]
    if d.name == "MaxPoolV2":
        window = d.arg(window)
    return d.op(input=x, ksize=window, strides=window, padding=d.choice("SAME", "VALID"))


@case("AvgPool AvgPool3D", accumulates=True, weight=2)
def average(d):
    def make(x, g):
        attrs = g.attrs() | {"ksize": g.per_axis(g.kernel)}
        return d.op(**{"value" if d.name == "AvgPool" else "input": x}, **attrs)

    return pool(d, d.dtype(), make, finite=True)


def channels_last_window(d, rank=2, **options):
    g = Geometry(d, rank, channels_first=False, **options)
    return g, {"strides": g.per_axis(g.strides), "padding": g.padding}


@case("MaxPoolWithArgmax", tolerance=0)
def with_argmax(d):
    g, attrs = channels_last_window(d, dilated=False)
    return d.op(
        input=d.tensor(d.dtype(), g.shape(*d.ints(2, 1, 3)), finite=True),
        ksize=g.per_axis(g.kernel),
        Targmax=d.dtype(*INDEX_TYPES),
        include_batch_in_index=d.bool(),
        **attrs,
    )


@case("Dilation2D")
def dilation(d):
    g, attrs = channels_last_window(d)
    dtype, channels = d.dtype(), d.int(1, 3)
    return d.op(
        input=d.tensor(dtype, g.shape(d.int(1, 2), channels)),
        filter=d.tensor(dtype, [*g.kernel, channels], finite=True),
        rates=g.per_axis(g.dilations),
        **attrs,
    )


@case("ExtractImagePatches ExtractVolumePatches", tolerance=0)
def patches(d):
    is_image = d.name == "ExtractImagePatches"
    g, attrs = channels_last_window(d, 2 if is_image else 3, dilated=is_image)
    if d.bool(0.3):
        attrs["strides"] = g.per_axis(d.ints(g.rank, 3, 6))
    x = d.tensor(d.dtype(), g.shape(*d.ints(2, 1, 3)))
    attrs |= {"images": x, "rates": g.per_axis(g.dilations)} if is_image else {"input": x}
    return d.op(ksizes=g.per_axis(g.kernel), **attrs)


@case("LRN")
def local_response(d):
    return d.op(
        input=d.tensor(d.dtype(), [*d.ints(3, 1, 3), d.int(1, 9)], -2, 2),
        depth_radius=d.int(0, 5),
        bias=d.choice(1.0, 2.0),
        alpha=d.choice(1.0, 1e-4, 0.3, 0.0),
        beta=d.choice(0.5, 0.75, 1.0, 0.0),
    )


@case("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", accumulates=True, weight=2)
def batch_norm(d):
    rank = d.choice(2, 2, 3) if d.name == "FusedBatchNormV3" else 2
    g = Geometry(d, rank)
    channels, training = d.int(1, 4), d.bool()
    factor = d.choice(1.0, 0.1)
    statistics = [0] if training and factor == 1 and d.bool() else [channels]
    outputs = d.op(
        x=d.tensor(d.dtype(), g.shape(d.int(1, 3), channels), finite=True),
        scale=d.tensor(tf.float32, [channels], -2, 2),
        offset=d.tensor(tf.float32, [channels], -2, 2),
        mean=d.tensor(tf.float32, statistics, -2, 2),
        variance=d.tensor(tf.float32, statistics, 0.1, 2),
        epsilon=d.choice(1e-4, 1e-3, 0.1),
        exponential_avg_factor=factor,
        data_format=g.attrs()["data_format"],
        is_training=training,
    )
    return outputs[: 5 if training else 3]


@case("BatchNormWithGlobalNormalization", accumulates=True, producer=8)
def global_batch_norm(d):
    dtype, shape = d.dtype(tf.float32, tf.float64), d.shape(4, empty=False)
    return d.op(
        t=d.tensor(dtype, shape, finite=True),
        **{name: d.tensor(dtype, shape[-1:], 0.1, 2) for name in ("m", "v", "beta", "gamma")},
        variance_epsilon=1e-3,
        scale_after_normalization=d.bool(),
    )
