"""What --precision fp16 and --quantize weights save and cost.

Errors are the largest absolute differences from TensorFlow's float outputs, over the largest
magnitude of that output.
"""

import sys
from pathlib import Path

import numpy as np

from bench.measure import BIN_DIR, Command, Failed, with_peak_memory
from bench.models import Model
from bench.table import FAILED, figure, megabytes, print_header, print_row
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


def measure(model: Model, path: Path) -> list[str]:
    """For each step: the result's size and error, and the conversion's memory past the model."""
    convert: Command = [BIN_DIR / "thaw", "convert", model.path, "-o", path, *selection(model.case)]
    cells, sizes = [], []
    for flags in STEPS.values():
        memory = with_peak_memory([*convert, *model.case.get("flags", []), *flags]).peak_resident
        sizes.append(path.stat().st_size)
        size = f"{sizes[-1] / sizes[0]:.1%}" if flags else f"{figure(sizes[0] / 1e6)} MB"
        extra = megabytes(memory - int(model.megabytes * 1e6))
        cells.append(f"{size}, {error_of(model, path)}, +{extra}")
    return cells


def sizes_and_errors(models: list[Model], out: Path) -> None:
    print_header("Model", "Format", *STEPS)
    for model in models:
        for suffix in RUNTIMES:
            try:
                cells = measure(model, out / f"smaller.{suffix}")
            except Failed as failure:
                print(f"{model.name} is refused: {failure}", file=sys.stderr)
                cells = [FAILED] * len(STEPS)
            print_row(model.name, suffix, *cells)
