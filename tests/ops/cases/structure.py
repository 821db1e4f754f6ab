"""Constants, placeholders, ops that hand values on, and the ends of input pipelines."""

import numpy as np
import tensorflow as tf

from tests.ops.case import ALL_TYPES, FLOATS, case, raw


def any_tensor(d):
    return d.tensor(d.dtype(*ALL_TYPES), d.shape())


def op_by_name(name, inputs, dtypes, **attrs):
    """For an op that has no Python function, or whose attributes must be spelt as given."""
    attrs = {key: tf.compat.v1.AttrValue(**value) for key, value in attrs.items()}
    return tf.compat.v1.get_default_graph().create_op(name, inputs, dtypes, attrs=attrs).outputs


@case("Const HostConst", tolerance=0)
def constant(d):
    """In each encoding: raw bytes, a list of values, and a list that repeats its last one."""
    dtype, shape = d.dtype(*ALL_TYPES), d.shape()
    values = d.values(dtype, shape)
    tensor = tf.make_tensor_proto(values, dtype)
    if values.size and d.bool(0.6):
        tensor = tf.make_tensor_proto(values.flat[:1], dtype)
        for value in values.reshape(-1, 1)[1 : d.int(1, values.size)]:
            tensor.MergeFrom(tf.make_tensor_proto(value, dtype))
        tensor.tensor_shape.CopyFrom(tf.TensorShape(shape).as_proto())
    attrs = {"value": {"tensor": tensor}, "dtype": {"type": dtype.as_datatype_enum}}
    return op_by_name(d.name, [], [dtype], **attrs)


@case("Placeholder PlaceholderV2", tolerance=0, producer=22)
def placeholder(d):
    dtype, shape = d.dtype(*ALL_TYPES), d.shape()
    declared = [size if d.bool() else None for size in shape]
    return tf.identity(d.feed(d.op(dtype=dtype, shape=declared), d.values(dtype, shape)))


@case("PlaceholderWithDefault", tolerance=0)
def with_default(d):
    dtype, shape = d.dtype(*ALL_TYPES), d.shape()
    x = d.op(input=d.tensor(dtype, shape), shape=[None] * len(shape))
    return tf.identity(d.feed(x, d.values(dtype, d.shape(len(shape)))) if d.bool() else x)


@case("Identity StopGradient PreventGradient Snapshot GuaranteeConst", tolerance=0)
def hand_on(d):
    return d.op(input=any_tensor(d))


@case("DeepCopy", tolerance=0)
def deep_copy(d):
    return d.op(x=any_tensor(d))


@case("DebugIdentity DebugIdentityV2", tolerance=0)
def debug_identity(d):
    x = any_tensor(d)
    d.reference(x)
    return d.op(input=x)


@case("XlaSharding", tolerance=0)
def sharding(d):
    x = any_tensor(d)
    d.reference(x)
    return op_by_name(d.name, [x], [x.dtype], T={"type": x.dtype.as_datatype_enum})


@case("IdentityN", tolerance=0)
def identity_n(d):
    return d.op(input=[any_tensor(d) for _ in range(d.int(1, 3))])


@case("CheckNumerics CheckNumericsV2", tolerance=0)
def check_numerics(d):
    return d.op(tensor=d.tensor(d.dtype(*FLOATS), d.shape(), finite=True), message="")


@case("EnsureShape", tolerance=0)
def ensure_shape(d):
    shape = d.shape()
    declared = d.choice(None, shape, [None] * len(shape))
    return d.op(input=d.tensor(d.dtype(*ALL_TYPES), shape), shape=declared)


@case("Print", tolerance=0)
def print_beside(d):
    return d.op(input=any_tensor(d), data=[d.const(1)], first_n=0)


@case("NoOp ControlTrigger Assert PrintV2", tolerance=0)
def awaited(d):
    x = any_tensor(d)
    arguments = {
        "Assert": lambda: {"condition": d.arg(True), "data": [x]},
        "PrintV2": lambda: {"input": d.const(""), "end": ""},
    }
    with tf.control_dependencies([d.op(**arguments.get(d.name, dict)())]):
        return tf.identity(x)


def start_at(d, tensor, shape):
    """Cuts the graph at `tensor`, as the refusal of the op before it advises."""
    return tf.identity(d.feed(tensor, d.values(tensor.dtype, shape)))


def records(shape):
    return tf.compat.v1.placeholder(tf.string, shape)


