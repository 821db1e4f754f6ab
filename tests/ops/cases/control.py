"""Calls, conditionals, loops and variables, in TensorFlow 1's spelling and in TensorFlow 2's."""

from contextlib import contextmanager

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.ops import control_flow_util

from tests.ops.case import case, raw

v1 = tf.compat.v1


@contextmanager
def switches_and_merges():
    control_flow_util.ENABLE_CONTROL_FLOW_V2 = False
    try:
        yield
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = True


def replayable(d):
    """A Draw of its own, for plain choices."""
    return type(d)(d.name, d.int(0, 2**30))


def program(d, values, depth, kinds, first=None):
    """New values from `values`, through branches and loops nested `depth` deep."""
    kind = first or (d.choice(*kinds, "plain") if depth else "plain")
    if kind == "plain":
        steps = (
            lambda x, y: x,
            lambda x, y: y,
            lambda x, y: tf.tanh(x) + y * 0.5,
            lambda x, y: x * 0.5 - 1.0,
            lambda x, y: tf.maximum(x, y),
        )
        return [d.choice(*steps)(x, d.choice(*values)) for x in values]

    def part():
        seed = d.int(0, 2**30)
        return lambda given=values: program(type(d)(d.name, seed), list(given), depth - 1, kinds)

    # The sum of signs is exact, so that rounding never picks the branch.
    measure = tf.cast(tf.reduce_sum(tf.sign(d.choice(*values))), tf.int32)
    if kind == "cond":
        condition = tf.constant(d.bool()) if d.bool(0.2) else measure > 0
        results = tf.cond(condition, part(), part())
    elif kind == "case":
        results = tf.switch_case(measure, [part() for _ in range(d.int(2, 4))])
    elif kind == "call":
        results = tf.function(part(), autograph=False)(values)
    else:
        body, trips = part(), d.choice(0, 3, measure % 3)
        results = tf.while_loop(
            lambda i, *_: i < trips,
            lambda i, *given: [i + 1, *body(given)],
            [0, *values],
            shape_invariants=[tf.TensorShape([])] + [tf.TensorShape(None)] * len(values),
        )[1:]
    results = tf.nest.flatten(results)
    return program(d, results, depth - 1, kinds) if d.bool(0.3) else results


def operands(d):
    shape = d.shape((0, 2), empty=False)
    return [d.input(d.values(tf.float32, shape, finite=True)) for _ in range(d.int(2, 3))]


KINDS = {"If": "cond", "Case": "case", "While": "loop", "PartitionedCall": "call"}


@case("StatelessIf StatelessCase StatelessWhile PartitionedCall", weight=2)
def nested_functions(d):
    kind = KINDS[d.name.removeprefix("Stateless")]
    return program(replayable(d), operands(d), d.int(1, 3), tuple(KINDS.values()), kind)


@case("BatchFunction")
def batched_call(d):
    x = d.input(d.values(tf.float32, [d.int(1, 3), 2], finite=True))
    scale = d.const(d.values(tf.float32, [2], finite=True))
    function = tf.function(lambda rows: tf.tanh(rows) * scale, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([None, 2]))
    batching = {"num_batch_threads": 1, "max_batch_size": 4, "batch_timeout_micros": 1}
    captured = concrete.captured_inputs
    return d.op(in_tensors=[x], captured_tensors=captured, f=concrete, Tout=[x.dtype], **batching)


@case("Switch", also="Merge", weight=3)
@case("LoopCond", also="Enter Exit NextIteration", weight=3)
def nested_frames(d):
    with switches_and_merges():
        kind = "cond" if d.name == "Switch" else "loop"
        return program(replayable(d), operands(d), d.int(1, 3), ("cond", "loop"), kind)


@case("_SwitchN", weight=2)
def lowered_by_freezing(d):
    values, seed, depth = operands(d), d.int(0, 2**30), d.int(1, 2)

    @tf.function(autograph=False)
    def function(*given):
        return program(type(d)(d.name, seed), list(given), depth, ("cond", "loop"), "case")

    concrete = function.get_concrete_function(*[tf.TensorSpec(x.shape) for x in values])
    frozen = convert_variables_to_constants_v2(concrete)
    return tf.import_graph_def(
        frozen.graph.as_graph_def(),
        dict(zip([x.name for x in frozen.inputs], values)),
        [x.name for x in frozen.outputs],
    )


@case("Merge", tolerance=0)
def merge_tells_its_input(d):
    sides = raw.Switch(data=d.tensor(tf.float32, d.shape()), pred=d.arg(d.bool()))
    arms = [sides.output_false + 1, -sides.output_true]
    return d.op(inputs=arms if d.bool() else arms[::-1])


@case("StatelessIf", tolerance=0)
def condition_of_any_type(d):
    condition = d.tensor(d.dtype(tf.int32, tf.float32, tf.bool), d.shape((0, 2), 0, 2), -1, 1)
    branches = [tf.function(lambda n=n: tf.constant(n)).get_concrete_function() for n in (1, 2)]
    for branch in branches:
        branch.add_to_graph()
    return d.op(
        cond=condition, input=[], Tout=[tf.int32], then_branch=branches[0], else_branch=branches[1]
    )


