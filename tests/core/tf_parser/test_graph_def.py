"""GraphDefs, binary and text: every encoding of a constant, and files that are no graph."""

import json
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import tensor_pb2

X = np.array([[1, -2, 3]], np.float32)


def affine():
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 3], "x")
        tf.add(x * [0.1, 2, -3e-7], [4, 5, np.inf], "y")
    return graph.as_graph_def()


def assert_is_affine(converted):
    converted.assert_gives({"x:0": X}, {"y:0": np.array([[4.1, 1, np.inf]], np.float32)})


def constant(text):
    """A graph whose output y:0 is the TensorProto that `text` describes."""
    tensor = text_format.Parse(text, tensor_pb2.TensorProto())
    graph = tf.compat.v1.GraphDef()
    node = graph.node.add(name="c", op="Const")
    node.attr["dtype"].type = tensor.dtype
    node.attr["value"].tensor.CopyFrom(tensor)
    graph.node.add(name="y", op="Identity", input=["c"]).attr["T"].type = tensor.dtype
    return graph


def tensor(dtype, values, *dims):
    shape = " ".join(f"dim {{ size: {size} }}" for size in dims)
    return f"dtype: DT_{dtype} tensor_shape {{ {shape} }} {values}"


LISTS = {
    "FLOAT": ("float_val", ["1.5", "-inf", "3"]),
    "DOUBLE": ("double_val", ["0.1", "1e300", "-3"]),
    "HALF": ("half_val", ["15360", "49152", "1"]),
    "INT8": ("int_val", ["-128", "127", "-1"]),
    "UINT8": ("int_val", ["255", "0", "7"]),
    "INT16": ("int_val", ["-32768", "2", "-3"]),
    "UINT16": ("int_val", ["65535", "2", "3"]),
    "INT32": ("int_val", ["-2147483648", "2", "-3"]),
    "UINT32": ("uint32_val", ["4294967295", "2", "3"]),
    "INT64": ("int64_val", ["-9007199254740993", "2", "3"]),
    "UINT64": ("uint64_val", ["18446744073709551615", "2", "3"]),
    "BOOL": ("bool_val", ["true", "false", "true"]),
    "STRING": ("string_val", ["'a'", "''", "'ccc'"]),
}


@pytest.mark.parametrize("dtype", LISTS)
@pytest.mark.parametrize(
    ("listed", "dims"), [(3, [3]), (3, [2, 3]), (1, [2, 2]), (0, [2]), (3, [2]), (1, []), (1, [0])]
)
def test_listed_values_fill_the_shape(thaw, dtype, listed, dims):
    field, values = LISTS[dtype]
    text = " ".join(f"{field}: {value}" for value in values[:listed])
    thaw.check_graph(constant(tensor(dtype, text, *dims)), {}, ["y:0"])


@pytest.mark.parametrize(
    "text",
    [
        tensor("INT16", r"tensor_content: '\001\000\377\377'", 2),
        tensor("BOOL", r"tensor_content: '\001\000'", 2, 1),
        tensor("STRING", r"tensor_content: '\002\000\001abc'", 3),
        tensor("COMPLEX64", "scomplex_val: [1, 2, 3, 4]", 3),
        tensor("COMPLEX128", "dcomplex_val: [1, 2]", 2),
    ],
)
def test_other_encodings(thaw, text):
    thaw.check_graph(constant(text), {}, ["y:0"])


def test_unpacked_values(thaw, tmp_path):
    packed = constant(tensor("FLOAT", "float_val: [1, 2]", 2)).SerializeToString()
    one, two = np.float32(1).tobytes(), np.float32(2).tobytes()
    unpacked = packed.replace(b"\x2a\x08" + one + two, b"\x2d" + one + b"\x2d" + two)
    assert unpacked != packed
    (tmp_path / "unpacked.pb").write_bytes(unpacked)
    thaw.convert(tmp_path / "unpacked.pb").assert_gives({}, {"y:0": np.float32([1, 2])})


