"""Runs a converted model in MindSpore Lite.

THAW_MSLITE_VENV, or else build/mslite, is an environment with Python 3.7 and mindspore-lite.
"""

import functools
import os
import pickle
import re
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.support.arrays import as_onnx
from tests.support.programs import ROOT, SECONDS_PER_RUN

VENV = Path(os.environ.get("THAW_MSLITE_VENV", ROOT / "build/mslite"))
# The newest that Python 3.7 reads.
PICKLE_PROTOCOL = 4

_one_at_a_time = threading.Lock()


class MsliteError(Exception):
    """The model does not load or run, takes other inputs, or crashes or hangs the runtime."""


@dataclass
class Session:
    # The declared shapes by name, in order; -1 is an open dimension.
    inputs: dict
    # For each set of feeds, the outputs by name, in order.
    runs: list


def why_unfit(feeds, wanted):
    """Why the runtime cannot be given those arrays or give those, whatever the model; or ""."""
    if any(np.size(array) == 0 for array in feeds.values()):
        return "MindSpore Lite takes no empty input"
    if any(0 in as_onnx(array).shape[:-1] for array in wanted.values()):
        return "MindSpore Lite gives no output with a 0 before its last size"
    return ""


def run_mslite(path, feeds):
    """The model's outputs by name, in order. Feeds that it does not take are ignored."""
    return run_session(path, [feeds]).runs[0]


def run_session(path, runs, seconds=SECONDS_PER_RUN, threads=1):
    """Loads the model once and runs it on each set of feeds, resizing open inputs to fit."""
    packed = [{name: _packed(value) for name, value in feeds.items()} for feeds in runs]
    request = str(Path(path).resolve()), packed, threads, seconds
    with _one_at_a_time:
        server = _server(os.getpid())
        pickle.dump(request, server.stdin, PICKLE_PROTOCOL)
        server.stdin.flush()
        reply = pickle.load(server.stdout)
    if "error" in reply:
        raise MsliteError(" | ".join([*_causes(reply["log"]), reply["error"]]))
    outputs = [{name: _unpacked(*array) for name, array in run} for run in reply["runs"]]
    return Session(dict(reply["inputs"]), outputs)


@functools.cache
def _server(owner):
    """One for each process, `owner`: a forked child must not share its parent's pipes."""
    settings = {"LD_LIBRARY_PATH": str(VENV / "lib"), "OPENBLAS_NUM_THREADS": "1"}
    command = [VENV / "bin/python", "-I", Path(__file__).with_name("mslite_server.py")]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | settings)


def _packed(value):
    array = as_onnx(value)
    return array.dtype.str, list(array.shape), array.tobytes()


def _unpacked(dtype, shape, data):
    try:
        return np.frombuffer(data, dtype).reshape(shape)
    except (TypeError, ValueError):
        raise MsliteError(f"an output is {dtype}{shape} with {len(data)} bytes") from None


def _causes(log):
    """The first errors in the runtime's log; the rest follow from them."""
    errors = re.findall(r"^\[ERROR\].*?([\w.]+:\d+)\] (.*)", log, re.MULTILINE)
    return [" ".join(error) for error in errors[:3]]
