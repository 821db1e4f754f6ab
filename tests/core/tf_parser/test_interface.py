"""Which tensors become inputs and outputs, and under which names, shapes and layouts."""

import json

import numpy as np
import pytest
import tensorflow as tf

from tests.support.tensorflow_judge import run_graph_def

v1 = tf.compat.v1
X = np.array([[1, -2, 3], [-4, 5, 6]], np.float32)
IMAGE = np.random.default_rng(0).normal(size=(2, 6, 5, 3)).astype(np.float32)
KERNEL = np.random.default_rng(1).normal(size=(3, 3, 3, 4)).astype(np.float32)


def names(ends):
    return [end.name for end in ends]


def dims(end):
    return [dim.dim_param or dim.dim_value for dim in end.type.tensor_type.shape.dim]


@pytest.fixture
def graph():
    with tf.Graph().as_default() as graph:
        yield graph


def convolution(shape=(None, 6, 5, 3)):
    image = v1.placeholder(tf.float32, shape, name="image")
    tf.nn.relu(tf.nn.conv2d(image - 1, KERNEL, 1, "SAME"), name="features")


def test_finds_the_ends_among_savers_assertions_and_summaries(thaw, graph):
    x = v1.placeholder(tf.float32, [None, 3], name="x")
    v1.placeholder(tf.float32, [], name="unused")
    tf.debugging.assert_positive(x).mark_used()
    v1.summary.histogram("inputs", x)
    v1.train.Saver([tf.Variable(1.0)])
    tf.no_op()
    tf.math.top_k(tf.stop_gradient(x), 2, name="top")
    converted = thaw.convert(graph)
    assert names(converted.model.graph.input) == ["x:0"]
    converted.assert_gives(
        {"x:0": X}, run_graph_def(graph.as_graph_def(), {"x:0": X}, ["top:0", "top:1"])
    )


def test_a_loops_counter_and_a_branchs_pivots_are_no_outputs(thaw, graph):
    v1.disable_control_flow_v2()
    try:
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        doubled = v1.while_loop(lambda i, _: i < 2, lambda i, y: [i + 1, y * 2], [0, x])[1]
        tf.identity(tf.cond(tf.size(x) > 3, lambda: doubled, lambda: x), name="y")
    finally:
        v1.enable_control_flow_v2()
    thaw.convert(graph).assert_gives({"x:0": X}, {"y:0": X * 4})


def test_nodes_may_come_in_any_order(thaw, graph):
    convolution()
    backwards = tf.compat.v1.GraphDef(node=reversed(graph.as_graph_def().node))
    thaw.check_graph(backwards, {"image:0": IMAGE}, ["features:0"])


def test_cuts_at_any_tensor_and_keeps_the_order_given(thaw, graph):
    x = v1.placeholder(tf.float32, [None, 6], name="x")
    left, right = tf.split(x, 2, 1, name="halves")
    tf.exp(tf.add(tf.sin(left, name="sine"), right, name="sum"))
    converted = thaw.check_graph(graph, {"halves:1": X, "halves:0": -X}, ["sum:0", "sine:0"])
    assert names(converted.model.graph.input) == ["halves:1", "halves:0"]
    assert names(converted.model.graph.output) == ["sum:0", "sine:0"]
    assert dims(converted.model.graph.input[0]) == ["batch", 3]


def test_a_named_input_stays_though_nothing_needs_it(thaw, graph):
    convolution()
    v1.placeholder(tf.int32, [2], name="spare")
    converted = thaw.convert(graph, "--inputs", "spare,image")
    assert names(converted.model.graph.input) == ["spare:0", "image:0"]


def test_a_given_shape_replaces_the_declared_one(thaw, graph):
    convolution((1, 224, 224, 3))
    converted = thaw.convert(graph, "--inputs", "image:0[-1,6,5,3]")
    assert dims(converted.model.graph.output[0]) == ["batch", 6, 5, 4]


def test_an_old_placeholder_without_a_shape_gets_its_rank_from_its_users(thaw, graph):
    convolution(None)
    old = graph.as_graph_def()
    old.versions.producer = 0
    old.node[0].attr["shape"].shape.Clear()
    converted = thaw.check_graph(old, {"image:0": IMAGE}, ["features:0"])
    assert len(dims(converted.model.graph.input[0])) == 4


def test_channels_first_ends_leave_no_transpose(thaw, graph):
    convolution()
    want = run_graph_def(graph.as_graph_def(), {"image:0": IMAGE}, ["features:0"])["features:0"]
    flags = (
        "--inputs-as-nchw image:0 --outputs-as-nchw features --rename-inputs a --rename-outputs b"
    )
    converted = thaw.convert(graph, *flags.split())
    converted.assert_gives({"a": IMAGE.transpose(0, 3, 1, 2)}, {"b": want.transpose(0, 3, 1, 2)})
    assert "Transpose" not in converted.op_types


