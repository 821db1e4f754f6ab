"""Convolutions and their transposes."""

import tensorflow as tf

from tests.ops.case import case, raw
from tests.ops.windows import Geometry

# TensorFlow's CPU kernels round their partial sums to the narrow types, so those types get small
# whole numbers, whose sums are exact.
NARROW = (tf.float16, tf.bfloat16)


def numbers(d, dtype, shape):
    if dtype in NARROW:
        return d.values(tf.int32, shape, -1, 1).astype(dtype.as_numpy_dtype)
    return d.values(dtype, shape, -2, 2)


def weights(d, dtype, shape, **input_options):
    values = numbers(d, dtype, shape)
    return d.const(values) if d.bool(0.7) else d.input(values, **input_options)


def forward(g, x, kernel, groups):
    """The convolution of a channels-last x, from ops that every type and layout has."""
    x = tf.pad(tf.cast(x, tf.float64), g.paddings())
    parts = zip(
        tf.split(x, groups, -1), tf.split(tf.cast(kernel, tf.float64), groups, -1), strict=True
    )
    y = tf.concat([tf.nn.convolution(a, w, dilations=g.dilations) for a, w in parts], -1)
    return tf.cast(y[(slice(None), *(slice(None, None, s) for s in g.strides))], kernel.dtype)


@case("Conv2D Conv3D Conv", accumulates=True, weight=2)
def convolution(d):
    rank = {"Conv2D": 2, "Conv3D": 3}.get(d.name) or d.int(2, 3)
    g = Geometry(d, rank, explicit=rank == 2)
    dtype = d.dtype()
    groups, taken = d.choice(1, 1, 2, 3), d.int(1, 3)
    shape = g.shape(d.choice(1, 1, 2, 2, 3, 0), groups * taken)
    x = d.data(numbers(d, dtype, shape), static=[g.channel_axis] * (groups > 1))
    filter_shape = [*g.kernel, taken, groups * d.int(1, 3)]
    kernel = weights(d, dtype, filter_shape, static=[*range(rank), *[-2] * (groups > 1)])
    attrs = g.attrs()
    if d.name == "Conv":
        attrs["data_format"] = "CHANNELS_FIRST" if g.channels_first else "CHANNELS_LAST"
        attrs["groups"] = groups
    if g.channels_first or groups > 1 or (rank == 3 and max(g.dilations) > 1) or g.splits_kernels():
        d.reference(g.from_last(forward(g, g.to_last(x), kernel, groups)))
    return d.op(input=x, filter=kernel, **attrs)


@case("Conv", accumulates=True)
def several_batch_axes(d):
    g = Geometry(d, 2, channels_first=False)
    batch = d.ints(2, 1, 3)
    x = d.tensor(tf.float32, [*batch, *g.sizes, 2], -2, 2)
    attrs = g.attrs() | {"data_format": "CHANNELS_LAST"}
    return d.op(
        input=x,
        filter=weights(d, tf.float32, [*g.kernel, 2, 3], static=[0, 1]),
        batch_dims=2,
        **attrs,
    )


def as_grouped(kernel):
    return tf.reshape(kernel, tf.concat([tf.shape(kernel)[:2], [1, -1]], 0))


@case("DepthwiseConv2dNative", accumulates=True, weight=2)
def depthwise(d):
    g = Geometry(d, 2, explicit=True, square_strides=True)
    dtype, channels = d.dtype(), d.int(1, 4)
    x = d.data(numbers(d, dtype, g.shape(d.int(1, 2), channels)))
    kernel = weights(d, dtype, [*g.kernel, channels, d.int(1, 3)], static=[0, 1, 2])
    # Of TensorFlow's kernels, only those of oneDNN and XLA dilate.
    if g.channels_first or max(g.dilations) > 1:
        d.reference(g.from_last(forward(g, g.to_last(x), as_grouped(kernel), channels)))
    return d.op(input=x, filter=kernel, **g.attrs())


@case("Conv3DBackpropInput", accumulates=True, producer=9)
@case(
    "Conv2DBackpropInput Conv2DBackpropInputV2 Conv3DBackpropInputV2 "
    "DepthwiseConv2dNativeBackpropInput",
    accumulates=True,
    weight=2,
)
def transposed(d):
    rank = 3 if "3D" in d.name else 2
    is_depthwise = d.name.startswith("Depthwise")
    layout = False if d.name == "Conv3DBackpropInput" else None
    g = Geometry(d, rank, explicit=rank == 2, square_strides=is_depthwise, channels_first=layout)
    dtype = d.dtype(tf.float32, tf.float64, tf.float16)
    batch, channels, multiplier = d.ints(3, 1, 3)
    depth = multiplier * channels if is_depthwise else multiplier
    x = d.data(numbers(d, dtype, g.arrange(batch, g.outputs(), depth)))
    kernel = weights(d, dtype, [*g.kernel, channels, multiplier], static=range(rank + is_depthwise))
    shape, attrs = g.shape(batch, channels), g.attrs()
    if d.name == "Conv3DBackpropInput":
        del attrs["data_format"]
    if d.name in ("Conv2DBackpropInputV2", "Conv3DBackpropInput"):
        attrs["input"] = d.tensor(dtype, shape, 0, 1)
    else:
        attrs["input_sizes"] = d.arg(
            g.sizes if d.name == "Conv2DBackpropInput" and d.bool(0.2) else shape
        )
    if g.channels_first or max(g.dilations) > 1 or d.name == "Conv2DBackpropInputV2":
        image = tf.zeros([batch, *g.sizes, channels], dtype)
        grouping = (as_grouped(kernel), channels) if is_depthwise else (kernel, 1)
        (gradient,) = tf.gradients(forward(g, image, *grouping), image, g.to_last(x))
        d.reference(g.from_last(gradient))
    return d.op(filter=kernel, out_backprop=x, **attrs)


