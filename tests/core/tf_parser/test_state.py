"""Variables that a run writes."""

import numpy as np
import pytest
import tensorflow as tf

X = np.array([1, 2], np.float32)


@pytest.fixture
def save(tmp_path):
    """Saves `serve(module, x)`, where module.total and module.calls are variables."""

    def save(serve):
        module = tf.Module()
        module.total = tf.Variable([10.0, 20.0], name="total")
        module.calls = tf.Variable(0, name="calls")
        spec = tf.TensorSpec([2], tf.float32, name="x")
        function = tf.function(lambda x: {"y": serve(module, x)}, input_signature=[spec])
        tf.saved_model.save(module, tmp_path / "saved", function)
        return tmp_path / "saved"

    return save


def accumulate(module, x):
    return module.total.assign_add(x) * 2


def test_state_that_carries_is_refused_with_both_ways_out(thaw, save):
    message = thaw.refusal(save(accumulate))
    assert all(word in message for word in ("'total'", "--expose-state", "--reset-state"))


def test_reset_state_starts_each_run_from_the_saved_value(thaw, save):
    thaw.check_saved_model(save(accumulate), {"x": X}, "--reset-state")


def test_exposed_state_goes_out_and_comes_back_in(thaw, save):
    folder = save(accumulate)
    converted = thaw.convert(folder, "--expose-state")
    loaded = tf.saved_model.load(folder)
    state = {}
    for _ in range(3):
        got = converted.run({"x": X, **state})
        np.testing.assert_array_equal(got["y"], loaded.signatures["serving_default"](x=X)["y"])
        state = {"total:in": got["total:out"]}


def test_a_variable_that_is_written_before_it_is_read_carries_nothing(thaw, save):
    def overwrite(module, x):
        module.total.assign(x * 3)
        return module.total + 1

    thaw.check_saved_model(save(overwrite), {"x": X})


def test_a_counter_that_no_output_reads_carries_nothing(thaw, save):
    def count(module, x):
        module.calls.assign_add(1)
        return x + module.total

    thaw.check_saved_model(save(count), {"x": X})


def test_a_write_that_only_a_later_run_makes_is_seen(thaw, save):
    def from_second_call(module, x):
        if module.calls > 0:
            module.total.assign_add(x)
        module.calls.assign_add(1)
        return module.total + 0.0

    def serve(module, x):
        return tf.autograph.to_graph(from_second_call)(module, x)

    outputs = thaw.convert(save(serve), "--expose-state").model.graph.output
    assert {end.name for end in outputs} == {"y", "calls:out", "total:out"}


def test_an_unsupported_write_after_the_last_read_is_not_ignored(thaw, save):
    def train(module, x):
        y = module.total + x
        tf.raw_ops.ResourceApplyGradientDescent(var=module.total.handle, alpha=0.1, delta=y)
        return y

    assert "carried-state" in thaw.refusal(save(train))


def test_a_graph_def_with_variables_is_refused_as_unfrozen(thaw):
    with tf.Graph().as_default() as graph:
        tf.compat.v1.placeholder(tf.float32, [2]) * tf.Variable([1.0, 2.0], name="w")
    assert "no value for 'w'" in thaw.refusal(graph)


def test_exposed_state_may_grow(thaw, tmp_path):
    module = tf.Module()
    module.seen = tf.Variable([0.0], shape=[None], name="seen")

    @tf.function(input_signature=[tf.TensorSpec([2], tf.float32, name="x")])
    def remember(x):
        return {"y": module.seen.assign(tf.concat([module.seen, x], 0))}

    tf.saved_model.save(module, tmp_path / "saved", remember)
    converted = thaw.convert(tmp_path / "saved", "--expose-state")
    first = converted.run({"x": X})
    assert converted.run({"x": X, "seen:in": first["seen:out"]})["y"].tolist() == [0, 1, 2, 1, 2]


def test_a_write_to_a_variable_that_a_branch_picks_is_not_lost(thaw, save):
    def pick(module, x):
        handle = module.total.handle
        other = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[2], shared_name="other")
        picked = tf.cond(x[0] > 0, lambda: handle, lambda: other)
        with tf.control_dependencies([tf.raw_ops.AssignVariableOp(resource=picked, value=x)]):
            return module.total + 1

    assert "decided at run time" in thaw.refusal(save(pick), "--reset-state")


@pytest.mark.parametrize("taken", [False, True])
def test_what_a_merge_waits_for_runs_only_with_its_branch(thaw, taken):
    raw = tf.raw_ops
    with tf.Graph().as_default() as graph:
        flag = tf.compat.v1.placeholder(tf.bool, [], name="flag")
        total = raw.Assign(ref=raw.VariableV2(shape=[], dtype=tf.float32), value=1.0)
        with tf.control_dependencies([total]):
            pivots = [tf.identity(side) for side in raw.Switch(data=flag, pred=flag)]
        with tf.control_dependencies(pivots[1:]):
            added = raw.AssignAdd(ref=total, value=5.0)
        with tf.control_dependencies([added]):
            done = raw.Merge(inputs=pivots).output
        with tf.control_dependencies([done]):
            tf.negative(total, name="y")
    thaw.check_graph(graph, {"flag:0": np.array(taken)}, ["y:0"])


def test_a_long_chain_of_branches_that_write_converts(thaw):
    tf.compat.v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default() as graph:
            n = tf.compat.v1.placeholder(tf.int32, [], name="n")
            total = tf.Variable(1.0)
            arms = [(tf.equal(n, i), lambda i=i: total.assign_add(float(i))) for i in range(24)]
            with tf.control_dependencies([total.initializer]):
                tf.identity(tf.case(arms, total.read_value), name="y")
    finally:
        tf.compat.v1.enable_control_flow_v2()
    thaw.check_graph(graph, {"n:0": np.array(20, np.int32)}, ["y:0"])


def test_the_refusal_of_state_names_a_flag_that_may_guard_it(thaw, tmp_path):
    module = tf.Module()
    module.mean = tf.Variable([1.0, 2.0])

    @tf.function(input_signature=[tf.TensorSpec([], tf.bool, name="training")])
    def serve(training):
        return {"y": tf.cond(training, lambda: module.mean.assign_add(X), module.mean.read_value)}

    tf.saved_model.save(module, tmp_path / "saved", serve)
    assert "--set-input 'training=false'" in thaw.refusal(tmp_path / "saved")
    thaw.convert(tmp_path / "saved", "--set-input", "training=false").assert_gives({}, {"y": X})
