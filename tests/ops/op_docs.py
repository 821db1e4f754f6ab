"""Writes docs/ops.md from the translator table: python -m tests.ops.op_docs [--measure].

--measure finds anew which ops MindSpore Lite runs; without it, the page's list of them is kept.
"""

import re
import sys
from collections import defaultdict
from textwrap import fill

from tests.ops.case import load_cases
from tests.ops.evaluator import translator_table
from tests.ops.outcomes import run_suite
from tests.support.programs import ROOT

FILE = ROOT / "docs/ops.md"
# An op is for ONNX only when none of so many portable graphs of each of its cases passes.
MOST_GRAPHS = 12

PAGE = """\
# TensorFlow ops

<!-- Written by `python -m tests.ops.op_docs` from core/tf_parser/ops and the suite. -->

thaw converts {count} ops to ONNX, and {mslite_count} of them to MindSpore Lite.
Some, such as Identity and the ops of control flow and variables, are consumed and leave no node of
their own. Each has a case in the
[differential suite](../tests/ops/README.md). Any other op is refused, unless `--custom-ops` passes
it through.

These limits hold for all ops:

- An op that needs an input's rank is refused while that is unknown; `--inputs` can give it.
- A type or opset in which ONNX Runtime cannot compute an op exactly is refused. Float64 stays
  float64.
- A complex input or output gains a last axis of 2.
- MindSpore Lite computes in float32 and int32, and has [further limits](mslite.md).

## NaN and infinity

Elementwise ops on real numbers, reductions, selection and movement treat them as TensorFlow does.
In the ops below they depend on the kernel's order of work, and the results that they reach may
differ from TensorFlow's.

- Max pools, and scatters and segments with Max or Min: whether a NaN wins or is skipped.
- TopK, NthElement and box suppression: where a NaN ranks, and what an infinite box overlaps.
- Convolutions, resizing, warps, FFTs and matrix solvers: whether an infinity becomes NaN, and how
  far either spreads through weights of 0.
- A convolution with its activation: ONNX Runtime fuses the two, and may give a number for a NaN.
- In MindSpore Lite, what follows a convolution or a matrix product uses the runtime's fastest
  kernels: an activation, a softmax, a maximum or a minimum there may give a number for a NaN.
- Complex arithmetic, colour ops, CumulativeLogsumexp and ClipByValue's bounds: whether the result
  is NaN, an infinity or a number.

## Converted

{plain}

## Converted, with limits

| Ops | Limits |
|---|---|
{limited}

## For ONNX only

Every other op above passes a graph of the suite in MindSpore Lite 2.0.0. These pass none: most
need strings or 64 bits, and a few give an output that may be empty. `--allow-float32` approximates
those that need float64 only within.

{onnx_only}

## Refused

| Ops | Reason | Remedy |
|---|---|---|
{refused}
"""


def rows(entries, *fields):
    """One for all the ops that have the same texts."""
    groups = defaultdict(list)
    for entry in entries:
        groups[tuple(entry[field].replace("|", "\\|") for field in fields)].append(entry["op"])
    return "\n".join(f"| {', '.join(ops)} | {' | '.join(texts)} |" for texts, ops in groups.items())


def listed_as_onnx_only():
    section = re.search(r"## For ONNX only\n\n.*?\n\n(.*?)\n\n", FILE.read_text(), re.DOTALL)
    return set(re.findall(r"\w+", section[1]))


def measure_onnx_only(ops):
    """Those of `ops` for which no graph passes in MindSpore Lite."""
    cases = [case for case in load_cases() if not case.refused and ops & set(case.ops)]
    if not cases:
        return ops
    outcomes = run_suite(
        *["-k", ",".join(case.name for case in cases), "--formats", "mslite"],
        *["--portable", "--until-pass", "--graphs", MOST_GRAPHS],
    )
    return ops - passing_ops(outcomes["mslite"])


def passing_ops(by_case):
    cases = [case for case in load_cases() if not case.refused]
    passes = [case for case in cases if any(x["verdict"] == "pass" for x in by_case[case.name])]
    return {op for case in passes for op in case.ops}


def converted_ops(table):
    return {entry["op"] for entry in table if entry["converts"]}


def render(table, onnx_only):
    converted = [entry for entry in table if entry["converts"]]
    return PAGE.format(
        count=len(converted),
        mslite_count=len(converted_ops(table) - onnx_only),
        onnx_only=fill(", ".join(sorted(onnx_only)), 100),
        plain=fill(", ".join(entry["op"] for entry in converted if not entry["limits"]), 100),
        limited=rows((entry for entry in converted if entry["limits"]), "limits"),
        refused=rows((entry for entry in table if not entry["converts"]), "limits", "remedy"),
    )


def main():
    table = translator_table()
    measures = sys.argv[1:] == ["--measure"]
    onnx_only = measure_onnx_only(converted_ops(table)) if measures else listed_as_onnx_only()
    FILE.write_text(render(table, onnx_only))


if __name__ == "__main__":
    main()
