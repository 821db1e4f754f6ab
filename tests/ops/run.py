"""Runs the differential suite: python -m tests.ops.run. It exits with 1 on any fault."""

import argparse
import dataclasses
import fnmatch
import json
import re
import sys
import tempfile
from collections import Counter
from itertools import chain, zip_longest
from pathlib import Path

from tests.ops.case import load_cases
from tests.ops.trial import FAULTS, FORMATS, VERDICTS, Judge, Trial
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
    add("--formats", default=",".join(FORMATS), help="default: %(default)s")
    add("--portable", action="store_true", help="draw only inputs that every format takes")
    add("--until-pass", action="store_true", help="end each case at its first graph that passes")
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
        yield Trial(case.name, seed, opsets[seed % len(opsets)], arguments.portable)


def line(trial, target, outcome, width):
    """What happened, after the arguments that make it happen again."""
    again = f"-k {trial.case} --seed {trial.seed} --graphs 1 --formats {target}"
    again += f" --opsets {trial.opset}" if trial.opset and target == "onnx" else ""
    again += " --portable" * trial.portable
    detail = " ".join(outcome.detail.split())[:width]
    return f"{outcome.verdict:8}{again}  ({outcome.inputs[:80]})  {detail}"


def kind(trial, outcome):
    """Equal for failures that differ in their numbers only."""
    return (
        trial.case,
        outcome.verdict,
        re.sub(r"[-+\d.,\[\] ]+(e[-+]\d+)?", "", outcome.detail)[:150],
    )


def judged(judge, cases, arguments):
    """Yields each trial with its outcomes by format."""
    by_case = [list(trials(case, arguments)) for case in cases]
    rounds = zip_longest(*by_case) if arguments.until_pass else [chain(*by_case)]
    ended = set()
    for offered in rounds:
        planned = [trial for trial in offered if trial and trial.case not in ended]
        outcomes = run_trials(judge, cases, planned, arguments.jobs)
        for trial, by_format in zip(planned, outcomes, strict=True):
            if all(outcome.verdict == "pass" for outcome in by_format.values()):
                ended.add(trial.case)
            yield trial, by_format


def print_totals(target, records, case_count):
    verdicts = Counter(record["verdict"] for record in records)
    notes = Counter(x for record in records if record["verdict"] == "pass" for x in record["notes"])
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS)
    print(f"{target}: {len(records)} graphs of {case_count} cases: {counts}")
    if notes:
        print("among those that pass: " + ", ".join(f"{n} {note}" for note, n in notes.items()))


def main():
    arguments = parse_arguments()
    cases = select(load_cases(), arguments.k.split(","))
    formats = arguments.formats.split(",")
    if not set(formats) <= set(FORMATS):
        sys.exit(f"the formats are {', '.join(FORMATS)}")
    shown, records = set(), []
    with tempfile.TemporaryDirectory() as scratch:
        judge = Judge(Path(scratch), arguments.keep, arguments.dry_run, formats)
        for trial, by_format in judged(judge, cases, arguments):
            for target, outcome in by_format.items():
                text = line(trial, target, outcome, arguments.width)
                record = {"case": trial.case, "format": target, "line": text}
                records.append(dataclasses.asdict(outcome) | record)
                if outcome.verdict not in ("pass", "unfit") and kind(trial, outcome) not in shown:
                    shown.add(kind(trial, outcome))
                    print(text, flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps(records))
    for target in formats:
        print_totals(target, [x for x in records if x["format"] == target], len(cases))
    return int(any(record["verdict"] in FAULTS for record in records))


if __name__ == "__main__":
    sys.exit(main())
