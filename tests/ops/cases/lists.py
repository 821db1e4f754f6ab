"""TensorList and TensorArray."""

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2, tensor_pb2

from tests.ops.case import case, raw

TYPES = (tf.float32, tf.float64, tf.float16, tf.int32, tf.int64, tf.uint8, tf.bool, tf.string)


def hint(d, shape):
    """An element shape that says all, some or nothing."""
    if d.bool(0.25):
        return d.const(-1, tf.int32)
    return d.arg(np.array([size if d.bool(0.7) else -1 for size in shape], np.int32), tf.int32)


def index(d, value):
    return d.arg(value, tf.int32)


def filled_list(d, dtype, shape, length):
    """A list made from a tensor, or written in any order with some elements left unset."""
    if d.bool(0.3):
        return raw.TensorListFromTensor(
            tensor=d.tensor(dtype, [length, *shape]), element_shape=hint(d, shape)
        )
    items = raw.TensorListReserve(
        element_shape=hint(d, shape), num_elements=index(d, length), element_dtype=dtype
    )
    for _ in range(d.int(0, length + 1) if length else 0):
        items = raw.TensorListSetItem(
            input_handle=items, index=index(d, d.int(0, length - 1)), item=d.tensor(dtype, shape)
        )
    return items


def any_list(d, least=0):
    dtype, shape, length = d.choice(*TYPES), d.shape(rank=(0, 2), high=3), d.int(least, 4)
    return filled_list(d, dtype, shape, length), dtype, shape, length


def stacked(d, items, dtype, shape):
    return raw.TensorListStack(
        input_handle=items, element_shape=hint(d, shape), element_dtype=dtype
    )


def positions(d, count, size, unique=False):
    if d.bool(0.3):
        d.require(count <= size)
        return tf.range(index(d, count))
    d.require(count == 0 or size >= (count if unique else 1))
    values = d.permutation(size)[:count] if unique else d.ints(count, 0, max(size - 1, 0))
    return d.data(np.array(values, np.int32), tf.int32)


@case("TensorListStack", tolerance=0)
def stack(d):
    items, dtype, shape, _ = any_list(d)
    return stacked(d, items, dtype, shape)


@case("TensorListReserve", also="TensorListSetItem TensorListLength", tolerance=0)
def set_item(d):
    dtype, shape, length, grows = d.choice(*TYPES), d.shape(rank=(0, 2)), d.int(1, 4), d.bool()
    items = d.op(element_shape=hint(d, shape), num_elements=index(d, length), element_dtype=dtype)
    for _ in range(d.int(1, 3)):
        items = raw.TensorListSetItem(
            input_handle=items,
            index=index(d, d.int(0, length - 1 + 3 * grows)),
            item=d.tensor(dtype, shape),
            resize_if_index_out_of_bounds=grows,
        )
    return stacked(d, items, dtype, shape), raw.TensorListLength(input_handle=items)


@case("TensorListFromTensor", also="TensorListElementShape", tolerance=0)
def from_tensor(d):
    dtype, shape = d.choice(*TYPES), d.shape(rank=(1, 3))
    items = d.op(tensor=d.tensor(dtype, shape), element_shape=hint(d, shape[1:]))
    declared = raw.TensorListElementShape(
        input_handle=items, shape_type=d.choice(tf.int32, tf.int64)
    )
    return stacked(d, items, dtype, shape[1:]), declared


@case("TensorListGetItem", tolerance=0)
def get_item(d):
    items, dtype, shape, length = any_list(d, least=1)
    return d.op(
        input_handle=items,
        index=index(d, d.int(0, length - 1)),
        element_shape=hint(d, shape),
        element_dtype=dtype,
    )


@case("EmptyTensorList", also="TensorListPushBack TensorListPopBack", tolerance=0)
def push_and_pop(d):
    dtype, shape = d.choice(*TYPES), d.shape(rank=(0, 2))
    items = d.op(element_shape=hint(d, shape), max_num_elements=-1, element_dtype=dtype)
    for _ in range(d.int(1, 3)):
        items = raw.TensorListPushBack(input_handle=items, tensor=d.tensor(dtype, shape))
    items, last = raw.TensorListPopBack(
        input_handle=items, element_shape=hint(d, shape), element_dtype=dtype
    )
    return stacked(d, items, dtype, shape), last


@case("TensorListResize", tolerance=0)
def resize(d):
    items, dtype, shape, _ = any_list(d)
    for _ in range(d.int(1, 2)):
        items = d.op(input_handle=items, size=index(d, d.int(0, 6)))
    return stacked(d, items, dtype, shape)


@case("TensorListGather", tolerance=0)
def gather(d):
    items, dtype, shape, length = any_list(d)
    return d.op(
        input_handle=items,
        indices=positions(d, d.int(0, 4), length),
        element_shape=hint(d, shape),
        element_dtype=dtype,
    )


@case("TensorListScatter TensorListScatterV2 TensorListScatterIntoExistingList", tolerance=0)
def scatter(d):
    dtype, shape, count = d.choice(*TYPES), d.shape(rank=(0, 2)), d.int(0, 3)
    arguments = {"tensor": d.tensor(dtype, [count, *shape]), "indices": positions(d, count, 5)}
    if d.name == "TensorListScatterIntoExistingList":
        # Where this op would grow a list by more than one, TensorFlow leaves garbage in the gap.
        arguments["input_handle"] = filled_list(d, dtype, shape, d.int(4, 5))
    else:
        arguments["element_shape"] = hint(d, shape)
    if d.name == "TensorListScatterV2":
        arguments["num_elements"] = index(d, d.choice(-1, 5, 7))
    return stacked(d, d.op(**arguments), dtype, shape)


