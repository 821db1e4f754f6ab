"""SavedModels and checkpoints from each generation of TensorFlow, whole and damaged."""

import shutil

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from tests.core.tf_parser.saved_models import rewrite_as_text
from tests.support.tensorflow_judge import session

v1 = tf.compat.v1
X = np.random.default_rng(0).normal(size=[2, 4]).astype(np.float32)
W = np.random.default_rng(1).normal(size=[4, 300]).astype(np.float32)
SHARD = "variables/variables.data-00000-of-00001"


class Linear(tf.Module):
    def __init__(self, weights=W):
        self.w = tf.Variable(weights)
        self.unused = tf.Variable([7.0] * 50)

    @tf.function(input_signature=[tf.TensorSpec([None, 4], name="x")])
    def serve(self, x):
        return {"y": x @ self.w}

    @tf.function(input_signature=[tf.TensorSpec([None, 4], name="x")])
    def negate(self, x):
        return {"a/b.c": -x}


def save_linear(folder, weights=W, **options):
    module = Linear(weights)
    tf.saved_model.save(module, folder, module.serve, tf.saved_model.SaveOptions(**options))
    return folder


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return save_linear(tmp_path_factory.mktemp("saved"))


@pytest.fixture
def saved(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "saved")


def flip_a_bit(path, found):
    content = bytearray(path.read_bytes())
    content[content.index(found)] ^= 1
    path.write_bytes(content)


def linear_v1(partitioner=None, use_resource=False):
    x = v1.placeholder(tf.float32, [None, 4], "x")
    w = v1.get_variable("w", W.shape, partitioner=partitioner, use_resource=use_resource)
    return x, tf.matmul(x, w, name="y")


def signature(x, y):
    return {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}


@pytest.mark.parametrize("name", [".", "saved_model.pb"])
def test_tf2(thaw, saved, name):
    thaw.convert(saved / name).assert_gives({"x": X}, {"y": X @ W})


def test_tf2_as_text(thaw, saved):
    rewrite_as_text(saved)
    thaw.convert(saved).assert_gives({"x": X}, {"y": X @ W})


def test_tf2_through_its_saver(thaw, saved):
    binary = saved / "saved_model.pb"
    message = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    message.meta_graphs[0].ClearField("object_graph_def")
    binary.write_bytes(message.SerializeToString())
    thaw.convert(saved).assert_gives({"x": X}, {"y": X @ W})


def test_variable_split_over_shards(thaw, tmp_path):
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=1000)
    folder = save_linear(tmp_path / "saved", experimental_sharding_callback=policy)
    assert len(list(folder.glob("variables/*.data-*"))) > 3
    thaw.convert(folder).assert_gives({"x": X}, {"y": X @ W})


@pytest.mark.parametrize("dtype", [tf.float16, tf.float64, tf.int64, tf.bool, tf.string])
def test_variable_types(thaw, tmp_path, dtype):
    value = ["a", "", "é" * 200] if dtype == tf.string else tf.cast([3, 0, 1], dtype)
    module = tf.Module()
    module.v = tf.Variable(value)
    serve = tf.function(lambda i: tf.gather(module.v, i)).get_concrete_function(
        tf.TensorSpec([None], tf.int32)
    )
    tf.saved_model.save(module, tmp_path / "saved", serve)
    thaw.check_saved_model(tmp_path / "saved", {"i": np.int32([2, 1, 0])})


@pytest.mark.parametrize("how", ["keras2", "keras3_export", "keras3_save"])
def test_keras(thaw, tmp_path, how):
    if how == "keras2":
        import tf_keras as keras
    else:
        import keras
    x = keras.Input([4], name="x")
    hidden = keras.layers.Dense(4, bias_initializer="random_normal")(x)
    model = keras.Model(x, keras.layers.Dense(4)(keras.layers.BatchNormalization()(hidden)))
    if how == "keras3_export":
        model.export(tmp_path / "saved")
    else:
        tf.saved_model.save(model, tmp_path / "saved")
    converted = thaw.convert(tmp_path / "saved")
    (y,) = converted.run({converted.model.graph.input[0].name: X}).values()
    np.testing.assert_allclose(y, model(X).numpy(), rtol=1e-5, atol=2e-6)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_tf1(thaw, tmp_path, as_text, use_resource, axis):
    partitioner = None if axis is None else v1.fixed_size_partitioner(3, axis)
    with session(tf.Graph()) as running:
        x, y = linear_v1(partitioner, use_resource)
        running.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(tmp_path / "saved"))
        builder.add_meta_graph_and_variables(running, ["serve"], signature(x, y))
        builder.save()
    if as_text:
        rewrite_as_text(tmp_path / "saved")
    thaw.check_saved_model(tmp_path / "saved", {"x": X})


