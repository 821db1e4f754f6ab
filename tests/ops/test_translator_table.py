from collections import Counter

import pytest
from tensorflow.python.framework import op_def_registry

from tests.ops import op_docs
from tests.ops.case import load_cases
from tests.ops.evaluator import translator_table

# These read a SavedModel's asset, so tests/core/tf_parser/test_tables.py compares them.
PROVEN_ELSEWHERE = {"InitializeTableFromTextFile", "InitializeTableFromTextFileV2"}


@pytest.fixture(scope="module")
def table():
    return translator_table()


def test_every_translator_has_a_case(table):
    proven = {op for case in load_cases() if not case.refused for op in case.ops}
    proven |= PROVEN_ELSEWHERE
    missing = [entry["op"] for entry in table if entry["converts"] and entry["op"] not in proven]
    assert not missing, " ".join(missing)


def test_no_op_has_two_translators(table):
    twice = [op for op, count in Counter(entry["op"] for entry in table).items() if count > 1]
    assert not twice, " ".join(twice)


def test_an_op_that_is_always_refused_has_a_reason(table):
    silent = [entry["op"] for entry in table if not entry["converts"] and not entry["limits"]]
    assert not silent, " ".join(silent)


def test_output_arguments_are_named_as_in_tensorflow(table):
    """Inside a function, a tensor goes by the name of its output argument."""

    def spelt(argument):
        length = argument.number_attr or argument.type_list_attr
        return f"{argument.name}*{length}" if length else argument.name

    wrong = []
    for entry in table:
        arguments = getattr(op_def_registry.get(entry["op"]), "output_arg", [])
        expected = " ".join(map(spelt, arguments))
        if entry["converts"] and len(arguments) > 1 and entry["outputs"] != expected:
            wrong.append(f'{entry["op"]} needs .outputs = "{expected}"')
    assert not wrong, "\n".join(wrong)


def test_the_docs_are_current(table):
    is_current = op_docs.FILE.read_text() == op_docs.render(table, op_docs.listed_as_onnx_only())
    assert is_current, "run python -m tests.ops.op_docs"