def test_a_fill_is_not_expanded(thaw):
    graph = constant(tensor("FLOAT", "float_val: 2", 10_000, 10_000))
    assert thaw.convert(graph).path.stat().st_size < 2000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (tensor("FLOAT", "tensor_content: 'abc'", 1), "3 bytes instead of 4"),
        (tensor("FLOAT", "float_val: 1", -1), "open shape"),
        (tensor("STRING", r"tensor_content: '\011a'", 1), "do not match"),
        (tensor("FLOAT", "float_val: [1, 2]", 1 << 40), "can be filled in"),
    ],
)
def test_bad_constant(thaw, text, message):
    assert message in thaw.refusal(constant(text))


UNKNOWN_FIELDS = "future_number: 3 future_message { a: [1, 2] b { c: 'd' } }"
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "bom_crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16_le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf16_be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "comments": lambda text: ("\n# modèle\n\n" + text).encode(),
    "one_line": lambda text: text.replace("\n", " ").encode(),
    "unknown_fields": lambda text: text.replace("  op:", UNKNOWN_FIELDS + " op:").encode(),
    "unknown_first_field": lambda text: f"{UNKNOWN_FIELDS}\n{text}".encode(),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_text(thaw, tmp_path, how):
    path = tmp_path / "graph.pb"
    path.write_bytes(SAVED_AS[how](str(affine())))
    assert_is_affine(thaw.convert(path))


def test_binary_is_recognised_by_content(thaw, tmp_path):
    path = tmp_path / "graph.pbtxt"
    path.write_bytes(affine().SerializeToString())
    assert_is_affine(thaw.convert(path))


def test_syntax_error_has_its_line(thaw, tmp_path):
    path = tmp_path / "graph.pbtxt"
    path.write_text('node {\n  name: "x"\n  op: Placeholder\n}\n')
    assert "line 3, column 7" in thaw.refusal(path)


@pytest.mark.parametrize("kept", [3, 10, 40, -2])
def test_truncated(thaw, tmp_path, kept):
    path = tmp_path / "graph.pb"
    path.write_bytes(affine().SerializeToString()[:kept])
    assert "damaged" in thaw.refusal(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"hello\n", "not a TensorFlow model"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        (b"\n<!DOCTYPE html><html></html>", "web page"),
        (b'{"format": "graph-model"}', "JSON"),
    ],
)
def test_not_a_model(thaw, tmp_path, content, message):
    path = tmp_path / "model.pb"
    path.write_bytes(content)
    assert message in thaw.refusal(path)


@pytest.mark.parametrize("name", ["model.h5", "model.keras"])
def test_keras_file_is_named(thaw, tmp_path, name):
    import keras

    keras.Sequential([keras.Input([3]), keras.layers.Dense(2)]).save(tmp_path / name)
    assert zipfile.is_zipfile(tmp_path / name) == name.endswith(".keras")
    assert "model.export" in thaw.refusal(tmp_path / name)


def test_tflite_file_is_named(thaw, tmp_path):
    function = tf.function(tf.abs).get_concrete_function(tf.TensorSpec([2]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    (tmp_path / "model.tflite").write_bytes(converter.convert())
    assert "TensorFlow Lite" in thaw.refusal(tmp_path / "model.tflite")


def test_onnx_file_is_named(thaw):
    assert "ONNX model already" in thaw.refusal(thaw.convert(affine()).path)


def test_graph_json_has_no_weights(thaw, tmp_path):
    @tf.function
    def scale(x):
        return x * np.arange(100, dtype=np.float32) + np.nan

    with tf.Graph().as_default() as graph:
        scale(tf.compat.v1.placeholder(tf.float32, [None, 100], "x"))
    (tmp_path / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    described = json.loads(thaw("inspect", tmp_path / "graph.pb", "--graph-json").stdout)
    assert described["nodes"][0]["attrs"] == {"dtype": "float32", "shape": [-1, 100]}
    nodes = described["functions"][0]["nodes"]
    assert [node["attrs"]["value"] for node in nodes if node["op"] == "Const"] == [
        {"dtype": "float32", "shape": [100]},
        {"dtype": "float32", "shape": [], "values": ["NaN"]},
    ]
