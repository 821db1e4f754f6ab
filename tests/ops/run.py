"""Runs the differential suite: python -m tests.ops.run. Only passes and refusals exit with 0."""

import argparse
import dataclasses
import fnmatch
import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.ops.case import load_cases
from tests.ops.trial import VERDICTS, Judge, Trial
from tests.ops.worker import run_trials


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "-k", default="*", help="families, functions, ops or whole case names, with commas; * works"
    )
    add("--graphs", type=int, default=5, help="for each case (default: 5)")
    add("--seed", type=int, default=0, help="of each case's first graph; the next gets one more")
    add("--opsets", default="default", help="taken in turn, such as 13,18,22,default")
    add("--jobs", type=int, default=1, help="graphs at a time")
    add("--keep", type=Path, metavar="DIR", help="keep the graphs that do not pass")
    add("--dry-run", action="store_true", help="only build the graphs and run TensorFlow")
    add("--width", type=int, default=260, help="cut messages at this many characters")
    add("--json", type=Path, metavar="FILE", help="write every outcome")
    return parser.parse_args()


def select(cases, patterns):
    def matches(case, pattern):
        names = [case.name, *case.name.split("."), case.name.rpartition(".")[0], *case.ops]
        return any(fnmatch.fnmatchcase(name, pattern) for name in names)

    for pattern in patterns:
        if not any(matches(case, pattern) for case in cases):
            sys.exit(f"no case matches {pattern!r}")
    return [case for case in cases if any(matches(case, pattern) for pattern in patterns)]


def trials(case, arguments):
    opsets = [None if x == "default" else int(x) for x in arguments.opsets.split(",")]
    count = arguments.graphs * case.weight if arguments.graphs > 1 else 1
    for seed in range(arguments.seed, arguments.seed + count):
        yield Trial(case.name, seed, opsets[seed % len(opsets)])


def line(trial, outcome, width):
    """What happened, after the arguments that make it happen again."""
    again = f"-k {trial.case} --seed {trial.seed} --graphs 1"
    again += f" --opsets {trial.opset}" if trial.opset else ""
    detail = " ".join(outcome.detail.split())[:width]
    return f"{outcome.verdict:8}{again}  ({outcome.inputs[:80]})  {detail}"


def kind(trial, outcome):
    """Equal for failures that differ in their numbers only."""
    return (
        trial.case,
        outcome.verdict,
        re.sub(r"[-+\d.,\[\] ]+(e[-+]\d+)?", "", outcome.detail)[:150],
    )


def main():
    arguments = parse_arguments()
    cases = select(load_cases(), arguments.k.split(","))
    verdicts, notes, shown, records = Counter(), Counter(), set(), []
    with tempfile.TemporaryDirectory() as scratch:
        judge = Judge(Path(scratch), arguments.keep, arguments.dry_run)
        planned = [trial for case in cases for trial in trials(case, arguments)]
        outcomes = run_trials(judge, cases, planned, arguments.jobs)
        for trial, outcome in zip(planned, outcomes, strict=True):
            verdicts[outcome.verdict] += 1
            text = line(trial, outcome, arguments.width)
            records.append(dataclasses.asdict(outcome) | {"case": trial.case, "line": text})
            if outcome.verdict == "pass":
                notes.update(outcome.notes)
            elif kind(trial, outcome) not in shown:
                shown.add(kind(trial, outcome))
                print(text, flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(records))
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS)
    print(f"{verdicts.total()} graphs of {len(cases)} cases: {counts}")
    if notes:
        print("among those that pass: " + ", ".join(f"{n} {note}" for note, n in notes.items()))
    return int(not set(verdicts) <= {"pass", "refused"})


if __name__ == "__main__":
    sys.exit(main())
