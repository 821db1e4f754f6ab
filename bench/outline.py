"""python -m bench.outline [FOLDER]: how the time to outline blocks grows with their number."""

import statistics
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from bench.make_graphs import repeat
from bench.measure import BIN_DIR, Command, timed
from bench.table import duration, figure, print_header, print_row

COUNTS = (100, 1_000, 10_000)
NODES_IN_BLOCK = 8
REPEATS = 5


def block(x: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    kernel = np.eye(8, dtype=np.float32)
    hidden = tf.nn.relu(x @ kernel + tf.constant(1.0, name="distinct"))
    return x + hidden @ kernel


def median_seconds(model: Path, *flags: str) -> float:
    output = model.with_suffix(".onnx")
    command: Command = [BIN_DIR / "thaw", "convert", model, "-o", output, *flags]
    return statistics.median(timed(command).seconds for _ in range(REPEATS))


def main(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    print_header("Blocks", "Converted", "With --outline 'unit*'", "Microseconds a block")
    for count in COUNTS:
        model = out / f"blocks_{count}.pb"
        model.write_bytes(repeat(block, count * NODES_IN_BLOCK, True).SerializeToString())
        plain, outlined = median_seconds(model), median_seconds(model, "--outline", "unit*")
        print_row(f"{count:,}", duration(plain), duration(outlined), figure(outlined / count * 1e6))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "build/bench"))