def test_the_report_tells_the_layout_of_an_image(thaw, graph):
    convolution()
    report = thaw.convert(graph).report
    assert [report[side][0]["layout"] for side in ("inputs", "outputs")] == ["NHWC", "NHWC"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--outputs featuers:0", "did you mean 'features'?"),
        ("--inputs imgae", "did you mean 'image'?"),
        ("--outputs features:1", "no output 1"),
        ("--inputs-as-nchw features", "not an input"),
        ("--rename-inputs a,b", "2 new names were given for 1 inputs"),
        ("--rename-inputs a --rename-outputs a", "stands for two tensors"),
        ("--use-default image", "not a PlaceholderWithDefault"),
        ("--inputs image:0[1,6,5,7]", "7 channels"),
    ],
)
def test_options_that_do_not_fit_are_refused(thaw, graph, flags, message):
    convolution()
    assert message in thaw.refusal(graph, *flags.split())


def test_a_needed_placeholder_that_is_not_named_is_refused(thaw, graph):
    tf.add(*[v1.placeholder(tf.float32, [], name=name) for name in ("x", "bias")])
    message = thaw.refusal(graph, "--inputs", "x:0")
    assert "'bias'" in message and "missing-input" in message


class TestTrainingFlag:
    @pytest.fixture(autouse=True)
    def model(self, graph):
        x = v1.placeholder(tf.float32, [None, 3], name="x")
        training = v1.placeholder_with_default(False, [], name="training")
        tf.identity(tf.cond(training, lambda: x + 1, lambda: -x), name="y")

    def test_is_an_optional_input(self, thaw, graph):
        converted = thaw.convert(graph)
        converted.assert_gives({"x:0": X}, {"y:0": -X})
        converted.assert_gives({"x:0": X, "training:0": np.array(True)}, {"y:0": X + 1})

    @pytest.mark.parametrize(
        ("flags", "want"),
        [
            ("--use-default training", -X),
            ("--inputs x:0", -X),
            ("--set-input training=false", -X),
            ("--set-input training:0=True", X + 1),
        ],
    )
    def test_folds_its_branches_once_fixed(self, thaw, graph, flags, want):
        converted = thaw.convert(graph, *flags.split())
        converted.assert_gives({"x:0": X}, {"y:0": want})
        assert names(converted.model.graph.input) == ["x:0"] and "If" not in converted.op_types

    def test_can_be_made_required(self, thaw, graph):
        model = thaw.convert(graph, "--ignore-default", "training").model.graph
        assert "training:0" in names(model.input) and "training:0" not in names(model.initializer)


@pytest.mark.parametrize(
    ("shape", "text", "want"),
    [
        ([], "2", 2),
        ([2], "7", [7, 7]),
        ([None], "1, 2,3", [1, 2, 3]),
        (None, "[[1, 2], [3, 4], [5, 6]]", [[1, 2], [3, 4], [5, 6]]),
        ([2, 2], "[1,2,3,4]", [[1, 2], [3, 4]]),
        ([2], "[1,2,3]", None),
        ([], "0.5", None),
        ([], "3000000000", None),
    ],
)
def test_values_for_fixed_inputs(thaw, graph, shape, text, want):
    tf.identity(v1.placeholder(tf.int32, shape, name="n"), name="y")
    if want is None:
        assert "is not a value of type int32" in thaw.refusal(graph, "--set-input", f"n={text}")
    else:
        converted = thaw.convert(graph, "--set-input", f"n={text}")
        converted.assert_gives({}, {"y:0": np.array(want, np.int32)})


def test_a_fixed_uint64_takes_its_whole_range_and_no_more(thaw, graph):
    tf.identity(v1.placeholder(tf.uint64, [], name="n"), name="y")
    converted = thaw.convert(graph, "--set-input", f"n={2**64 - 1}")
    converted.assert_gives({}, {"y:0": np.array(2**64 - 1, np.uint64)})
    assert "is not a value of type uint64" in thaw.refusal(graph, "--set-input", "n=-1")


