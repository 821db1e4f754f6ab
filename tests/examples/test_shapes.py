import numpy as np
import tensorflow as tf

from examples.make_shapes import draw_shapes
from tests.support.programs import ROOT


def test_the_example_tells_shapes_apart_as_it_does_in_tensorflow(thaw):
    graph = tf.compat.v1.GraphDef.FromString((ROOT / "examples/shapes.pb").read_bytes())
    images, labels = draw_shapes(100, np.random.default_rng(2))
    feeds = {"image:0": images}

    converted = thaw.check_graph(graph, feeds, ["probabilities:0"])

    assert np.mean(converted.run(feeds)["probabilities:0"].argmax(1) == labels) > 0.95
