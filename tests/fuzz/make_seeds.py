"""python -m tests.fuzz.make_seeds FOLDER: small models for each target of fuzz_model.cc."""

import sys
import tempfile
import zlib
from pathlib import Path

import tensorflow as tf

from tests.support.server import message_class

SEPARATOR = b"\n--part--\n"
DATA = "data-00000-of-00001"
FUNCTIONS = {
    "layers": lambda x, w: tf.nn.softmax(
        tf.nn.max_pool(tf.nn.conv2d(x, w, 1, "SAME"), 2, 2, "VALID")
    ),
    "arrays": lambda x, w: tf.concat([tf.pad(x[0, 1:, ::2, 0], [[1, 0], [0, 0]]), w[0, 0]], 0),
    "math": lambda x, w: tf.reduce_mean(tf.reshape(x, [-1, 2]) @ w[0, 0], 1) * tf.reduce_max(w),
    "branch": lambda x, w: tf.cond(tf.reduce_sum(x) > 0, lambda: x + w[0, 0, 0], lambda: -x),
    "loop": lambda x, w: tf.map_fn(lambda row: tf.tanh(row * w[0, 0, 0]), x),
}
MSLITE = {"format": "FORMAT_MSLITE"}
FP16 = {"precision": "PRECISION_FP16"}
INT8 = {"quantize": "QUANTIZE_WEIGHTS"}
OPTIONS = {
    "verify": {"verify": True, "detailed_report": True},
    "inspect": {},
    "fp16": FP16 | {"verify": True},
    "int8": INT8 | {"verify": True},
    "mslite": MSLITE,
    "mslite-small": MSLITE | FP16 | INT8,
    "outline": {"outline": ["block"], "detailed_report": True},
    "at": {"split": {"at": ["block/middle:0"]}},
    "scopes": MSLITE | {"split": {"scopes": ["block"]}},
    "around": {"split": {"around_unsupported": True}},
}


def write(folder, name, *parts):
    folder.mkdir(parents=True, exist_ok=True)
    contents = [part.read_bytes() if isinstance(part, Path) else part for part in parts]
    (folder / name).write_bytes(SEPARATOR.join(contents))


def write_graph_forms(out, scratch, name, function):
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, [None, 4, 4, 2], "x")
        weights = tf.Variable(tf.ones([2, 2, 2, 2]))
        with tf.name_scope("block"):
            middle = tf.nn.elu(function(x, tf.identity(weights)), "middle")
        tf.negative(middle, "y")
        session.run(weights.initializer)
        tf.compat.v1.train.Saver().save(session, str(scratch / "m"))
        frozen = tf.compat.v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), ["y"]
        )
    write(out / "bundle", name, *(scratch / f"m.{part}" for part in ("index", DATA, "meta")))
    model = frozen.SerializeToString()
    write(out / "graph_def", name, model)
    write(out / "graph_def", f"{name}-text", str(frozen).encode())
    write_requests(out / "request", name, model)


def write_requests(folder, name, model):
    ends = {"inputs": [{"name": "x:0", "shape": {"dims": [1, 4, 4, 2]}}], "outputs": ["y:0"]}
    request = message_class("InspectRequest")
    for kind, options in OPTIONS.items():
        header = {"options": ends | options, "files": [{"name": "m", "size": len(model)}]}
        messages = [
            request(header=header | {"with_graph_json": kind == "inspect"}),
            request(chunk={"data": model[:9], "crc32": zlib.crc32(model[:9])}),
            request(chunk={"data": model[9:]}),
        ]
        write(folder, f"{name}-{kind}", *(message.SerializeToString() for message in messages))


def write_saved_model(out, scratch, name, function):
    module = tf.Module()
    module.weights = tf.Variable(tf.ones([2, 2, 2, 2]))
    module.run = tf.function(
        lambda x: function(x, module.weights), [tf.TensorSpec([None, 4, 4, 2])]
    )
    tf.saved_model.save(module, str(scratch), module.run)
    variables = [scratch / f"variables/variables.{part}" for part in ("index", DATA)]
    write(out / "saved_model", name, scratch / "saved_model.pb", *variables)


if __name__ == "__main__":
    for name, function in FUNCTIONS.items():
        for writer in (write_graph_forms, write_saved_model):
            with tempfile.TemporaryDirectory() as scratch:
                writer(Path(sys.argv[1]), Path(scratch), name, function)
