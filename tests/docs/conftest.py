"""The files that the pages' commands may name."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

from examples.make_shapes import draw_shapes
from tests.support.server import EXAMPLE

v1 = tf.compat.v1


def weights(name, *shape):
    return tf.Variable(np.random.default_rng(0).normal(0, 0.2, shape).astype("float32"), name=name)


def freeze(session, output, path):
    graph = v1.graph_util.convert_variables_to_constants(session, session.graph_def, [output])
    path.write_bytes(graph.SerializeToString())


def save_classifier(folder):
    """frozen.pb, saved_model/ and model.ckpt: image:0 [-1,224,224,3] to logits:0."""
    with v1.Session(graph=tf.Graph()) as session:
        image = v1.placeholder(tf.float32, [None, 224, 224, 3], "image")
        with tf.name_scope("backbone"):
            x = tf.nn.relu(tf.nn.conv2d(image, weights("kernel", 3, 3, 3, 8), 4, "SAME"))
            features = tf.reduce_mean(x, [1, 2], name="features")
        with tf.name_scope("head"):
            x = features @ weights("kernel", 8, 10)
        logits = tf.identity(x, "logits")
        session.run(v1.global_variables_initializer())
        freeze(session, "logits", folder / "frozen.pb")
        v1.train.Saver(save_relative_paths=True).save(session, str(folder / "model.ckpt"))
        ends = {"image": image}, {"logits": logits}
        v1.saved_model.simple_save(session, str(folder / "saved_model"), *ends)


def save_mixed(folder):
    """mixed.pb: x:0 to y:0, with a node between them, `eig`, that cannot be converted."""
    with v1.Session(graph=tf.Graph()) as session:
        x = v1.placeholder(tf.float32, [4, 4], "x")
        hidden = tf.nn.relu(x @ weights("first", 4, 4), "hidden")
        values, _ = tf.raw_ops.SelfAdjointEigV2(input=hidden, name="eig")
        tf.nn.relu(values[None] @ weights("second", 4, 2), "y")
        session.run(v1.global_variables_initializer())
        freeze(session, "y", folder / "mixed.pb")


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    save_classifier(folder)
    save_mixed(folder)
    for name in "model.pb", "examples/shapes.pb", "models/a.pb", "models/b.pb":
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(EXAMPLE, folder / name)
    shutil.copytree(folder / "saved_model", folder / "exports/c")
    for name, count in ("sample.npz", 2), ("calibration.npz", 64):
        np.savez(folder / name, image=draw_shapes(count, np.random.default_rng(count))[0])
    return folder
