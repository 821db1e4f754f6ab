"""Tables that a model fills from its init op, an asset or its checkpoint."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

from tests.core.tf_parser.saved_models import rewrite_as_text
from tests.support.tensorflow_judge import session

v1 = tf.compat.v1
WORDS = np.array([b"rain", b"sun", b"fog", "été".encode(), b""], object)
LINE, WHOLE = tf.lookup.TextFileIndex.LINE_NUMBER, tf.lookup.TextFileIndex.WHOLE_LINE


def save(folder, table, dtype=tf.string):
    module = tf.Module()
    module.table = table
    module.serve = tf.function(
        lambda x: {"y": table.lookup(x), "size": table.size()},
        input_signature=[tf.TensorSpec([None], dtype, "x")],
    )
    tf.saved_model.save(module, folder, module.serve)
    return folder


def save_again(folder):
    """A loaded model makes its tables inside functions."""
    loaded = tf.saved_model.load(folder)
    tf.saved_model.save(loaded, folder.with_name("again"), loaded.signatures)
    return folder.with_name("again")


def vocabulary(tmp_path, content, *columns, default=-1, **options):
    (tmp_path / "words.txt").write_bytes(content)
    initializer = tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), *columns, **options)
    folder = save(tmp_path / "saved", tf.lookup.StaticHashTable(initializer, default), columns[0])
    (tmp_path / "words.txt").unlink()
    return folder


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("sun\nété\nrain\n".encode(), {}),
        (b"sun\r\nrain", {}),
        (b"\xef\xbb\xbfsun\nrain\n", {}),
        (b"sun\nrain\nfog\n", {"vocab_size": 2, "value_index_offset": 10}),
    ],
)
def test_asset(thaw, tmp_path, content, options):
    folder = vocabulary(tmp_path, content, tf.string, WHOLE, tf.int64, LINE, **options)
    thaw.check_saved_model(folder, {"x": WORDS})


def test_asset_with_columns(thaw, tmp_path):
    columns = (tf.int64, 2, tf.float32, 0)
    folder = vocabulary(tmp_path, b"0.5,a,7\n-1e3,b,9\n", *columns, delimiter=",", default=0.0)
    thaw.check_saved_model(folder, {"x": np.int64([9, 8, 7])})


def test_asset_saved_again_and_zipped(thaw, tmp_path):
    folder = save_again(vocabulary(tmp_path, b"sun\nrain\n", tf.string, WHOLE, tf.int64, LINE))
    converted = thaw.convert(shutil.make_archive(tmp_path / "model", "zip", tmp_path, folder.name))
    converted.assert_gives({"x": WORDS}, {"y": np.int64([1, 0, -1, -1, -1]), "size": np.int64(2)})


def test_bad_asset(thaw, tmp_path):
    folder = vocabulary(tmp_path, b"sun\nrain\n", tf.string, WHOLE, tf.int64, LINE)
    (folder / "assets/words.txt").write_text("sun\n\nrain\n")
    assert "line 2 of the asset 'words.txt' is empty" in thaw.refusal(folder)
    (folder / "assets/words.txt").unlink()
    assert "'assets/words.txt' is missing" in thaw.refusal(folder)
    graph = folder / "saved_model.pb"
    graph.write_bytes(graph.read_bytes().replace(b"words.txt", b"../ab.txt"))
    assert "outside the model" in thaw.refusal(folder)


@pytest.mark.parametrize("again", [False, True])
@pytest.mark.parametrize("kind", ["scalars", "vectors", "dense"])
def test_checkpoint(thaw, tmp_path, kind, again):
    if kind == "dense":
        table = tf.lookup.experimental.DenseHashTable(tf.string, tf.float32, -1, "$", "#", 8)
    else:
        default = -1.0 if kind == "scalars" else [-1.0, -2.0]
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, default)
    values = [[1.0, 2], [3, 4], [5, 6]] if kind == "vectors" else [1.0, 2, 3]
    table.insert(tf.constant(["sun", "fog", "rain"]), values)
    table.remove(tf.constant(["fog"]))
    folder = save(tmp_path / "saved", table)
    wanted = {"y": table.lookup(tf.constant(WORDS)).numpy(), "size": np.int64(2)}
    thaw.convert(save_again(folder) if again else folder).assert_gives({"x": WORDS}, wanted)


@pytest.mark.parametrize("as_text", [False, True])
def test_tf1(thaw, tmp_path, as_text):
    (tmp_path / "words.txt").write_text("sun\nrain\n")
    with session(tf.Graph()) as running:
        x = v1.placeholder(tf.string, [None])
        words = tf.lookup.TextFileInitializer(
            str(tmp_path / "words.txt"), tf.string, WHOLE, tf.int64, LINE
        )
        names = tf.lookup.experimental.MutableHashTable(tf.int64, tf.string, "?")
        running.run(names.insert(np.int64([0, 1]), ["dry", "wet"]))
        y = names.lookup(tf.lookup.StaticHashTable(words, -1).lookup(x))
        builder = v1.saved_model.Builder(str(tmp_path / "saved"))
        builder.add_meta_graph_and_variables(
            running,
            ["serve"],
            {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})},
            v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
        )
        builder.save()
    if as_text:
        rewrite_as_text(tmp_path / "saved")
    (tmp_path / "words.txt").unlink()
    thaw.check_saved_model(tmp_path / "saved", {"x": WORDS})


def test_table_that_nothing_fills(thaw):
    with tf.Graph().as_default() as graph:
        table = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, name="ids")
        x = v1.placeholder(tf.int64, [])
        tf.raw_ops.LookupTableFindV2(table_handle=table, keys=x, default_value=x)
    assert "no value for 'ids'" in thaw.refusal(graph)


@pytest.mark.parametrize("generation", ["tf_keras", "keras"])
def test_text_vectorization(thaw, tmp_path, generation):
    keras = __import__(generation)
    lines = np.array([[b"Sun, and RAIN!"], [b""], ["été  sun and".encode()]], object)
    layer = keras.layers.TextVectorization(ngrams=2)
    layer.adapt(["sun and rain", "été sun"])
    module = tf.Module()
    module.layer = layer
    serve = tf.function(lambda x: {"y": layer(x)})
    spec = tf.TensorSpec([None, 1], tf.string)
    tf.saved_model.save(module, tmp_path / "saved", serve.get_concrete_function(spec))
    thaw.check_saved_model(tmp_path / "saved", {"x": lines})


def test_lookup_and_hashing_layers_need_no_extra_domain(thaw, tmp_path):
    import tf_keras as keras

    x = keras.Input([], dtype=tf.string, name="x")
    known = keras.layers.StringLookup(vocabulary=["sun", "rain"], num_oov_indices=3)(x)
    tf.saved_model.save(keras.Model(x, [known, keras.layers.Hashing(1000)(x)]), tmp_path / "saved")
    converted = thaw.check_saved_model(tmp_path / "saved", {"x": WORDS})
    assert {opset.domain for opset in converted.model.opset_import} == {"", "ai.onnx.ml"}


def test_asset_in_a_table_by_reference(thaw, tmp_path):
    """The ops from before resources."""
    (tmp_path / "words.txt").write_text("sun\nrain\n")
    with session(tf.Graph()) as running:
        x, path = v1.placeholder(tf.string, [None]), tf.constant(str(tmp_path / "words.txt"))
        table = tf.raw_ops.HashTable(key_dtype=tf.string, value_dtype=tf.int64)
        fill = tf.raw_ops.InitializeTableFromTextFile(
            table_handle=table, filename=path, key_index=WHOLE, value_index=LINE
        )
        y = tf.raw_ops.LookupTableFind(table_handle=table, keys=x, default_value=np.int64(-1))
        signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        builder = v1.saved_model.Builder(str(tmp_path / "saved"))
        builder.add_meta_graph_and_variables(running, ["serve"], signatures, [path], main_op=fill)
        builder.save()
    thaw.check_saved_model(tmp_path / "saved", {"x": WORDS})
