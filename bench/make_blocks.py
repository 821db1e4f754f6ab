"""python -m bench.make_blocks FOLDER COUNT...: rows of residual blocks, each in its own scope."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from bench.make_graphs import repeat, write

NODES_IN_BLOCK = 8


def block(x: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    kernel = np.eye(8, dtype=np.float32)
    hidden = tf.nn.relu(x @ kernel + tf.constant(1.0, name="distinct"))
    return x + hidden @ kernel


if __name__ == "__main__":
    for count in sys.argv[2:]:
        write(Path(sys.argv[1], count), repeat(block, int(count) * NODES_IN_BLOCK, True))