@case("Conv2DBackpropInput", accumulates=True)
def transposed_layer(d):
    """As layers write it: the result's sizes follow from those of the operand."""
    size, stride, padding = d.int(1, 4), d.int(1, 3), d.choice("SAME", "VALID")
    x = d.input(numbers(d, tf.float32, [*d.ints(3, 1, 4), 2]), ranked=True)
    extra = max(size - stride, 0) if padding == "VALID" else 0
    n, height, width, _ = tf.unstack(tf.shape(x))
    return d.op(
        input_sizes=tf.stack([n, height * stride + extra, width * stride + extra, 3]),
        filter=weights(d, tf.float32, [size, size, 3, 2], static=[0, 1]),
        out_backprop=x,
        strides=[1, stride, stride, 1],
        padding=padding,
    )


def attribute(value):
    proto = tf.compat.v1.AttrValue()
    if isinstance(value, tf.DType):
        proto.type = value.as_datatype_enum
    elif isinstance(value, str):
        proto.s = value.encode()
    elif isinstance(value, list):
        for item in value:
            if isinstance(item, tf.DType):
                proto.list.type.append(item.as_datatype_enum)
            elif isinstance(item, str):
                proto.list.s.append(item.encode())
            else:
                proto.list.i.append(item)
    else:
        setattr(proto, "i" if isinstance(value, int) else "f", value)
    return proto


@case("_FusedConv2D _FusedDepthwiseConv2dNative", accumulates=True)
def fused(d):
    g = Geometry(d, 2, channels_first=False, square_strides=True, dilated=False)
    is_depthwise = "Depthwise" in d.name
    x = d.tensor(tf.float32, g.shape(d.int(1, 2), 2), -2, 2, static=[3])
    kernel = weights(d, tf.float32, [*g.kernel, 2, 3], static=True)
    y = (raw.DepthwiseConv2dNative if is_depthwise else raw.Conv2D)(
        input=x, filter=kernel, **g.attrs()
    )
    steps = [d.choice("BiasAdd", "FusedBatchNorm")]
    count = 1 if steps == ["BiasAdd"] else 4
    args = [d.const(d.values(tf.float32, [y.shape[-1]], 0.5, 2)) for _ in range(count)]
    y = y + args[0] if count == 1 else tf.nn.batch_normalization(y, *args[2:], *args[1::-1], 0.01)
    activations = {
        "Relu": tf.nn.relu,
        "Relu6": tf.nn.relu6,
        "Elu": tf.nn.elu,
        "LeakyRelu": lambda y: tf.nn.leaky_relu(y, 0.3),
        "_FusedHardSwish": lambda y: y * tf.nn.relu6(y + 3) / 6,
    }
    if d.bool(0.8):
        steps.append(d.choice(*activations))
        y = activations[steps[-1]](y)
    attrs = g.attrs() | {"T": tf.float32, "num_args": count, "fused_ops": steps}
    attrs |= {"epsilon": 0.01, "leakyrelu_alpha": 0.3}
    if not is_depthwise:
        attrs |= {"TArgs": [tf.float32] * count, "num_host_args": 0}
    # Only builds with oneDNN have kernels for every form.
    d.reference(y)
    protos = {name: attribute(value) for name, value in attrs.items()}
    graph = tf.compat.v1.get_default_graph()
    return graph.create_op(d.name, [x, kernel, *args], name="fused", attrs=protos).outputs


@case("FusedPadConv2D FusedResizeAndPadConv2D", accumulates=True)
def padded(d):
    """One image, since TensorFlow's kernel reuses rows of the first for those after it."""
    sizes, channels = d.ints(2, 3, 6), d.int(1, 3)
    resizing = {}
    if "Resize" in d.name:
        resizing = {"size": d.arg(d.ints(2, 3, 8)), "resize_align_corners": d.bool()}
    return d.op(
        input=d.tensor(tf.float32, [1, *sizes, channels], -2, 2),
        paddings=d.arg([[0, 0], d.ints(2, 0, 2), d.ints(2, 0, 2), [0, 0]]),
        filter=d.tensor(tf.float32, [*d.ints(2, 1, 3), channels, d.int(1, 3)], -1, 1, static=True),
        mode=d.choice("REFLECT", "SYMMETRIC"),
        strides=[1, *d.ints(2, 1, 2), 1],
        padding=d.choice("SAME", "VALID"),
        **resizing,
    )
