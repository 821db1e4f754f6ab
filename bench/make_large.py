"""python -m bench.make_large FOLDER GIGABYTES: builds a SavedModel of that size."""

import math
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from bench.models import write_case

WIDTH = 4096


def main(folder: Path, gigabytes: float) -> None:
    rng = np.random.default_rng(7)
    model = tf.Module()
    model.kernels = [
        tf.Variable((rng.random((WIDTH, WIDTH), np.float32) - 0.5) * math.sqrt(12 / WIDTH))
        for _ in range(math.ceil(gigabytes * 1e9 / (4 * WIDTH**2)))
    ]

    def forward(x: tf.Tensor) -> dict[str, tf.Tensor]:
        for kernel in model.kernels:
            x = tf.tanh(x @ kernel)
        return {"y": x}

    signature = tf.function(forward).get_concrete_function(tf.TensorSpec([None, WIDTH]))
    tf.saved_model.save(model, str(folder / "saved_model"), signature)
    given = rng.standard_normal((2, WIDTH), np.float32)
    case = {
        "model": "saved_model",
        "inputs": ["x"],
        "outputs": ["y"],
        "signature": "serving_default",
    }
    write_case(folder, case, given, forward(tf.constant(given))["y"].numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
