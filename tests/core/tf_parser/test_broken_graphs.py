"""Graphs that break TensorFlow's rules, and nodes that cannot be converted."""

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format

X = """node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
             attr { key: "shape" value { shape { dim { size: 2 } } } } }"""
FLAG = """node { name: "p" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }"""
FRAME = 'attr { key: "frame_name" value { s: "f" } }'


def node(name, op, *inputs, attrs="", field="node"):
    listed = " ".join(f'input: "{given}"' for given in inputs)
    return f'{field} {{ name: "{name}" op: "{op}" {listed} {attrs} }}'


def function(name, *nodes):
    """Of one argument, `a`; gives node `r`."""
    signature = f'name: "{name}" input_arg {{ name: "a" }} output_arg {{ name: "out" }}'
    body = " ".join(node(*parts, field="node_def") for parts in nodes)
    result = 'ret { key: "out" value: "r:output:0" }'
    return f"library {{ function {{ signature {{ {signature} }} {body} {result} }} }}"


def graph_of(*parts):
    graph = tf.compat.v1.GraphDef()
    for part in (X, FLAG, *parts):
        text_format.Merge(part, graph)
    return graph


BROKEN = {
    "cycle": ([node("y", "Add", "x", "z"), node("z", "Neg", "y")], "cycle"),
    "cycle of identities": ([node("y", "Identity", "z"), node("z", "Identity", "y")], "cycle"),
    "cycle of control": ([node("y", "Neg", "x", "^z"), node("z", "NoOp", "^y")], "cycle"),
    "missing input": ([node("y", "Add", "x", "xx")], "its input 'xx' is not in the graph"),
    "missing output": ([node("y", "Neg", "x:3")], "'x'"),
    "too few inputs": ([node("y", "Add", "x")], "needs more"),
    "one name twice": ([node("y", "Neg", "x"), node("y", "Abs", "x")], "two nodes have this name"),
    "missing function": (
        [node("y", "PartitionedCall", "x", attrs='attr { key: "f" value { func { name: "g" } } }')],
        "the function 'g' is not in the model",
    ),
    "recursion": (
        [node("y", "f", "x"), function("f", ("r", "g", "a")), function("g", ("r", "f", "a"))],
        "the function 'f' calls itself",
    ),
    "exit without a frame": ([node("y", "Exit", "x")], "no loop's frame"),
    "frame without a condition": (
        [node("e", "Enter", "x", attrs=FRAME), node("y", "Exit", "e")],
        "no LoopCond",
    ),
    "loop without an enter": (
        [node("y", "Merge", "x", "n"), node("n", "NextIteration", "y")],
        "one Enter and one NextIteration",
    ),
    "both sides of a switch": (
        [node("s", "Switch", "x", "p"), node("y", "Add", "s", "s:1")],
        "different branches",
    ),
    "merge without a switch": ([node("y", "Merge", "x", "x")], "not the branches of one condition"),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_graph_is_refused_with_its_cause(thaw, fault):
    parts, message = BROKEN[fault]
    assert message in thaw.refusal(graph_of(*parts), "--outputs", "y")


def test_a_function_is_called_by_its_name(thaw):
    graph = graph_of(node("y", "f", "x"), function("f", ("r", "Neg", "a")))
    x = np.array([1, -2], np.float32)
    thaw.convert(graph, "--outputs", "y").assert_gives({"x:0": x}, {"y:0": -x})


def test_calls_that_double_at_each_level_meet_the_limit(thaw):
    levels = [
        function(f"f{n}", ("h", f"f{n + 1}", "a"), ("r", f"f{n + 1}", "h:output:0"))
        for n in range(60)
    ]
    graph = graph_of(node("y", "f0", "x"), *levels, function("f60", ("r", "Identity", "a")))
    assert "limit-exceeded" in thaw.refusal(graph, "--outputs", "y")


def test_all_unsupported_nodes_are_reported_and_none_that_follow_from_them(thaw):
    graph = graph_of(
        node("first", "Mystery", "x"),
        node("between", "Neg", "first"),
        node("call", "f", "between"),
        node("y", "Riddle", "call"),
        node("dead", "Unneeded", "x"),
        function("f", ("r", "Puzzle", "a")),
    )
    message = thaw.refusal(graph, "--outputs", "y")
    assert message.count("unsupported-op") == 3
    assert all(name in message for name in ("'first'", "'call/r'", "'y'"))
    assert "between" not in message and "dead" not in message


def test_an_unsupported_node_in_a_branch_that_folds_does_no_harm(thaw):
    graph = graph_of(
        node("s", "Switch", "x", "p"),
        node("train", "Mystery", "s:1"),
        node("y", "Merge", "s", "train"),
    )
    assert "'train'" in thaw.refusal(graph, "--outputs", "y")
    x = np.array([1, -2], np.float32)
    converted = thaw.convert(graph, "--outputs", "y", "--set-input", "p=false")
    converted.assert_gives({"x:0": x}, {"y:0": x})


@pytest.mark.parametrize(
    ("broken", "message"),
    [(("r", "Switch", "a"), "lacks an input"), (("r", "AddN", "a", "a", "b"), "not in the graph")],
)
def test_a_broken_function_is_refused_at_each_of_its_calls(thaw, broken, message):
    calls = [node(f"call{n}", "f", "x") for n in range(9)]
    total = node("y", "AddN", *(f"call{n}" for n in range(9)))
    graph = graph_of(*calls, total, function("f", broken))
    graph.library.function[0].ret["out"] = "r"
    assert message in thaw.refusal(graph, "--outputs", "y")
