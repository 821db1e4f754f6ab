"""Each rule fires on a graph that TensorFlow wrote, and the result gives TensorFlow's answers."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tests.support.tensorflow_judge import run_graph_def

IMAGE = [None, 8, 8, 4]
ROWS = [None, 6, 4]
rng = np.random.default_rng(0)


def weights(*shape):
    return tf.constant(rng.uniform(0.2, 1, shape) * rng.choice([-1, 1], shape), tf.float32)


def conv(x, padding="SAME"):
    return tf.nn.conv2d(x, weights(3, 3, x.shape[-1], 4), 1, padding)


def batch_norm(x):
    return tf.nn.batch_normalization(x, weights(4), abs(weights(4)), weights(4), weights(4), 1e-3)


def fused_batch_norm(x):
    statistics = weights(4), weights(4), weights(4), abs(weights(4))
    return tf.compat.v1.nn.fused_batch_norm(x, *statistics, is_training=False)[0]


def standardize(x, axes):
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return (x - mean) / tf.sqrt(variance + 1e-3)


def layer(template):
    """A Keras layer whose variables are constants, and not all 0 or 1."""

    def apply(x):
        made = template.from_config(template.get_config())
        with tf.Graph().as_default():
            made.build(x.shape)
        if isinstance(made, keras.Layer):
            values = [weights(*v.shape) for v in made.trainable_variables]
            return made.stateless_call(values, [], x)[0]
        made.gamma, made.beta = weights(*made.gamma.shape), weights(*made.beta.shape)
        return made.call(x)

    return apply


def attention(x):
    heads = [
        tf.transpose(tf.reshape(x @ weights(4, 4), [-1, 6, 2, 2]), [0, 2, 1, 3]) for _ in "qkv"
    ]
    scores = tf.matmul(heads[0], heads[1], transpose_b=True) / 2 + weights(6, 6)
    return tf.nn.softmax(scores) @ heads[2]


def dropout(x):
    return x * tf.floor(1.0 + tf.random.uniform(tf.shape(x)))


def embedding(x):
    ids = tf.cast(x, tf.int32)
    return tf.gather(weights(9, 2), tf.where(ids < 0, ids + 9, ids))


def positive(x):
    return tf.reduce_sum(x) > 0


def loop(body, *initial, trips=3):
    return tf.while_loop(
        lambda i, *_: i < trips, lambda i, *v: [i + 1, *body(i, *v)], [0, *initial]
    )


def convolution_in_a_branch(x):
    y = conv(x)
    return conv(tf.cond(positive(x), lambda: conv(y), lambda: y))


def array(x, size=3):
    return tf.TensorArray(tf.float32, size, element_shape=x.shape)


def carried_flag(x):
    """The flag is only later seen to be constant."""
    return loop(lambda i, y, flag: [y + 1, flag & True], x, tf.constant(False))[2]


def length(items):
    return tf.raw_ops.TensorListLength(input_handle=items)


def pushed(items, x):
    return tf.raw_ops.TensorListPushBack(input_handle=items, tensor=x)


def reserved(count):
    return tf.raw_ops.TensorListReserve(
        element_shape=-1, num_elements=count, element_dtype=tf.float32
    )


def measuring_loop(x):
    def body(i, y, items):
        return [y + tf.cast(length(items), tf.float32), pushed(items, y)]

    return loop(body, x, reserved(0))[1]


def last_element(x):
    def body(i, y, items):
        y *= 2
        return [y, items.write(0, y)]

    return loop(body, x, array(x, 1))[2].stack()


def written_twice(x):
    items = array(x, 2).write(0, x).write(1, -x)
    return items.stack() + items.read(1)


def element_shape(x):
    items = pushed(reserved(0), x)
    return tf.raw_ops.TensorListConcat(input_handle=items, element_dtype=tf.float32).tensor


# The rules that must fire, the input's shape, and the graph.
GRAPHS = {
    "batch norm": (
        "fold-scale-into-conv fold-bias-into-conv sink-transpose merge-transposes",
        IMAGE,
        lambda x: conv(fused_batch_norm(conv(batch_norm(conv(x))))),
    ),
    "transposed convolution": (
        "fold-scale-into-conv",
        [2, 8, 8, 4],
        lambda x: batch_norm(tf.nn.conv2d_transpose(x, weights(2, 2, 4, 4), [2, 16, 16, 4], 2)),
    ),
    "padding and a scale": (
        "fold-pad-into-conv fold-input-scale-into-conv",
        IMAGE,
        lambda x: conv(
            tf.pad(tf.nn.relu(conv(x)) * weights(4), [[0, 0], [1, 2], [0, 1], [0, 0]]), "VALID"
        ),
    ),
    "dense": (
        "drop-reshapes-around-matmul fold-scale-into-matmul fold-bias-into-matmul",
        ROWS,
        lambda x: batch_norm(tf.tensordot(x, weights(4, 4), 1) + weights(4)),
    ),
    "weights with a batch of one": (
        "drop-unit-batch-of-weights",
        ROWS,
        lambda x: x @ weights(1, 4, 4),
    ),
    "1-D convolutions": (
        "squeeze-before-transpose transpose-before-unsqueeze sink-reshape merge-reshapes",
        ROWS,
        lambda x: tf.nn.conv1d(
            tf.nn.relu(tf.nn.conv1d(x, weights(3, 4, 4), 1, "SAME") + weights(4)),
            weights(3, 4, 4),
            1,
            "SAME",
        ),
    ),
    "residual": ("layout", IMAGE, lambda x: conv(tf.concat([conv(x) + conv(x), conv(x)], 3))),
    "norm before a convolution": (
        "fuse-channel-affine",
        IMAGE,
        lambda x: conv(tf.nn.relu(batch_norm(conv(x) + conv(x)))),
    ),
    "squeeze and excite": (
        "keep-reduced-axes fix-reshape",
        IMAGE,
        lambda x: x * tf.reshape(tf.reduce_mean(x, [1, 2]), [tf.shape(x)[0], 1, 1, 4]),
    ),
    "flatten": (
        "transpose-into-weights",
        IMAGE,
        lambda x: tf.reshape(conv(x), [-1, 256]) @ weights(256, 3),
    ),
    "one channel": ("transpose-as-reshape", [None, 8, 8, 1], conv),
    "transposed matrix": ("transpose-into-matmul", [None, 4], lambda x: tf.transpose(x) @ x),
    "fill": (
        "transpose-fill compute-before-fill sizes",
        ROWS,
        lambda x: tf.transpose(tf.exp(tf.ones_like(x))),
    ),
    "identities": (
        "drop-neutral-operand cancel-involution merge-casts merge-clamps drop-expand",
        ROWS,
        lambda x: (
            tf.minimum(tf.nn.relu(tf.negative(-(x * 1))), 0.5)
            + tf.ones_like(x) * tf.cast(tf.cast(x, tf.float64), tf.float32)
        ),
    ),
    "logic": (
        "decide-logic decide-select swap-negated-select",
        ROWS,
        lambda x: tf.where((x > 0) & False, x, -x) + tf.where(~(x > 0), x, 1),
    ),
    "concats": ("flatten-concat", ROWS, lambda x: tf.concat([tf.concat([x, -x], 1), x], 1)),
    "twins": ("twin-nodes", ROWS, lambda x: tf.exp(x) + tf.exp(x)),
    "embedding": ("drop-index-wrapping", ROWS, embedding),
    "dropout": ("drop-dropout", ROWS, dropout),
    "Keras 3 layer norm": (
        "fuse-standardize fuse-layer-norm fold-into-norm",
        ROWS,
        layer(keras.layers.LayerNormalization()),
    ),
    "Keras 2 layer norm": (
        "fuse-layer-norm drop-reshapes-around-layer-norm",
        ROWS,
        layer(tf_keras.layers.LayerNormalization()),
    ),
    "instance norm": ("fuse-instance-norm", IMAGE, lambda x: standardize(x, [1, 2]) * weights(4)),
    "batch statistics": (
        "fuse-instance-norm fold-into-norm",
        IMAGE,
        lambda x: standardize(x, [0, 1, 2]) * weights(4),
    ),
    "group norm": ("fuse-group-norm", IMAGE, layer(keras.layers.GroupNormalization(2))),
    "RMS norm": ("fuse-rms-norm", ROWS, layer(keras.layers.RMSNormalization())),
    "L2 norm": ("fuse-l2-normalize", ROWS, lambda x: tf.math.l2_normalize(x, 1)),
    "GELU": ("fuse-gelu", ROWS, tf.nn.gelu),
    "approximate GELU": ("fuse-gelu", ROWS, lambda x: tf.nn.gelu(x + 1, approximate=True)),
    "swish": ("fuse-swish", ROWS, tf.nn.swish),
    "hard swish": ("fuse-hard-swish", ROWS, keras.activations.hard_swish),
    "hard sigmoid": ("fuse-hard-sigmoid", ROWS, keras.activations.hard_sigmoid),
    "PReLU": ("fuse-prelu", ROWS, layer(keras.layers.PReLU())),
    "steep PReLU": ("fuse-prelu", ROWS, lambda x: tf.nn.relu(x) + tf.minimum(x, 0) * [0, 2, -3, 1]),
    "leaky ReLU": ("fuse-leaky-relu", ROWS, lambda x: tf.maximum(0.1 * x, x)),
    "classes of pixels": ("layout", [None, 64, 64, 4], lambda x: conv(tf.nn.softmax(conv(x)))),
    "attention": ("fuse-attention merge-transposes-of-keys", ROWS, attention),
    "residual slice": (
        "hoist-slice merge-sibling-slices",
        ROWS,
        lambda x: (lambda h: h + tf.tanh(h @ weights(4, 4)))(tf.exp(x))[:, 0],
    ),
    "slices": (
        "merge-slices slice-concat-parts",
        ROWS,
        lambda x: x[:, 1:][:, :3] + tf.concat([-x, x], 1)[:, 7:10],
    ),
    "atrous": (
        "dilate-convolution",
        IMAGE,
        lambda x: tf.nn.atrous_conv2d(x, weights(3, 3, 4, 4), 2, "SAME"),
    ),
    "upsampling": ("fuse-upsampling", IMAGE, keras.layers.UpSampling2D()),
    "branches": (
        "drop-unused-branch-results",
        ROWS,
        lambda x: tf.cond(positive(x), lambda: (x + 1, x * 2), lambda: (x - 1, -x))[0],
    ),
    "convolution in a branch": ("transpose-after-branches", IMAGE, convolution_in_a_branch),
    "convolution in a loop": (
        "carry-transposed drop-unused-variables",
        IMAGE,
        lambda x: conv(loop(lambda i, y: [tf.tanh(conv(y) / 8)], x)[1]),
    ),
    "branches that agree": (
        "forward-branch-results",
        ROWS,
        lambda x: -tf.cond(positive(x), lambda: x * 1, lambda: x),
    ),
    "late constant": (
        "forward-invariant-variables take-constant-branch",
        ROWS,
        lambda x: tf.cond(carried_flag(x), lambda: x + 1, lambda: -x),
    ),
    "loop that never starts": (
        "skip-loop-without-trips drop-idle-op",
        ROWS,
        lambda x: (lambda n: loop(lambda i, y: [y + 1], tf.tile(x, [1, n + 1, 1]), trips=n)[1])(
            tf.cast(carried_flag(x), tf.int32)
        ),
    ),
    "counted loop": (
        "replace-counters count-trips drop-unused-variables hoist-loop-invariant",
        ROWS,
        lambda x: loop(lambda i, y, z: [y + tf.exp(x), z * 2], x, x)[1],
    ),
    "map": (
        "scan-list gather-from-list index-by-trip",
        [3, 6, 4],
        lambda x: tf.map_fn(tf.tanh, x),
    ),
    "last element": ("carry-overwritten-element", [2, 6, 4], last_element),
    "element shape": ("list-element-shape", ROWS, element_shape),
    "list length": (
        "list-length",
        ROWS,
        lambda x: length(pushed(reserved(tf.cast(abs(x[0, 0, 0]), tf.int32)), x)),
    ),
    "list lengths": ("list-length-in-loop", ROWS, measuring_loop),
    "list writes": (
        "stack-list-writes forward-list-write ",
        ROWS,
        written_twice,
    ),
}


def build(shape, function):
    with tf.Graph().as_default() as graph:
        tf.identity(function(tf.compat.v1.placeholder(tf.float32, shape, "x")), "y")
    x = rng.uniform(-3, 3, [size or 2 for size in shape or ROWS]).astype(np.float32)
    return graph.as_graph_def(), {"x:0": x}


@pytest.mark.parametrize("name", GRAPHS)
def test_rules_fire_and_keep_the_values(thaw, name):
    rules, shape, function = GRAPHS[name]
    report = thaw.check_graph(*build(shape, function), ["y:0"]).report
    fired = {rule["name"] for rule in report["rules_fired"]}
    assert set(rules.split()) <= fired, f"only {fired} fired"


def test_a_decoder_projects_its_last_position_alone(thaw):
    def decoder(x):
        hidden = standardize(x + tf.nn.gelu(tf.tensordot(x, weights(4, 4), 1)), [2])
        return tf.nn.log_softmax(tf.tensordot(hidden, weights(4, 50), 1) + weights(50))[:, -1]

    graph, _ = build([None, None, 4], decoder)
    feeds = {"x:0": rng.normal(size=(2, 7, 4)).astype(np.float32)}
    converted = thaw.check_graph(graph, feeds, ["y:0"])
    ops = converted.op_types
    assert ops[0] == "Slice" and ops.count("Slice") == 1 and "MatMul" in ops


def test_equal_weights_are_stored_once(thaw):
    table = rng.normal(size=(4, 500)).astype(np.float32)
    graph, feeds = build(
        [None, 4], lambda x: x @ tf.constant(table) + tf.exp(x) @ tf.constant(table)
    )
    converted = thaw.check_graph(graph, feeds, ["y:0"])
    assert converted.path.stat().st_size < 1.2 * table.nbytes


def test_a_large_fill_stays_a_node(thaw):
    graph, _ = build([1], lambda x: tf.reduce_sum(x * tf.exp(tf.ones([1 << 15, 1 << 15]))))
    assert thaw.convert(graph).path.stat().st_size < 10_000


@pytest.mark.parametrize(
    "name",
    [
        "Keras 3 layer norm",
        "hard swish",
        "hard sigmoid",
        "PReLU",
        "steep PReLU",
        "GELU",
        "instance norm",
        "L2 norm",
    ],
)
def test_a_fused_layer_keeps_nan(thaw, name):
    graph, feeds = build(*GRAPHS[name][1:])
    feeds["x:0"][0, 0, 0] = np.nan
    assert np.isnan(run_graph_def(graph, feeds, ["y:0"])["y:0"]).any()
    thaw.check_graph(graph, feeds, ["y:0"])
