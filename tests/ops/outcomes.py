"""Runs the suite in a process of its own: the runner forks, so TensorFlow must not have run."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.support.programs import ROOT


def run_suite(*options):
    """Lists of outcomes, by format and case. `options` are those of run.py."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "outcomes.json")
        options = [*options, "--json", file, "--jobs", len(os.sched_getaffinity(0))]
        command = [sys.executable, "-m", "tests.ops.run", *map(str, options)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert file.exists(), done.stderr
        outcomes = defaultdict(lambda: defaultdict(list))
        for outcome in json.loads(file.read_text()):
            outcomes[outcome["format"]][outcome["case"]].append(outcome)
    return outcomes