def ragged(d):
    dtype, rest, lengths = d.choice(*TYPES), d.shape(rank=(0, 2)), d.ints(d.int(1, 4), 0, 3)
    x = d.tensor(dtype, [sum(lengths), *rest])
    return x, d.data(np.array(lengths, np.int64), tf.int64), dtype, rest


@case("TensorListSplit", also="TensorListConcat", tolerance=0)
def split(d):
    x, lengths, dtype, rest = ragged(d)
    items = d.op(tensor=x, element_shape=hint(d, [-1, *rest]), lengths=lengths)
    return raw.TensorListConcat(input_handle=items, element_dtype=dtype)


@case("TensorListConcatV2", tolerance=0)
def concat(d):
    dtype, shape, length = d.choice(*TYPES), d.shape(rank=(1, 3), high=3), d.int(0, 4)
    leading = d.ints(length, 0, 3) if d.bool(0.4) else []
    return d.op(
        input_handle=filled_list(d, dtype, shape, length),
        element_shape=hint(d, shape),
        leading_dims=d.arg(np.array(leading, np.int64), tf.int64),
        element_dtype=dtype,
    )


def array_op(d, name):
    return getattr(raw, f"TensorArray{name}{d.name[-2:]}")


def new_array(d, dtype, shape, size, grows=False):
    made = array_op(d, "")(
        size=index(d, size),
        dtype=dtype,
        element_shape=shape,
        dynamic_size=grows,
        clear_after_read=False,
    )
    return made if d.name.endswith("V3") else (made, tf.constant(0.0))


def write_and_read(d):
    dtype, shape, size, grows = d.choice(*TYPES), d.shape(rank=(0, 2)), d.int(1, 4), d.bool()
    handle, flow = new_array(d, dtype, d.choice(shape, None), size, grows)
    for position in d.permutation(size + 2 * grows)[: d.int(1, 3)]:
        flow = array_op(d, "Write")(
            handle=handle, index=index(d, position), value=d.tensor(dtype, shape), flow_in=flow
        )
    read = array_op(d, "Read")(
        handle=handle, index=index(d, d.int(0, size - 1)), flow_in=flow, dtype=dtype
    )
    length = array_op(d, "Size")(handle=handle, flow_in=flow)
    with tf.control_dependencies([read, length]):
        closed = array_op(d, "Close")(handle=handle)
    with tf.control_dependencies([closed]):
        return tf.identity(read), tf.identity(length)


def scatter_and_gather(d):
    dtype, shape, size = d.choice(*TYPES), d.shape(rank=(0, 2)), d.int(0, 4)
    handle, flow = new_array(d, dtype, d.choice(shape, None), size)
    count = d.int(0, size)
    flow = array_op(d, "Scatter")(
        handle=handle,
        indices=positions(d, count, size, unique=True),
        value=d.tensor(dtype, [count, *shape]),
        flow_in=flow,
    )
    return array_op(d, "Gather")(
        handle=handle, indices=positions(d, d.int(0, 4), size), flow_in=flow, dtype=dtype
    )


def split_and_concat(d):
    x, lengths, dtype, _ = ragged(d)
    handle, flow = new_array(d, dtype, None, 0, grows=True)
    flow = array_op(d, "Split")(handle=handle, value=x, lengths=lengths, flow_in=flow)
    return array_op(d, "Concat")(handle=handle, flow_in=flow, dtype=dtype)


# GraphDef version 26 removed the V2 ops.
for version, options in (("V3", {}), ("V2", {"producer": 25})):
    for function, first, others in (
        (write_and_read, "", "Write Read Size Close"),
        (scatter_and_gather, "Scatter", "Gather"),
        (split_and_concat, "Split", "Concat"),
    ):
        also = " ".join(f"TensorArray{name}{version}" for name in others.split())
        case(f"TensorArray{first}{version}", also=also, tolerance=0, **options)(function)


@case("Const", also="TensorListStack", tolerance=0)
def constant_list(d):
    """As Grappler's constant folding leaves one."""
    shape, length = d.shape(rank=(0, 2), empty=False), d.int(1, 4)
    unset = sorted(d.permutation(length)[: d.int(0, length)])
    stored = tensor_pb2.VariantTensorDataProto(
        type_name="tensorflow::TensorList",
        # The unset elements, the element type, -1 for the most elements, and the element shape.
        metadata=bytes([len(unset), *unset, tf.float32.as_datatype_enum, *[0xFF] * 9, 1])
        + tf.TensorShape(shape).as_proto().SerializeToString(),
        tensors=[
            tf.make_tensor_proto(d.values(tf.float32, shape)) for _ in range(length - len(unset))
        ],
    )
    value = tensor_pb2.TensorProto(
        dtype=tf.variant.as_datatype_enum, tensor_shape={}, variant_val=[stored]
    )
    attributes = {
        "value": attr_value_pb2.AttrValue(tensor=value),
        "dtype": attr_value_pb2.AttrValue(type=value.dtype),
    }
    constant = tf.compat.v1.get_default_graph().create_op(
        "Const", [], [tf.variant], attrs=attributes
    )
    items = raw.TensorListSetItem(
        input_handle=constant.outputs[0],
        index=index(d, d.int(0, length - 1)),
        item=d.tensor(tf.float32, shape),
    )
    return stacked(d, items, tf.float32, shape)
