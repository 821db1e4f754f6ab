"""Converts sample models to .ms and compares MindSpore Lite's answers with TensorFlow's.

    python -m tests.support.check_mslite [--need COUNT] FOLDER... [-- FLAGS FOR thaw convert]

A case is a folder with a model, case.json (its ends, flags and tolerances) and data*.npz (in_0...,
out_0...). Exits with 0 when at least COUNT cases are right and every other is refused, or
is unfit: it has an empty input or output that the runtime cannot pass.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from tests.support.arrays import as_onnx
from tests.support.mslite import MsliteError, run_session, why_unfit
from tests.support.programs import run_program


def read_arrays(file, names, prefix):
    with np.load(file) as data:
        return {name: as_onnx(data[f"{prefix}_{i}"]) for i, name in enumerate(names)}


def selection(case):
    """The arguments that choose the case's ends."""
    if "signature" in case:
        tags = ["--tag", ",".join(case["tags"])] if "tags" in case else []
        return ["--signature", case["signature"], *tags]
    inputs = ["--inputs", ",".join(case["inputs"])] if case["inputs"] else []
    return [*inputs, "--outputs", ",".join(dict.fromkeys(case["outputs"]))]


def has_ends_of(case, inputs, outputs):
    """A signature has no order, and may lose unused inputs."""
    if "signature" in case:
        return set(inputs) <= set(case["inputs"]) and set(outputs) == set(case["outputs"])
    return list(inputs) == case["inputs"] and list(outputs) == list(dict.fromkeys(case["outputs"]))


def difference(got, want, case):
    if got.dtype != want.dtype or got.shape != want.shape:
        return f"is {got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
    if want.dtype.kind == "f":
        same = np.isclose(got, want, case["rtol"], case["atol"], equal_nan=True)
    else:
        same = got == want
    if np.all(same):
        return ""
    largest = np.abs(got.astype("float64") - want)[~same].max()
    return f"differs in {np.count_nonzero(~same)} of {want.size}, by up to {largest:.3g}"


def judge(model, folder, case):
    files = sorted(folder.glob("data*.npz"))
    feeds = [read_arrays(file, case["inputs"], "in") for file in files]
    answers = [read_arrays(file, case["outputs"], "out") for file in files]
    if reason := max(map(why_unfit, feeds, answers)):
        return "unfit", reason
    try:
        session = run_session(model, feeds, threads=2)
    except MsliteError as error:
        return "invalid", str(error)
    for file, outputs, wanted in zip(files, session.runs, answers):
        if not has_ends_of(case, session.inputs, outputs):
            return "invalid", f"the ends are {list(session.inputs)} and {list(outputs)}"
        for name, want in wanted.items():
            if how := difference(outputs[name], want, case):
                return "wrong", f"{file.name}: {name} {how}"
    return "right", ""


def check(folder, flags, scratch):
    """The verdict and its detail. "invalid" is a model that fails to load or run."""
    case = json.loads((folder / "case.json").read_text())
    model = scratch / "model.ms"
    model.unlink(missing_ok=True)
    arguments = [folder / case["model"], "-o", model, "--format", "mslite", *selection(case)]
    try:
        done = run_program("thaw", "convert", *arguments, *case.get("flags", []), *flags)
    except subprocess.TimeoutExpired:
        return "crashed", "thaw hung"
    if done.returncode == 0:
        return judge(model, folder, case)
    is_refusal = done.returncode == 1 and done.stderr.strip() and "[internal]" not in done.stderr
    if is_refusal and not model.exists():
        return "refused", done.stderr
    return "crashed", f"exit status {done.returncode}: {done.stderr}"


def main():
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER", help="a case, or a folder of cases")
    add("--need", type=int, metavar="COUNT", help="default: all")
    add("--width", type=int, default=300, help="cut messages at this many characters")
    arguments = parser.parse_args(sys.argv[1:split])

    cases = sorted(file.parent for top in arguments.folders for file in top.rglob("case.json"))
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in cases:
            verdict, detail = check(folder, sys.argv[split + 1 :], Path(scratch))
            verdicts[verdict] += 1
            if verdict != "right":
                detail = " ".join(detail.split())[: arguments.width]
                print(f"{verdict:8} {folder.name}: {detail}", flush=True)
    others = "".join(f", {n} {verdict}" for verdict, n in verdicts.items() if verdict != "right")
    print(f"{verdicts['right']} of {len(cases)} right{others}")
    needed = len(cases) if arguments.need is None else arguments.need
    return int(
        not (
            cases and set(verdicts) <= {"right", "refused", "unfit"} and verdicts["right"] >= needed
        )
    )


if __name__ == "__main__":
    sys.exit(main())
