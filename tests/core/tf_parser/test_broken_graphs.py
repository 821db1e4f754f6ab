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


def test_a_refusal_names_its_op_once(thaw):
    graph = graph_of(node("m", "Pack", "x", "x", "x"), node("y", "MatMul", "m", "m"))
    assert "(MatMul): cannot multiply" in thaw.refusal(graph, "--outputs", "y")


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


def test_nesting_is_counted_where_a_frame_is_first_entered_from_further_out(thaw):
    """Each loop lies in many branches, but takes its variable from before them."""
    graph = graph_of()
    frame = {"frame_name": tf.compat.v1.AttrValue(s=b"f")}

    def add(name, op, *inputs, **options):
        return graph.node.add(name=name, op=op, input=inputs, **options).name

    x, flag, result = "x", "p", "y"
    for level in range(95):
        inner = x
        for depth in range(195 - 2 * level):
            switch = add(f"switch{level}_{depth}", "Switch", inner, flag)
            add(result, "Merge", switch, f"taken{level}_{depth}")
            inner, result = f"{switch}:1", f"taken{level}_{depth}"
        pivot = add(f"pivot{level}", "Identity", inner)
        flag = add(f"flag{level}", "Enter", flag, f"^{pivot}", attr=frame)
        first = add(f"first{level}", "Enter", x, attr=frame)
        variable = add(f"variable{level}", "Merge", first, f"next{level}")
        switch = add(f"sides{level}", "Switch", variable, add(f"go{level}", "LoopCond", flag))
        add(result, "Exit", switch)
        x, result = f"{switch}:1", f"body{level}"
        add(f"next{level}", "NextIteration", result)
    add(result, "Neg", x)
    assert "nested more than 100 deep" in thaw.refusal(graph, "--outputs", "y")


def test_many_conditionals_may_take_their_flag_through_a_long_chain_of_copies(thaw):
    graph, count = graph_of(node("p0", "Identity", "p"), node("y0", "Neg", "x")), 20_000
    for i in range(count):
        graph.node.add(name=f"p{i + 1}", op="Identity", input=[f"p{i}"])
        graph.node.add(name=f"sides{i}", op="Switch", input=[f"y{i}", f"p{count}"])
        graph.node.add(name=f"y{i + 1}", op="Merge", input=[f"sides{i}:0", f"sides{i}:1"])
    assert thaw.convert(graph, "--outputs", f"y{count}").op_types == ["Neg"]


def test_a_negative_length_of_a_transform_is_refused(thaw):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None], "x")
        tf.raw_ops.RFFT(input=x, fft_length=tf.constant([4], name="length"), name="y")
    graph_def = graph.as_graph_def()
    graph_def.node[1].attr["value"].tensor.CopyFrom(tf.make_tensor_proto([-4]))
    assert "'fft_length' is negative" in thaw.refusal(graph_def, "--outputs", "y")


def test_a_fused_padded_convolution_takes_one_image_as_its_kernel_does(thaw):
    with tf.Graph().as_default() as graph:
        tf.raw_ops.FusedPadConv2D(
            input=tf.compat.v1.placeholder(tf.float32, [None, 4, 4, 1], "x"),
            paddings=[[0, 0], [1, 1], [1, 1], [0, 0]],
            filter=np.ones([3, 3, 1, 1], np.float32),
            mode="REFLECT",
            strides=[1, 1, 1, 1],
            padding="VALID",
            name="y",
        )
    images = np.arange(32, dtype=np.float32).reshape([2, 4, 4, 1])
    converted = thaw.check_graph(graph, {"x:0": images[:1]}, ["y:0"])
    with pytest.raises(Exception, match="cannot be reshaped"):
        converted.run({"x:0": images})
    assert "reads the first alone" in thaw.refusal(graph, "--inputs", "x:0[2,4,4,1]")


STEP = {"alpha": 0.5, "l1": 0.1, "l2": 0.2}


def reference_after_refused_update(x):
    variable = tf.raw_ops.VariableV2(shape=[2], dtype=tf.float32)
    start = tf.raw_ops.Assign(ref=variable, value=x)
    return variable, tf.raw_ops.ApplyProximalGradientDescent(var=start, delta=x, **STEP)


def resource_after_refused_update(x):
    variable = tf.raw_ops.VarHandleOp(shape=[2], dtype=tf.float32)
    with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=variable, value=x)]):
        update = tf.raw_ops.ResourceApplyProximalGradientDescent(var=variable, delta=x, **STEP)
    return variable, update


def read_after_adding(variable, x):
    with tf.control_dependencies([tf.raw_ops.AssignAddVariableOp(resource=variable, value=x)]):
        return tf.raw_ops.ReadVariableOp(resource=variable, dtype=tf.float32)


@pytest.mark.parametrize(
    ("update", "read"),
    [
        (reference_after_refused_update, tf.multiply),
        (reference_after_refused_update, lambda v, x: tf.raw_ops.AssignAdd(ref=v, value=x)),
        (resource_after_refused_update, read_after_adding),
        (
            resource_after_refused_update,
            lambda v, x: x * tf.raw_ops.ResourceGather(resource=v, indices=1, dtype=tf.float32),
        ),
    ],
)
def test_a_refused_update_is_blamed_and_not_its_reader(thaw, update, read):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [2], "x")
        variable, step = update(x)
        with tf.control_dependencies([step]):
            tf.identity(read(variable, x), "y")
    refusal = thaw.refusal(graph, "--outputs", "y", "--reset-state")
    assert refusal.count("error:") == 1 and "ProximalGradientDescent" in refusal, refusal