@case("ParseExample ParseExampleV2 ParseSingleExample", tolerance=0)
def parse_example(d):
    dtype, shape = d.dtype(tf.float32, tf.int64, tf.string), d.shape((0, 2), empty=False)
    common = {"sparse_types": [tf.int64], "dense_shapes": [shape]}
    common["dense_defaults"] = [tf.constant([], dtype)]
    names = tf.constant([], tf.string)
    if d.name == "ParseSingleExample":
        parsed = d.op(
            serialized=records([]), num_sparse=1, sparse_keys=["s"], dense_keys=["d"], **common
        )
        return start_at(d, parsed.dense_values[0], shape)
    common |= {"serialized": records([None]), "names": names}
    common |= {"sparse_keys": ["s"], "dense_keys": ["d"]}
    if d.name == "ParseExampleV2":
        common |= {"num_sparse": 1, "ragged_keys": names}
        common |= {"ragged_value_types": [], "ragged_split_types": []}
    parsed = d.op(**common)
    return [
        start_at(d, parsed.dense_values[0], [d.int(1, 3), *shape]),
        start_at(d, parsed.sparse_indices[0], [d.int(0, 3), 2]),
    ]


@case("ParseSingleSequenceExample ParseSequenceExampleV2", tolerance=0)
def parse_sequence_example(d):
    dtype = d.dtype(tf.float32, tf.int64)
    if d.name == "ParseSingleSequenceExample":
        parsed = d.op(
            serialized=records([]),
            feature_list_dense_missing_assumed_empty=tf.constant([], tf.string),
            context_sparse_keys=["s"],
            context_dense_keys=[],
            feature_list_sparse_keys=[],
            feature_list_dense_keys=["d"],
            context_dense_defaults=[],
            debug_name="",
            context_sparse_types=[tf.int64],
            feature_list_dense_types=[dtype],
            feature_list_dense_shapes=[[3]],
        )
        return start_at(d, parsed.feature_list_dense_values[0], [4, 3])
    context, lists, lengths = tf.io.parse_sequence_example(
        records([None]),
        {"c": tf.io.FixedLenFeature([2], dtype)},
        {"s": tf.io.VarLenFeature(tf.int64), "d": tf.io.FixedLenSequenceFeature([3], dtype)},
    )
    return [
        start_at(d, context["c"], [2, 2]),
        start_at(d, lists["s"].indices, [5, 3]),
        start_at(d, lists["d"], [2, 4, 3]),
        start_at(d, lengths["d"], [2]),
    ]


@case("QueueDequeue QueueDequeueMany QueueDequeueUpTo", also="FIFOQueue", tolerance=0)
@case("QueueDequeueV2 QueueDequeueManyV2 QueueDequeueUpToV2", also="FIFOQueueV2", tolerance=0)
def queue(d):
    dtypes = [d.dtype(*ALL_TYPES), d.dtype(*ALL_TYPES)]
    handle = (raw.FIFOQueueV2 if d.name.endswith("V2") else raw.FIFOQueue)(component_types=dtypes)
    count = {"n": 2} if "Many" in d.name or "UpTo" in d.name else {}
    return start_at(d, d.choice(*d.op(handle=handle, component_types=dtypes, **count)), [2, 3])


@case("Iterator IteratorV2", also="IteratorGetNext IteratorGetNextSync", tolerance=0)
def iterator(d):
    shape = d.shape((1, 3))
    element = {"output_types": [d.dtype(*ALL_TYPES)], "output_shapes": [[None, *shape[1:]]]}
    handle = d.op(shared_name="", container="", **element)
    takers = (raw.IteratorGetNext, raw.IteratorGetNextSync)
    return [start_at(d, take(iterator=handle, **element)[0], shape) for take in takers]


@case("OneShotIterator", tolerance=0)
def one_shot_iterator(d):
    batches = tf.data.Dataset.from_tensor_slices(np.zeros((4, 3), np.float32)).batch(2)
    batch = tf.compat.v1.data.make_one_shot_iterator(batches).get_next()
    return start_at(d, batch, [d.int(1, 3), 3])


@case("DecodeImage DecodeJpeg DecodePng DecodeBmp DecodeGif", tolerance=0)
def decode_image(d):
    if d.name == "DecodeGif":
        return start_at(d, d.op(contents=records([])), [2, 4, 5, 3])
    channels = d.choice(0, 3)
    return start_at(d, d.op(contents=records([]), channels=channels), [4, 5, 3])


@case("DecodeWav", tolerance=0)
def decode_wav(d):
    sound = d.op(contents=records([]), desired_samples=d.choice(-1, 8))
    return [start_at(d, sound.audio, [8, 1]), start_at(d, sound.sample_rate, [])]


@case("DecodeRaw", tolerance=0)
def decode_raw(d):
    decoded = d.op(bytes=records([None]), out_type=d.dtype(tf.float32, tf.uint8, tf.int64))
    return start_at(d, decoded, [2, 3])


@case("DecodeCSV", tolerance=0)
def decode_csv(d):
    return start_at(d, d.choice(*d.op(records=records([None]), record_defaults=[[0.0], [0]])), [3])


@case("SaveV2", also="RestoreV2 MergeV2Checkpoints ShardedFilename", tolerance=0)
def beside_a_saver(d):
    tf.compat.v1.train.Saver([tf.Variable(1.0)], sharded=True)
    return tf.identity(any_tensor(d))
