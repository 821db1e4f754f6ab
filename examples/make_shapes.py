"""Trains the example model and freezes it as shapes.pb. Needs TensorFlow.

It tells a disc, a square and a cross apart in noisy 24 x 24 grey images. Its input is `image:0`,
and its output `probabilities:0`.
"""

from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SIDE = 24


def draw_shapes(count: int, rng: np.random.Generator) -> tuple[Any, Any]:
    """Images, and their labels: 0 for a disc, 1 for a square, 2 for a cross."""
    labels = rng.integers(0, 3, count)
    rows, columns = np.mgrid[:SIDE, :SIDE]
    centre_row, centre_column = rng.uniform(9, SIDE - 10, (2, count, 1, 1))
    radius = rng.uniform(5, 8, (count, 1, 1))
    y, x = np.abs(rows - centre_row), np.abs(columns - centre_column)
    square = np.maximum(x, y) < radius
    shapes = [np.hypot(x, y) < radius, square, square & (np.minimum(x, y) < 1.5)]
    images = np.choose(labels[:, None, None], shapes) + rng.normal(0, 0.1, (count, SIDE, SIDE))
    return images[..., None].astype(np.float32), labels


def build() -> keras.Model:
    x = image = keras.Input((SIDE, SIDE, 1))
    for width in (8, 16, 32):
        x = layers.Conv2D(width, 3, padding="same", use_bias=False)(x)
        x = layers.MaxPooling2D()(layers.ReLU()(layers.BatchNormalization(momentum=0.8)(x)))
    return keras.Model(image, layers.Dense(3, "softmax")(layers.GlobalAveragePooling2D()(x)))


def main() -> None:
    keras.utils.set_random_seed(1)
    model = build()
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(
        *draw_shapes(2000, np.random.default_rng(1)), epochs=4, validation_split=0.1, verbose=2
    )

    forward = tf.function(lambda image: model(image, training=False))
    spec = tf.TensorSpec((None, SIDE, SIDE, 1), name="image")
    frozen = convert_variables_to_constants_v2(forward.get_concrete_function(spec))
    graph = frozen.graph.as_graph_def()
    # It holds the paths of the Python files that made the nodes.
    graph.ClearField("debug_info")
    (output,) = [node for node in graph.node if node.name == frozen.outputs[0].op.name]
    output.name = "probabilities"
    Path(__file__).with_name("shapes.pb").write_bytes(graph.SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
