"""The block and cuDNN recurrent ops, and connectionist temporal classification."""

import numpy as np
import tensorflow as tf
import tf_keras

from tests.ops.case import case


def weights(d, dtype, shape):
    values = d.values(dtype, shape, -1, 1)
    return d.const(values) if d.bool(0.8) else d.input(values)


def lstm_arguments(d, steps):
    dtype = d.dtype(tf.float32, tf.float32, tf.float16)
    batch, features, units = d.ints(3, 1, 4)
    arguments = {
        "x": d.tensor(dtype, [*steps, batch, features], -2, 2),
        "w": weights(d, dtype, [features + units, 4 * units]),
        "b": weights(d, dtype, [4 * units]),
        "use_peephole": d.bool(),
        "cell_clip": d.choice(-1.0, -1.0, 0.0, 0.5, 3.0),
    }
    if d.name != "BlockLSTMV2":
        arguments["forget_bias"] = d.choice(1.0, 0.0, 0.5)
    arguments |= {name: weights(d, dtype, [units]) for name in ("wci", "wcf", "wco")}
    return arguments | {
        name: d.tensor(dtype, [batch, units], -1, 1) for name in ("cs_prev", "h_prev")
    }


@case("LSTMBlockCell", accumulates=True)
def lstm_cell(d):
    return d.op(**lstm_arguments(d, []))


@case("BlockLSTM BlockLSTMV2", accumulates=True, weight=2)
def block_lstm(d):
    steps = d.int(1, 5)
    used = d.choice(steps, d.int(0, steps))
    outputs = d.op(seq_len_max=d.arg(used, tf.int64), **lstm_arguments(d, [steps]))
    # Past the steps that are used, TensorFlow sets only the cells and the states.
    return d.choice(
        [outputs.h],
        [outputs.h, outputs.cs[used - 1]],
        outputs if used == steps else [outputs.cs, outputs.h],
    )


@case("GRUBlockCell", accumulates=True)
def gru_cell(d):
    batch, features, units = d.ints(3, 1, 4)
    return d.op(
        x=d.tensor(tf.float32, [batch, features], -2, 2),
        h_prev=d.tensor(tf.float32, [batch, units], -1, 1),
        w_ru=weights(d, tf.float32, [features + units, 2 * units]),
        w_c=weights(d, tf.float32, [features + units, units]),
        b_ru=weights(d, tf.float32, [2 * units]),
        b_c=weights(d, tf.float32, [units]),
    )


class KerasTwin:
    """A Keras cell with drawn weights, and those weights as Keras hands them to cuDNN."""

    def __init__(self, d, mode, dtype, features, units):
        gates = {"lstm": 4, "gru": 3}.get(mode, 1)
        kernel = d.values(dtype, [features, gates * units], -1, 1)
        recurrent = d.values(dtype, [units, gates * units], -1, 1)
        biases = d.values(dtype, [2, gates * units], -1, 1)
        if mode == "lstm":
            self.cell = tf_keras.layers.LSTMCell(units, dtype=dtype)
        elif mode == "gru":
            self.cell = tf_keras.layers.GRUCell(units, reset_after=True, dtype=dtype)
        else:
            self.cell = tf_keras.layers.SimpleRNNCell(units, mode.removeprefix("rnn_"), dtype=dtype)
        self.cell.kernel = tf.constant(kernel)
        self.cell.recurrent_kernel = tf.constant(recurrent)
        self.cell.bias = tf.constant(biases if mode == "gru" else biases.sum(0))

        def blocks(*arrays):
            order = [1, 0, 2] if mode == "gru" else range(gates)
            return [np.split(array, gates)[gate] for array in arrays for gate in order]

        self.weights = blocks(kernel.T, recurrent.T)
        self.biases = blocks(*biases)

    def run(self, x, state, lengths, reverse):
        """The outputs for a time-major array, and the last state."""
        outputs = [None] * len(x)
        for time in sorted(range(len(x)), reverse=reverse):
            live = (time < lengths)[:, None]
            output, following = self.cell.call(x[time], state, training=False)
            outputs[time] = tf.where(live, output, tf.zeros_like(output))
            state = [tf.where(live, *pair) for pair in zip(following, state, strict=True)]
        return outputs, state


