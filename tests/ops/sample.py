"""Draws one graph of a case, with TensorFlow's answers."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from tests.ops.draw import Draw
from tests.support.arrays import plain
from tests.support.tensorflow_judge import session


class Rejected(Exception):
    """TensorFlow does not accept the draw."""


@dataclass
class Sample:
    graph_def: object
    draw: Draw
    wanted: dict

    def describe(self):
        """The inputs' types and declared shapes."""
        nodes = {f"{node.name}:0": node for node in self.graph_def.node}
        parts = []
        for name, array in self.draw.feeds.items():
            shape = list(array.shape)
            if name in nodes and "shape" in nodes[name].attr:
                declared = tf.TensorShape(nodes[name].attr["shape"].shape)
                opened = [None] * array.ndim if declared.rank is None else declared.as_list()
                shape = [n if dim is not None else f"{n}?" for n, dim in zip(shape, opened)]
            parts.append(f"{plain(array).dtype}[{','.join(map(str, shape))}]")
        return " ".join(parts)


def draw_sample(case, seed, portable):
    draw = Draw(case.op, seed, portable)
    try:
        with tf.Graph().as_default() as graph:
            if case.producer is not None:
                # A graph takes the lowest version that is imported into it.
                tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": case.producer}))
            outputs = tf.nest.flatten(case.build(draw))
        expected = outputs if draw.expected is None else tf.nest.flatten(draw.expected)
        assert len(expected) == len(outputs), "the reference needs one value for each output"
        if not (case.refused and draw.expected is None):
            expected = _compute(graph, draw, expected)
    except (tf.errors.OpError, TypeError, ValueError) as error:
        # An op's error starts with the Python stack that made the node.
        raise Rejected(getattr(error, "message", str(error)).split("\nNode: ")[-1]) from error

    graph_def = graph.as_graph_def()
    nodes = [*graph_def.node, *(n for f in graph_def.library.function for n in f.node_def)]
    absent = set(case.ops) - {node.op for node in nodes}
    assert not absent, f"the graph has no {', '.join(sorted(absent))}"
    if draw.bool():
        _strip_default_attributes(nodes)
    return Sample(graph_def, draw, {out.name: x for out, x in zip(outputs, expected)})


def _compute(graph, draw, expected):
    with session(graph) as running:
        for operation in draw.first:
            running.run(operation, draw.feeds)
        computed = iter(running.run([x for x in expected if tf.is_tensor(x)], draw.feeds))
    return [plain(next(computed) if tf.is_tensor(x) else np.asarray(x)) for x in expected]


def _strip_default_attributes(nodes):
    """As exporters do, so that a translator's defaults are tested too."""
    for node in nodes:
        for attr in getattr(op_def_registry.get(node.op), "attr", []):
            if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                del node.attr[attr.name]
