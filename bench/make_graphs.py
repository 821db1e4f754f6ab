"""python -m bench.make_graphs FOLDER NODES...: builds graphs of about that many nodes.

TensorFlow builds one unit of each kind, and the rest are copies of its nodes.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import tensorflow as tf

from bench.models import write_case

Unit = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def layer(x: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    return tf.tanh(x + tf.constant(1.0, name="distinct"))


def loop(x: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    return tf.while_loop(lambda i, _: i < steps, lambda i, y: (i + 1, tf.tanh(y)), (0, x))[1]


def tf1_loop(x: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    tf.compat.v1.disable_control_flow_v2()
    y = loop(x, steps)
    tf.compat.v1.enable_control_flow_v2()
    return y


def repeat(unit: Unit, nodes: int, in_series: bool) -> tf.compat.v1.GraphDef:
    """Copies of the unit, each fed by the one before, or all by the input and then summed."""
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 8], "x")
        steps = tf.compat.v1.placeholder(tf.int32, [], "steps")
        with tf.name_scope("unit"):
            end = unit(x, steps).name
    result = graph.as_graph_def()
    template = graph.as_graph_def().node[2:]
    del result.node[2:]

    ends: list[str] = []
    for copy in range(nodes // len(template)):
        scope = f"unit{copy}/"
        source = ends[-1] if in_series and ends else "x"
        for original in template:
            node = result.node.add()
            node.CopyFrom(original)
            node.name = node.name.replace("unit/", scope)
            node.input[:] = [source if i == "x" else i.replace("unit/", scope) for i in node.input]
            if "frame_name" in node.attr:
                node.attr["frame_name"].s = scope.encode()
            # Or equal units would be merged.
            if node.name.endswith("/distinct"):
                node.attr["value"].tensor.float_val[0] = (copy + 1) / nodes
        ends.append(end.replace("unit/", scope))

    summed = ends[-1:] if in_series else ends
    total = result.node.add(name="y", op="AddN", input=summed)
    total.attr["N"].i = len(summed)
    total.attr["T"].type = tf.float32.as_datatype_enum
    return result


KINDS: dict[str, tuple[Unit, bool]] = {
    "chain": (layer, True),
    "fan_out": (layer, False),
    "loops": (loop, True),
    "tf1_loops": (tf1_loop, True),
}


def write(folder: Path, graph_def: tf.compat.v1.GraphDef) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pb").write_bytes(graph_def.SerializeToString())
    write_case(folder, {"model": "model.pb", "inputs": ["x:0", "steps:0"], "outputs": ["y:0"]})


def main(out: Path, sizes: list[int]) -> None:
    for kind, (unit, in_series) in KINDS.items():
        for nodes in sizes:
            write(out / kind / str(nodes), repeat(unit, nodes, in_series))


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(size) for size in sys.argv[2:]])