@case("CudnnRNN CudnnRNNV2 CudnnRNNV3", accumulates=True, weight=3)
def cudnn(d):
    mode = d.choice("lstm", "gru", "rnn_tanh", "rnn_relu")
    dtype = d.dtype(tf.float32, tf.float32, tf.float64)
    steps, batch, features, units = d.ints(4, 1, 4)
    layers, directions = d.ints(2, 1, 2)
    x = d.values(dtype, [steps, batch, features], -2, 2)
    first = d.values(dtype, [2, layers * directions, batch, units], -1, 1) * d.choice(1, 1, 0)
    state_count = 2 if mode == "lstm" else 1
    is_v3 = d.name == "CudnnRNNV3"
    lengths = np.array(d.ints(batch, 0 if is_v3 else steps, steps), np.int32)

    twins, last, sequence = [], [], list(map(tf.constant, x))
    for _ in range(layers):
        passes = []
        for direction in range(directions):
            state = list(map(tf.constant, first[:state_count, len(twins)]))
            twins.append(KerasTwin(d, mode, dtype, sequence[0].shape[1], units))
            outputs, state = twins[-1].run(sequence, state, lengths, direction == 1)
            passes.append(outputs)
            last.append(state)
        sequence = [tf.concat(step, 1) for step in zip(*passes, strict=True)]
    blocks = [w for t in twins for w in t.weights] + [b for t in twins for b in t.biases]
    params = np.concatenate([block.ravel() for block in blocks])

    time_major = not is_v3 or d.bool()
    order = [0, 1, 2] if time_major else [1, 0, 2]
    d.reference(*(tf.transpose(tf.stack(y), order) for y in (sequence, *zip(*last, strict=True))))
    more = {"sequence_lengths": d.data(lengths), "time_major": time_major} if is_v3 else {}
    return d.op(
        input=d.input(x.transpose(order)),
        input_h=d.data(first[0].transpose(order), static=[order[0], 2]),
        input_c=d.data(first[1].transpose(order)),
        params=d.arg(params),
        rnn_mode=mode,
        direction="bidirectional" if directions == 2 else "unidirectional",
        **more,
    )[: 1 + state_count]


@case("CudnnRNNCanonicalToParams", tolerance=0)
def cudnn_parameters(d):
    twin = KerasTwin(d, "lstm", tf.float32, 3, 2)
    d.reference(np.concatenate([block.ravel() for block in twin.weights + twin.biases]))
    return d.op(
        num_layers=1,
        num_units=2,
        input_size=3,
        weights=[d.data(block) for block in twin.weights],
        biases=[d.data(block) for block in twin.biases],
    )


def logits(d, *, ties):
    shape = [d.int(1, 9), d.int(1, 3), d.int(2, 6)]
    dtype = d.dtype()
    values = d.values(dtype, shape, -3, 3) if ties else d.rng.normal(0, d.choice(1, 3), shape)
    return d.data(values, dtype), shape


def single(probabilities):
    """TensorFlow adds log probabilities in float32, even those of float64."""
    return tf.cast(probabilities, tf.float32)


@case("CTCGreedyDecoder", accumulates=True)
def ctc_greedy(d):
    x, (steps, batch, classes) = logits(d, ties=True)
    return d.op(
        inputs=x,
        sequence_length=d.data(d.ints(batch, 0, steps)),
        merge_repeated=d.bool(),
        blank_index=d.choice(-1, d.axis(classes)),
    )


@case("CTCBeamSearchDecoder", accumulates=True, weight=2)
def ctc_beam_search(d):
    x, (steps, batch, _) = logits(d, ties=False)
    width = d.choice(1, 2, 3, 5, 8, 100)
    paths = d.int(1, min(width, 2))
    *decoded, probabilities = d.op(
        inputs=x,
        sequence_length=d.data(d.ints(batch, paths - 1, steps)),
        beam_width=width,
        top_paths=paths,
        merge_repeated=d.bool(),
    )
    return decoded, single(probabilities)


@case("CTCLoss", accumulates=True, weight=2)
def ctc_loss(d):
    x, (steps, batch, classes) = logits(d, ties=True)
    places = [[row, column] for row in range(batch) for column in range(d.int(0, 4))]
    loss, _ = d.op(
        inputs=x,
        labels_indices=d.data(np.reshape(places, [-1, 2]), tf.int64),
        labels_values=d.data(d.ints(len(places), 0, classes - 2)),
        sequence_length=d.data(d.ints(batch, 0, steps)),
        preprocess_collapse_repeated=d.bool(),
        ctc_merge_repeated=d.bool(),
        ignore_longer_outputs_than_inputs=d.bool(),
    )
    return single(loss)