@case("StatelessWhile", tolerance=0)
def growing_variable(d):
    x = d.tensor(tf.float32, [d.int(1, 3), 2], ranked=True)
    return tf.while_loop(
        lambda grown: tf.shape(grown)[0] < 7,
        lambda grown: [tf.concat([grown, x], 0)],
        [x],
        shape_invariants=[tf.TensorShape([None, None])],
    )


def after(operation, build):
    with tf.control_dependencies([operation]):
        return build()


def resource_holding(value):
    """A variable's handle, and the op that gives it its value."""
    handle = raw.VarHandleOp(dtype=value.dtype, shape=None, shared_name=value.op.name)
    return handle, raw.AssignVariableOp(resource=handle, value=value)


@case("If Case While StatefulPartitionedCall", weight=2)
def bodies_that_assign(d):
    x, step = operands(d)[:2]
    handle, filled = resource_holding(x)

    def add(amount):
        added = raw.AssignAddVariableOp(resource=handle, value=amount)
        return after(added, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.float32))

    count = d.input(d.int(-1, 3))
    constructs = {
        "If": lambda: tf.cond(count > 0, lambda: add(step), lambda: step),
        "Case": lambda: tf.switch_case(count, [lambda: add(step), lambda: x, lambda: add(x)]),
        "While": lambda: tf.while_loop(
            lambda i, _: i < count,
            lambda i, y: [i + 1, tf.cond(tf.not_equal(i, 1), lambda: add(y), lambda: y)],
            [0, step],
            shape_invariants=[tf.TensorShape([]), tf.TensorShape(None)],
        )[1],
        "StatefulPartitionedCall": lambda: tf.function(add, autograph=False)(step),
    }
    y = after(filled, constructs[d.name])
    return [y, after(y, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.float32))]


@case("AssignAddVariableOp AssignSubVariableOp", also="VarHandleOp AssignVariableOp ReadVariableOp")
def resource_updates(d):
    dtype, shape = d.dtype(tf.float32, tf.int32, tf.float64, tf.int64), d.shape()
    handle, filled = resource_holding(d.tensor(dtype, shape, finite=True))
    before = after(filled, lambda: raw.ReadVariableOp(resource=handle, dtype=dtype))
    step = d.tensor(dtype, shape, finite=True)
    updated = after(before, lambda: d.op(resource=handle, value=step))
    return [after(updated, lambda: raw.ReadVariableOp(resource=handle, dtype=dtype)), before]


@case("VarIsInitializedOp VariableShape DisableCopyOnRead", tolerance=0)
def resource_questions(d):
    handle, filled = resource_holding(d.tensor(tf.float32, d.shape()))
    if d.name == "DisableCopyOnRead":
        filled = after(filled, lambda: d.op(resource=handle))
        return after(filled, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.float32))
    argument = "input" if d.name == "VariableShape" else "resource"
    return after(filled, lambda: d.op(**{argument: handle}))


def reference_holding(value, make=raw.VariableV2):
    variable = make(shape=None, dtype=value.dtype)
    return raw.Assign(ref=variable, value=value, validate_shape=False)


@case("AssignAdd AssignSub", also="VariableV2 Assign")
def reference_updates(d):
    dtype, shape = d.dtype(tf.float32, tf.int32, tf.float64, tf.int64), d.shape()
    variable = reference_holding(d.tensor(dtype, shape, finite=True))
    return d.op(ref=variable, value=d.tensor(dtype, shape, finite=True)) * 2


@case("Variable", also="RefIdentity IsVariableInitialized", tolerance=0)
def oldest_variable(d):
    variable = reference_holding(d.tensor(tf.float32, d.shape()), d.op)
    return [-raw.RefIdentity(input=variable), raw.IsVariableInitialized(ref=variable)]


@case("TemporaryVariable", also="DestroyTemporaryVariable")
def temporary(d):
    x, y = operands(d)[:2]
    variable = d.op(shape=d.feeds[x.name].shape, dtype=tf.float32, var_name="sum")
    total = raw.AssignAdd(ref=raw.Assign(ref=variable, value=x), value=y)
    return raw.DestroyTemporaryVariable(ref=total, var_name="sum")


@case("RefSwitch", also="RefMerge")
def branch_on_reference(d):
    x, step = operands(d)[:2]
    sides = d.op(data=reference_holding(x), pred=d.arg(d.bool()))
    arms = [sides.output_false, raw.AssignAdd(ref=sides.output_true, value=step)]
    return -raw.RefMerge(inputs=arms).output


@case("RefEnter", also="RefExit RefNextIteration")
def loop_on_reference(d):
    x, step = operands(d)[:2]
    trips = d.arg(d.int(0, 3))
    with switches_and_merges():
        return -v1.while_loop(
            lambda i, _: i < trips,
            lambda i, variable: [i + 1, raw.AssignAdd(ref=variable, value=step)],
            [0, reference_holding(x)],
        )[1]