def test_the_refusal_of_a_parser_inside_a_saved_model_names_the_cut(thaw, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="records")])
    def serve(records):
        x = tf.io.parse_example(records, {"x": tf.io.FixedLenFeature([3], tf.float32)})["x"]
        return {"y": x * module.scale}

    module = tf.Module()
    module.scale = tf.Variable(3.0)
    tf.saved_model.save(module, tmp_path / "saved", serve)
    inspection = json.loads(thaw("inspect", tmp_path / "saved", "--json").stdout)
    (diagnostic,) = inspection["diagnostics"]
    assert diagnostic["code"] == "input-pipeline"
    tensor = diagnostic["remedy"].split("'")[1]
    converted = thaw.convert(tmp_path / "saved", "--inputs", tensor)
    assert names(converted.model.graph.input) == [tensor]
    converted.assert_gives({tensor: X}, {"y": X * 3})


@pytest.mark.parametrize("lowered", [False, True])
def test_the_refusal_of_a_decoder_in_a_loop_names_a_cut_after_it(thaw, graph, lowered):
    if lowered:
        v1.disable_control_flow_v2()
    try:
        files = v1.placeholder(tf.string, [None])
        images = tf.map_fn(lambda f: tf.io.decode_png(f, 3), files, fn_output_signature=tf.uint8)
    finally:
        v1.enable_control_flow_v2()
    tf.cast(images, tf.float32, name="y")
    assert f"--inputs '{images.name}'" in thaw.refusal(graph, "--outputs", "y")
    thaw.check_graph(graph, {images.name: np.ones((2, 4, 5, 3), np.uint8)}, ["y:0"])


def test_a_cut_after_a_queue_has_the_shape_of_its_elements(thaw, graph):
    tf.exp(v1.train.batch([tf.zeros([3])], 2, name="rows"))
    assert dims(thaw.convert(graph, "--inputs", "rows").model.graph.input[0]) == ["batch", 3]


def test_a_cut_at_an_output_that_does_not_exist_is_refused(thaw, graph):
    convolution()
    assert "the number after the colon" in thaw.refusal(graph, "--inputs", "Conv2D:3")


def test_what_a_loss_leaves_unused_is_no_output(thaw, graph):
    x = v1.placeholder(tf.float32, [None, 3])
    labels = v1.placeholder(tf.int32, [None])
    v1.summary.tensor_summary("loss", tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x))
    tf.exp(x, name="y")
    assert names(thaw.convert(graph).model.graph.output) == ["y:0"]


def save_with_keys(graph, folder, *input_keys):
    convolution()
    inputs = dict.fromkeys(input_keys, graph.get_tensor_by_name("image:0"))
    with v1.Session() as session:
        outputs = {"result": graph.get_tensor_by_name("features:0")}
        v1.saved_model.simple_save(session, str(folder), inputs, outputs)
    return folder


def test_a_key_may_be_spelt_as_a_tensor(thaw, graph, tmp_path):
    flags = "--inputs pixels:0[1,6,5,3] --outputs result:0 --inputs-as-nchw pixels:0"
    model = thaw.convert(save_with_keys(graph, tmp_path / "saved", "pixels"), *flags.split()).model
    assert names([*model.graph.input, *model.graph.output]) == ["pixels", "result"]
    assert dims(model.graph.input[0]) == [1, 3, 6, 5]


def test_an_unknown_name_is_answered_with_the_keys_of_the_signature(thaw, graph, tmp_path):
    folder = save_with_keys(graph, tmp_path / "saved", "input_layer_1")
    message = thaw.refusal(folder, "--inputs", "input")
    assert "did you mean 'input_layer_1'?" in message
    assert "takes 'input_layer_1' and gives 'result'" in message


def test_two_keys_for_one_tensor_become_one_input_with_a_warning(thaw, graph, tmp_path):
    converted = thaw.convert(save_with_keys(graph, tmp_path / "saved", "a", "b"))
    assert names(converted.model.graph.input) == ["b"]
    assert "'a' and 'b'" in converted.report["diagnostics"][0]["message"]


def test_a_name_inside_a_call_is_suggested_with_its_calls(thaw, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None, 3], name="x")])
    def serve(x):
        return {"y": tf.exp(tf.negative(x, name="hidden"))}

    tf.saved_model.save(tf.Module(), tmp_path / "saved", {"a": serve, "b": serve})
    flags = (tmp_path / "saved", "--signature", "b", "--outputs")
    tensor = thaw.refusal(*flags, "hidden").split("did you mean '")[1].split("'")[0] + ":0"
    thaw.convert(*flags, tensor).assert_gives({"x": X}, {tensor: -X})


def test_the_saver_of_a_model_without_signatures_is_not_taken_for_the_model(thaw, tmp_path):
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    tf.saved_model.save(module, tmp_path / "saved")
    assert "has no signature" in thaw.refusal(tmp_path / "saved")
