"""Calls thaw-evaluate; see evaluate.cc."""

import json

import numpy as np

from tests.support.arrays import as_onnx
from tests.support.programs import run_program

STAGES = ("the evaluator", "the evaluator after the passes")


def translator_table():
    done = run_program("thaw-evaluate", "translators")
    done.check_returncode()
    return json.loads(done.stdout)


def evaluate(arguments, feeds):
    """The finished process, and the outputs of the stages that it finished.

    A stage gives its outputs by name, or None if the evaluator has no kernel for one of the nodes.
    """
    given = json.dumps({name: _encode(as_onnx(array)) for name, array in feeds.items()})
    done = run_program("thaw-evaluate", *arguments, input=given)
    stages = map(json.loads, done.stdout.splitlines())
    return done, [stage and {name: _decode(**x) for name, x in stage.items()} for stage in stages]


def _encode(array):
    if array.dtype == object:
        return {"dtype": "string", "dims": array.shape, "data": [text.hex() for text in array.flat]}
    return {"dtype": array.dtype.name, "dims": array.shape, "data": [array.tobytes().hex()]}


def _decode(dtype, dims, data):
    parts = [bytes.fromhex(text) for text in data]
    flat = np.array(parts, object) if dtype == "string" else np.frombuffer(parts[0], dtype)
    return flat.reshape(dims)
