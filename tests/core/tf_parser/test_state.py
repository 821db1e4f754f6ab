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