def save_tagged(folder, *tag_sets):
    """Graph number n adds n."""
    builder = v1.saved_model.Builder(str(folder))
    for number, tags in enumerate(tag_sets):
        with session(tf.Graph()) as running:
            x = v1.placeholder(tf.float32, [None, 4])
            if number == 0:
                builder.add_meta_graph_and_variables(running, tags, signature(x, x + number))
            else:
                builder.add_meta_graph(tags, signature(x, x + number))
    builder.save()
    return folder


def test_tags(thaw, tmp_path):
    folder = save_tagged(tmp_path / "saved", ["train"], ["serve", "gpu"], ["serve"])
    thaw.convert(folder).assert_gives({"x": X}, {"y": X + 2})
    thaw.convert(folder, "--tag", "serve,gpu").assert_gives({"x": X}, {"y": X + 1})
    assert "'train', 'gpu,serve', 'serve'" in thaw.refusal(folder, "--tag", "gpu")


def test_unclear_tags(thaw, tmp_path):
    assert "'train', 'eval'" in thaw.refusal(save_tagged(tmp_path / "saved", ["train"], ["eval"]))


def test_signatures(thaw, tmp_path):
    module = Linear()
    tf.saved_model.save(module, tmp_path / "two", {"score": module.serve, "neg": module.negate})
    assert "'neg', 'score'" in thaw.refusal(tmp_path / "two")
    assert "did you mean 'score'" in thaw.refusal(tmp_path / "two", "--signature", "scroe")
    thaw.check_saved_model(tmp_path / "two", {"x": X}, signature="neg")
    tf.saved_model.save(module, tmp_path / "one", {"score": module.serve})
    thaw.convert(tmp_path / "one").assert_gives({"x": X}, {"y": X @ W})


@pytest.mark.parametrize("name", ["model-2", "model-2.meta", "model-2.index", "."])
def test_checkpoint(thaw, tmp_path, name):
    (tmp_path / "run").mkdir()
    with session(tf.Graph()) as running:
        _, y = linear_v1()
        saver = v1.train.Saver({"renamed": v1.global_variables()[0]}, sharded=True)
        for step in (1, 2):
            running.run(v1.global_variables_initializer())
            saver.save(running, str(tmp_path / "run/model"), step)
        wanted = running.run(y, {"x:0": X})
    converted = thaw.convert(tmp_path / "run" / name, "--outputs", "y:0")
    converted.assert_gives({"x:0": X}, {"y:0": wanted})


@pytest.mark.parametrize(("saved_parts", "read_parts"), [(1, 2), (3, 1), (3, 2)])
def test_checkpoint_partitioned_otherwise(thaw, tmp_path, saved_parts, read_parts):
    (tmp_path / "run").mkdir()

    def build(parts):
        return linear_v1(v1.fixed_size_partitioner(parts, 1) if parts > 1 else None)[1]

    with session(tf.Graph()) as running:
        y = build(saved_parts)
        running.run(v1.global_variables_initializer())
        v1.train.Saver().save(running, str(tmp_path / "run/model"))
        wanted = running.run(y, {"x:0": X})
    with tf.Graph().as_default():
        build(read_parts)
        v1.train.Saver().export_meta_graph(str(tmp_path / "run/model.meta"), as_text=True)
    converted = thaw.convert(tmp_path / "run/model.meta", "--outputs", "y:0")
    converted.assert_gives({"x:0": X}, {"y:0": wanted})


@pytest.mark.parametrize("name", [SHARD, "variables/variables.index"])
def test_missing_file(thaw, saved, name):
    (saved / name).unlink()
    assert f"'{name}' is missing" in thaw.refusal(saved)


@pytest.mark.parametrize("name", [SHARD, "variables/variables.index", "saved_model.pb"])
def test_truncated_file(thaw, saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:100])
    assert "truncated" in thaw.refusal(saved)


@pytest.mark.parametrize("name", [SHARD, "variables/variables.index", "saved_model.pb"])
def test_lfs_pointer_in_place_of_a_file(thaw, saved, name):
    (saved / name).write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    assert "git lfs pull" in thaw.refusal(saved)


@pytest.mark.parametrize(
    ("name", "found"),
    [(SHARD, W[1].tobytes()), (SHARD, b"VARIABLE"), ("variables/variables.index", b"VARIABLE")],
    ids=["weight", "object_graph", "index"],
)
def test_bad_checksum(thaw, saved, name, found):
    flip_a_bit(saved / name, found)
    assert "checksum" in thaw.refusal(saved)


def test_damage_to_an_unused_variable_does_no_harm(thaw, saved):
    flip_a_bit(saved / SHARD, np.float32([7, 7, 7]).tobytes())
    thaw.convert(saved).assert_gives({"x": X}, {"y": X @ W})
