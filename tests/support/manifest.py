"""Runs split models with the runner that docs/split.md shows."""

import re
from pathlib import Path

from tests.support.mslite import run_mslite
from tests.support.runtime import run_onnx

_PAGE = Path(__file__).parents[2] / "docs/split.md"
_documented = {}
exec(re.search(r"```python\n(.*?)```", _PAGE.read_text(), re.DOTALL)[1], _documented)


def _run_checked_onnx(path, feeds, fetches):
    run_onnx(path, feeds)
    return _documented["run_onnx"](path, feeds, fetches)


def _run_mslite(path, feeds, fetches):
    outputs = run_mslite(path, feeds)
    return [outputs[name] for name in fetches]


_documented["RUNNERS"] |= {"onnx": _run_checked_onnx, "mslite": _run_mslite}
run_manifest = _documented["run_manifest"]
