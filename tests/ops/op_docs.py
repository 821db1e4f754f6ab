"""python -m tests.ops.op_docs: writes docs/ops.md from the translator table."""

from collections import defaultdict
from textwrap import fill

from tests.ops.evaluator import translator_table
from tests.support.programs import ROOT

FILE = ROOT / "docs/ops.md"

PAGE = """\
# TensorFlow ops

<!-- Written by `python -m tests.ops.op_docs` from the tables in core/tf_parser/ops. -->

thaw converts {count} ops. Some, such as Identity and the ops of control flow and variables, are
consumed and leave no node of their own. Each has a case in the
[differential suite](../tests/ops/README.md). Any other op is refused, unless `--custom-ops` passes
it through.

These limits hold for all ops:

- An op that needs an input's rank is refused while that is unknown; `--inputs` can give it.
- Where ONNX Runtime cannot compute an op in float64, it is refused unless `--allow-float32` is
  given. Any other type or opset in which the runtime cannot compute it exactly is refused.
- A complex input or output gains a last axis of 2.

## NaN and infinity

Elementwise ops on real numbers, reductions, selection and movement treat them as TensorFlow does.
In the ops below they depend on the kernel's order of work, and the results that they reach may
differ from TensorFlow's.

- Max pools, and scatters and segments with Max or Min: whether a NaN wins or is skipped.
- TopK, NthElement and box suppression: where a NaN ranks, and what an infinite box overlaps.
- Convolutions, resizing, warps, FFTs and matrix solvers: whether an infinity becomes NaN, and how
  far either spreads through weights of 0.
- A convolution with its activation: ONNX Runtime fuses the two, and may give a number for a NaN.
- Complex arithmetic, colour ops, CumulativeLogsumexp and ClipByValue's bounds: whether the result
  is NaN, an infinity or a number.

## Converted

{plain}

## Converted, with limits

| Ops | Limits |
|---|---|
{limited}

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


def render(table):
    converted = [entry for entry in table if entry["converts"]]
    return PAGE.format(
        count=len(converted),
        plain=fill(", ".join(entry["op"] for entry in converted if not entry["limits"]), 100),
        limited=rows((entry for entry in converted if entry["limits"]), "limits"),
        refused=rows((entry for entry in table if not entry["converts"]), "limits", "remedy"),
    )


if __name__ == "__main__":
    FILE.write_text(render(translator_table()))
