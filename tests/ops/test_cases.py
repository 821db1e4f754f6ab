"""A seeded slice of the differential suite. run.py runs as many more graphs as it is asked to."""

import pytest

from tests.ops import op_docs
from tests.ops.case import load_cases
from tests.ops.evaluator import translator_table
from tests.ops.outcomes import run_suite
from tests.ops.trial import FAULTS

GRAPHS = 8
MOST_REFUSED = 0.02
# The refusals that docs/ops.md states for all ops.
GENERAL_LIMITS = ("[unknown-rank]", "[unsupported-by-target]")


@pytest.fixture(scope="module")
def outcomes(request):
    """Of the cases that pytest has selected; of all, if it has a test that is about them all."""
    users = [item for item in request.session.items if "outcomes" in item.fixturenames]
    names = {x.callspec.params["case"].name if hasattr(x, "callspec") else "*" for x in users}
    chosen = "*" if "*" in names else ",".join(sorted(names))
    return run_suite("-k", chosen, "--graphs", GRAPHS, "--opsets", "default,13,default,22")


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

    mine = outcomes["onnx"][case.name]
    faults = [outcome["line"] for outcome in mine if not is_fine(outcome)]
    assert not faults, "\n".join(faults)
    assert any(outcome["verdict"] == "pass" for outcome in mine), mine[0]["line"]


def test_few_graphs_are_refused(outcomes):
    verdicts = [outcome["verdict"] for of_case in outcomes["onnx"].values() for outcome in of_case]
    assert verdicts.count("refused") <= MOST_REFUSED * len(verdicts)


@pytest.mark.parametrize("case", load_cases(), ids=lambda case: case.name)
def test_case_in_mslite(case, outcomes):
    faults = [x["line"] for x in outcomes["mslite"][case.name] if x["verdict"] in FAULTS]
    assert not faults, "\n".join(faults)


def test_the_docs_name_the_ops_that_are_for_onnx_only(outcomes):
    listed = op_docs.listed_as_onnx_only()
    unproven = op_docs.converted_ops(translator_table()) - op_docs.passing_ops(outcomes["mslite"])
    measured = op_docs.measure_onnx_only(unproven | listed)
    assert measured == listed, "run python -m tests.ops.op_docs --measure"
