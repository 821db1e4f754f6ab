"""A model to measure: a folder with the model, case.json, and data.npz from TensorFlow."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

ZOO = [
    "unet",
    "mobilenet_v2",
    "bilstm_tagger",
    "efficientnet_b0",
    "nasnet_mobile",
    "resnet50",
    "convnext_tiny",
    "bert_base",
]
# Under 100 KB.
TINY = ["tiny_cnn", "tiny_gru"]


class Model:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name
        self.case: dict[str, Any] = json.loads((folder / "case.json").read_text())
        self.path: Path = folder / self.case["model"]
        self.signature: str | None = self.case.get("signature")

    @property
    def megabytes(self) -> float:
        files = [self.path] if self.path.is_file() else self.path.rglob("*")
        return sum(file.stat().st_size for file in files) / 1e6

    def arrays(self, ends: str) -> dict[str, Any]:
        """The "inputs", or TensorFlow's "outputs" for them, by name."""
        prefix = ends.removesuffix("puts")
        with np.load(self.folder / "data.npz") as data:
            arrays = {name: data[f"{prefix}_{i}"] for i, name in enumerate(self.case[ends])}
        return {
            name: np.char.decode(x, "utf-8").astype(object) if x.dtype.kind == "S" else x
            for name, x in arrays.items()
        }


def write_case(folder: Path, case: dict[str, Any], given: Any = None, answer: Any = None) -> None:
    """Written last, so that a folder with a case.json is whole."""
    if answer is not None:
        np.savez(folder / "data.npz", in_0=given, out_0=answer)
        case = case | {"rtol": 1e-3, "atol": 1e-4 * float(np.abs(answer).max())}
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def make(module: str, *arguments: object) -> None:
    """Makers run apart, so that TensorFlow's threads and memory are gone before any measuring."""
    command = [sys.executable, "-m", f"bench.{module}", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=sys.stderr)


def find_models(zoo: Path, names: list[str]) -> list[Model]:
    """Makes those that the folder lacks."""
    missing = {n.removesuffix("_saved") for n in names if not (zoo / n / "case.json").exists()}
    if unknown := missing - set(ZOO + TINY):
        sys.exit(f"neither in {zoo} nor in the zoo: {', '.join(sorted(unknown))}")
    if missing:
        make("make_zoo", zoo, *sorted(missing))
    return [Model(zoo / name) for name in names]
