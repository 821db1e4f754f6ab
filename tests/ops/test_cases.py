"""A seeded slice of the differential suite. run.py runs as many more graphs as it is asked to."""

import json
import os
import subprocess
import sys
from collections import defaultdict

import pytest

from tests.ops.case import load_cases
from tests.ops.evaluator import translator_table
from tests.support.programs import ROOT

GRAPHS = 8
MOST_REFUSED = 0.02
# The refusals that docs/ops.md states for all ops.
GENERAL_LIMITS = ("[unknown-rank]", "[unsupported-by-target]")


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """By case. The runner forks, so it needs a process in which TensorFlow has not run."""
    file = tmp_path_factory.mktemp("ops") / "outcomes.json"
    options = ["--graphs", GRAPHS, "--opsets", "default,13,default,22", "--json", file]
    options += ["--formats", "onnx", "--jobs", len(os.sched_getaffinity(0))]
    command = [sys.executable, "-m", "tests.ops.run", *map(str, options)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert file.exists(), done.stderr
    by_case = defaultdict(list)
    for outcome in json.loads(file.read_text()):
        by_case[outcome["case"]].append(outcome)
    return by_case


@pytest.fixture(scope="module")
def limited_ops():
    return {entry["op"] for entry in translator_table() if entry["limits"]}


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case.name)
def test_case(case, outcomes, limited_ops):
    def is_fine(outcome):
        documented = limited_ops & set(case.ops) or any(
            x in outcome["detail"] for x in GENERAL_LIMITS
        )
        return outcome["verdict"] == "pass" or (outcome["verdict"] == "refused" and documented)

    mine = outcomes[case.name]
    faults = [outcome["line"] for outcome in mine if not is_fine(outcome)]
    assert not faults, "\n".join(faults)
    assert any(outcome["verdict"] == "pass" for outcome in mine), mine[0]["line"]


def test_few_graphs_are_refused(outcomes):
    verdicts = [outcome["verdict"] for of_case in outcomes.values() for outcome in of_case]
    assert verdicts.count("refused") <= MOST_REFUSED * len(verdicts)
