"""make_forms.py CASE OUT: writes a frozen graph in every other form that thaw reads."""

import shutil
import sys
from pathlib import Path

import tensorflow as tf

from bench.models import Model

v1 = tf.compat.v1
# TensorFlow needs minutes to print more.
MOST_TEXT_BYTES = 20e6


def write_with_variables(graph_def: tf.compat.v1.GraphDef, model: Model, out: Path) -> None:
    """A checkpoint and a SavedModel, in which the float weights are variables."""
    constants = {
        node.name: tf.make_ndarray(node.attr["value"].tensor)
        for node in graph_def.node
        if node.op == "Const" and node.attr["dtype"].type == tf.float32.as_datatype_enum
    }
    weights = {name: array for name, array in constants.items() if array.size > 16}
    for node in graph_def.node:
        if node.name in weights:
            node.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(0.0))
    with tf.Graph().as_default() as graph, v1.Session() as session:
        feeds = {v1.placeholder(tf.float32, x.shape, "first"): x for x in weights.values()}
        variables = [v1.Variable(first, name="weight") for first in feeds]
        read = {f"{name}:0": variable.value() for name, variable in zip(weights, variables)}
        tf.import_graph_def(graph_def, read, name="")
        session.run([variable.initializer for variable in variables], feeds)
        v1.train.Saver().save(session, str(out / "checkpoint/model"))
        inputs, outputs = (
            {name: graph.get_tensor_by_name(name) for name in model.case[ends]}
            for ends in ("inputs", "outputs")
        )
        v1.saved_model.simple_save(session, str(out / "saved_model"), inputs, outputs)


def middle_tensor(graph_def: tf.compat.v1.GraphDef) -> str:
    layers = ("Conv2D", "MatMul", "BatchMatMulV2", "Einsum")
    names = [node.name for node in graph_def.node if node.op in layers]
    return f"{names[(len(names) - 1) // 2]}:0"


def main(model: Model, out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    graph_def = v1.GraphDef.FromString(model.path.read_bytes())
    if model.path.stat().st_size < MOST_TEXT_BYTES:
        tf.io.write_graph(graph_def, str(out), "model.pbtxt")
    write_with_variables(graph_def, model, out)
    for kind in ("zip", "gztar"):
        shutil.make_archive(str(out / "saved_model"), kind, out / "saved_model")
    # Last, since it shows that the folder is whole.
    (out / "middle.txt").write_text(middle_tensor(graph_def))


if __name__ == "__main__":
    main(Model(Path(sys.argv[1])), Path(sys.argv[2]))
