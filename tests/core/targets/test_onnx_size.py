"""What an ONNX model stores once, and what it spells briefly."""

import numpy as np
import pytest
import tensorflow as tf

v1 = tf.compat.v1
RNG = np.random.default_rng(0)


def language_model(table, output_matrix):
    with tf.Graph().as_default() as graph:
        tokens = v1.placeholder(tf.int32, [None, 3], "tokens")
        hidden = tf.tanh(tf.gather(table, tokens))
        tf.matmul(hidden, tf.constant(output_matrix), transpose_b=True, name="y")
    return graph, {"tokens:0": np.array([[0, 5, 999]], np.int32)}, ["y:0"]


@pytest.mark.parametrize("batch", [(), (1,)])
def test_tied_embeddings_are_stored_once(thaw, batch):
    table = RNG.standard_normal((1000, 96), np.float32)
    tied = thaw.check_graph(*language_model(table, table.reshape(batch + table.shape)))
    assert tied.path.stat().st_size < 1.05 * table.nbytes
    assert int(tied.report["parameters"]) == table.size

    other = table.copy()
    other[5, 7] += 1
    assert thaw.check_graph(*language_model(table, other)).path.stat().st_size > 2 * table.nbytes


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["", ""],
        ["\0", "a\0\0b\n", "ß€😀", ".", "", "a" * 1500],
        # The gap between equal bytes is measured by its remainders.
        ["<" + "-" * gap + "<é" for gap in [*range(70), 607, 608, 1000, 1001, 70_001]],
    ],
    ids=["none", "empty", "odd", "gaps"],
)
def test_hashing_reads_every_byte_in_few_nodes(thaw, texts):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.string, [None], "x")
        tf.strings.to_hash_bucket_fast(x, 2**40, name="y")
    converted = thaw.check_graph(graph, {"x:0": np.array(texts, object)}, ["y:0"])
    assert sum(int(op["count"]) for op in converted.report["ops_after"]) < 1500
