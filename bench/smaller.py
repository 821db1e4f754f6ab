"""What --precision fp16 and --quantize weights save and cost: python -m bench.smaller FOLDER...

Each FOLDER holds a model as bench/models.py describes it. Errors are the largest absolute
differences from TensorFlow's float outputs, over the largest magnitude of that output.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench.measure import Command, Failed, timed, with_peak_memory
from bench.models import Model
from bench.table import FAILED, duration, figure, megabytes, print_header, print_row
from bench.tools import BIN_DIR
from tests.support.check_mslite import selection
from tests.support.mslite import run_mslite
from tests.support.runtime import run_onnx

FP16 = ["--precision", "fp16"]
INT8 = ["--quantize", "weights"]
STEPS = {"Plain": [], "fp16": FP16, "int8": INT8, "Both": FP16 + INT8}
RUNTIMES = {"onnx": run_onnx, "ms": run_mslite}


def error_of(model: Model, path: Path) -> str:
    try:
        outputs = RUNTIMES[path.suffix[1:]](path, model.arrays("inputs"))
    except Exception as error:  # The runtimes raise many unrelated types.
        print(f"{model.name} fails: {' '.join(str(error).split())[:300]}", file=sys.stderr)
        return FAILED
    errors = [0.0]
    for name, want in model.arrays("outputs").items():
        if outputs[name].shape != want.shape:
            return "another shape"
        if want.dtype.kind == "f" and want.any():
            errors.append(np.abs(outputs[name] - want).max() / np.abs(want).max())
    return f"{np.max(errors):.1e}"


def measure(model: Model, path: Path, repeats: int) -> list[str]:
    """A cell for each step: the conversion's time and memory, or if not repeated, its result."""
    convert: Command = [BIN_DIR / "thaw", "convert", model.path, "-o", path, *selection(model.case)]
    cells, sizes = [], []
    for flags in STEPS.values():
        command: Command = [*convert, *model.case.get("flags", []), *flags]
        memory = with_peak_memory(command).peak_resident
        sizes.append(path.stat().st_size)
        if repeats:
            seconds = statistics.median(timed(command).seconds for _ in range(repeats))
            cells.append(f"{duration(seconds)}, {megabytes(memory)}")
        else:
            size = f"{sizes[-1] / sizes[0]:.1%}" if flags else f"{figure(sizes[0] / 1e6)} MB"
            cells.append(f"{size}, {error_of(model, path)}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--formats", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    parser.add_argument("--repeats", type=int, default=0, help="time the conversions instead")
    arguments = parser.parse_args()

    print_header("Model", "Format", *STEPS)
    with tempfile.TemporaryDirectory() as out:
        for model in map(Model, arguments.folders):
            for suffix in arguments.formats:
                try:
                    cells = measure(model, Path(out, f"model.{suffix}"), arguments.repeats)
                except Failed as failure:
                    print(f"{model.name} is refused: {failure}", file=sys.stderr)
                    cells = [FAILED] * len(STEPS)
                print_row(model.name, suffix, *cells)


if __name__ == "__main__":
    main()
