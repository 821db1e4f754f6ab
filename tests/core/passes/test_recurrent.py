"""Recurrent layers from TensorFlow become native nodes, and give TensorFlow's values."""

from collections import Counter

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tf_keras.src.layers.rnn import legacy_cell_wrappers, legacy_cells

from tests.support.tensorflow_judge import run_graph_def, session

v1 = tf.compat.v1
FEATURES, UNITS = 3, 4
# Whole, empty, and with gaps at the end, at the start and in the middle.
MASK = np.array(
    [[1] * 6, [0] * 6, [1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1], [0, 1, 0, 0, 1, 0]], bool
)
BATCH, STEPS = MASK.shape

both_keras = pytest.mark.parametrize("k", [tf_keras, keras], ids=["keras2", "keras3"])


def numbers(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def op_counts(converted):
    counts, graphs = Counter(), [converted.model.graph]
    for graph in graphs:
        counts.update(node.op_type for node in graph.node)
        graphs += [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return counts


def layers_of(converted):
    return {op: n for op, n in op_counts(converted).items() if op in ("LSTM", "GRU", "RNN", "Loop")}


class Frozen:
    """A Keras layer with drawn weights, as a graph that is open in batch and time."""

    def __init__(self, layer, *, mask=False, states=0, steps=None):
        self.feeds = {"x:0": numbers(BATCH, STEPS, FEATURES)}
        specs = {"x": tf.TensorSpec([None, steps, FEATURES], name="x")}
        if mask:
            self.feeds["mask:0"] = MASK
            specs["mask"] = tf.TensorSpec([None, steps], tf.bool, name="mask")
        if states:
            self.feeds["first:0"] = numbers(states, BATCH, UNITS)
            specs["first"] = tf.TensorSpec([states, None, UNITS], name="first")

        def call(given):
            more = {"initial_state": tf.unstack(given["first"])} if states else {}
            return tf.nest.flatten(layer(given["x"], mask=given.get("mask"), **more))

        function = tf.function(call, autograph=False).get_concrete_function(specs)
        rng = np.random.default_rng(0)
        layer.set_weights([rng.uniform(-0.6, 0.6, weight.shape) for weight in layer.get_weights()])
        frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
        self.graph_def = frozen.graph.as_graph_def()
        self.outputs = [output.name for output in frozen.outputs]

    def check(self, thaw):
        return thaw.check_graph(self.graph_def, self.feeds, self.outputs)


ALL = {"return_sequences": True, "return_state": True}
NATIVE = {"LSTM": "LSTM", "GRU": "GRU", "SimpleRNN": "RNN"}


@both_keras
@pytest.mark.parametrize("mask", [False, True])
@pytest.mark.parametrize("kind", NATIVE)
def test_layer_with_initial_and_returned_state(thaw, k, kind, mask):
    layer = getattr(k.layers, kind)(UNITS, **ALL)
    converted = Frozen(layer, mask=mask, states=1 + (kind == "LSTM")).check(thaw)
    assert layers_of(converted) == {NATIVE[kind]: 1}
    assert "extract-recurrent-layer" in str(converted.report)


@both_keras
@pytest.mark.parametrize(
    ("kind", "options", "mask"),
    [
        ("LSTM", {"implementation": 1, "recurrent_activation": "hard_sigmoid"}, False),
        ("LSTM", {"use_bias": False, "activation": "softsign"}, True),
        ("LSTM", {"go_backwards": True, "activation": None, **ALL}, False),
        ("LSTM", {"activation": "elu"}, False),
        ("GRU", {"implementation": 1, "activation": "sigmoid"}, False),
        ("GRU", {"implementation": 1, "reset_after": False, "activation": "relu"}, True),
        ("GRU", {"reset_after": False, "recurrent_activation": "hard_sigmoid", **ALL}, False),
        ("GRU", {"go_backwards": True, "zero_output_for_mask": True, **ALL}, True),
        ("GRU", {"zero_output_for_mask": True}, True),
        ("SimpleRNN", {"activation": "leaky_relu", **ALL}, False),
        ("SimpleRNN", {"activation": None}, True),
    ],
)
def test_layer_options(thaw, k, kind, options, mask):
    options = dict(options)
    implementation = options.pop("implementation", 2)
    layer = getattr(k.layers, kind)(UNITS, **options)
    layer.cell.implementation = implementation
    assert layers_of(Frozen(layer, mask=mask).check(thaw)) == {NATIVE[kind]: 1}


@both_keras
@pytest.mark.parametrize("steps", [STEPS, None])
@pytest.mark.parametrize(("kind", "mask"), [("LSTM", False), ("GRU", False), ("LSTM", True)])
def test_bidirectional(thaw, k, kind, mask, steps):
    layer = k.layers.Bidirectional(getattr(k.layers, kind)(UNITS, **ALL))
    converted = Frozen(layer, mask=mask, steps=steps).check(thaw)
    assert layers_of(converted) == {kind: 2 if mask else 1}


@both_keras
@pytest.mark.parametrize("mask", [False, True])
def test_stacked_cells(thaw, k, mask):
    cells = [k.layers.LSTMCell(5), k.layers.GRUCell(2), k.layers.SimpleRNNCell(UNITS)]
    converted = Frozen(k.layers.RNN(cells, **ALL), mask=mask).check(thaw)
    assert layers_of(converted) == {"LSTM": 1, "GRU": 1, "RNN": 1}


@pytest.mark.parametrize("options", [{"activation": "selu"}, {"dtype": "float64"}])
def test_what_no_native_node_computes_stays_a_loop(thaw, options):
    assert layers_of(Frozen(tf_keras.layers.GRU(UNITS, **options)).check(thaw)) == {"Loop": 1}


@pytest.mark.parametrize("kind", NATIVE)
@pytest.mark.parametrize("activation", ["tanh", "softplus"])
def test_large_inputs_and_nan_in_masked_steps(thaw, kind, activation):
    frozen = Frozen(getattr(tf_keras.layers, kind)(UNITS, activation=activation, **ALL), mask=True)
    x = frozen.feeds["x:0"]
    x[~MASK] = np.nan
    x[2, 2] *= 300
    overflows = activation == "softplus" and kind != "SimpleRNN"
    assert layers_of(frozen.check(thaw)) == {"Loop" if overflows else NATIVE[kind]: 1}


def dynamic_rnn(make_cell, *, lengths, steps=None, run=v1.nn.dynamic_rnn):
    """A frozen TensorFlow 1 graph with its feeds and outputs."""
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, [None, steps, FEATURES], "x")
            feeds = {"x:0": numbers(BATCH, STEPS, FEATURES)}
            ends = None
            if lengths:
                ends = v1.placeholder(tf.int32, [None], "lengths")
                feeds["lengths:0"] = np.array(lengths, np.int32)
            results = run(make_cell(), x, sequence_length=ends, dtype=tf.float32)
            outputs = [tf.identity(result) for result in tf.nest.flatten(results)]
            rng = np.random.default_rng(0)
            with session(graph) as running:
                for weight in v1.global_variables():
                    drawn = rng.uniform(-0.6, 0.6, weight.shape)
                    running.run(weight.initializer, {weight.initializer.inputs[1]: drawn})
                graph_def = v1.graph_util.convert_variables_to_constants(
                    running, graph.as_graph_def(), [output.op.name for output in outputs]
                )
    finally:
        v1.enable_control_flow_v2()
    return graph_def, feeds, [output.name for output in outputs]


def stack(*, state_is_tuple=True):
    cells = [legacy_cells.BasicLSTMCell(n, state_is_tuple=state_is_tuple) for n in (5, UNITS)]
    return legacy_cells.MultiRNNCell(cells, state_is_tuple=state_is_tuple)


CELLS = {
    "rnn": (lambda: legacy_cells.BasicRNNCell(UNITS), {"RNN": 1}),
    "gru": (lambda: legacy_cells.GRUCell(UNITS), {"GRU": 1}),
    "peepholes": (lambda: legacy_cells.LSTMCell(UNITS, True, forget_bias=0.7), {"LSTM": 1}),
    "projected": (lambda: legacy_cells.LSTMCell(UNITS, num_proj=3), {"LSTM": 1}),
    "stacked": (stack, {"LSTM": 2}),
    "joined_state": (lambda: stack(state_is_tuple=False), {"LSTM": 2}),
    "residual": (
        lambda: legacy_cell_wrappers.ResidualWrapper(legacy_cells.GRUCell(FEATURES)),
        {"GRU": 1},
    ),
    "clipped": (lambda: legacy_cells.LSTMCell(UNITS, cell_clip=0.2), {"Loop": 1}),
}


@pytest.mark.parametrize("lengths", [None, [5, 0, 3, 1, 2]], ids=["whole", "lengths"])
@pytest.mark.parametrize("name", CELLS)
def test_dynamic_rnn(thaw, name, lengths):
    make_cell, layers = CELLS[name]
    converted = thaw.check_graph(*dynamic_rnn(make_cell, lengths=lengths))
    assert layers_of(converted) == layers
    assert "TopK" not in op_counts(converted)


@pytest.mark.parametrize("lengths", [None, [6, 0, 3, 1, 2]], ids=["whole", "lengths"])
def test_bidirectional_dynamic_rnn(thaw, lengths):
    def run(cells, x, **options):
        return v1.nn.bidirectional_dynamic_rnn(*cells, x, **options)

    def make_cells():
        return [legacy_cells.GRUCell(UNITS) for _ in range(2)]

    converted = thaw.check_graph(*dynamic_rnn(make_cells, lengths=lengths, steps=STEPS, run=run))
    assert layers_of(converted) == {"GRU": 2 if lengths else 1}


@pytest.mark.parametrize("mask", [False, True])
@pytest.mark.parametrize("kind", NATIVE)
def test_no_sequences_and_no_steps(thaw, kind, mask):
    layer = getattr(tf_keras.layers, kind)(UNITS, **ALL)
    frozen = Frozen(layer, mask=mask, states=1 + (kind == "LSTM"))
    converted = frozen.check(thaw)
    # Under a mask, Keras's own graph reads step 0.
    for batch, steps in [(0, STEPS)] if mask else [(0, STEPS), (BATCH, 0), (0, 0)]:
        first = frozen.feeds["first:0"][:, :batch]
        feeds = {"x:0": numbers(batch, steps, FEATURES), "first:0": first}
        wanted = [np.zeros((batch, steps, UNITS), np.float32), *first]
        converted.assert_gives(
            feeds | {"mask:0": MASK[:batch, :steps]}, dict(zip(frozen.outputs, wanted, strict=True))
        )


def test_no_sequences_of_a_fixed_length(thaw):
    frozen = Frozen(keras.layers.Bidirectional(keras.layers.LSTM(UNITS, **ALL)), steps=STEPS)
    feeds = {"x:0": numbers(0, STEPS, FEATURES)}
    frozen.check(thaw).assert_gives(feeds, run_graph_def(frozen.graph_def, feeds, frozen.outputs))
