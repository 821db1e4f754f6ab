"""--optimize, --disable-pass, --dump-ir, `thaw passes`, and the fusions in the report."""

import re

import numpy as np
import pytest
import tensorflow as tf

from tests.support.server import EXAMPLE, Server

FEEDS = {"image:0": np.random.default_rng(0).random((2, 24, 24, 1), np.float32)}


@pytest.fixture
def convert(thaw):
    """Converts the example, and checks its answers."""
    graph = tf.compat.v1.GraphDef.FromString(EXAMPLE.read_bytes())
    return lambda *flags: thaw.check_graph(graph, FEEDS, ["probabilities:0"], *flags)


def fired(converted):
    return {rule["name"] for rule in converted.report["rules_fired"]}


def test_optimize_none_fires_nothing(convert):
    plain, default = convert("--optimize", "none"), convert("--optimize", "default")
    assert not fired(plain)
    assert "Mul" in plain.op_types and "Mul" not in default.op_types


@pytest.mark.parametrize("name", ["weights", "fold-scale-into-conv"])
def test_a_pass_or_a_rule_can_be_disabled(convert, name):
    converted = convert("--disable-pass", name)
    assert len(converted.op_types) > len(convert().op_types)
    assert fired(converted) and "fold-scale-into-conv" not in fired(converted)


def test_every_listed_pass_and_rule_can_be_disabled(thaw, convert):
    listing = thaw("passes").stdout
    passes = re.findall(r"^([a-z-]+)$", listing, re.MULTILINE)
    rules = re.findall(
        r"[a-z0-9-]+", " ".join(re.findall(r"^  rules ((?:.*,\n)*.*)", listing, re.M))
    )
    assert fired(convert()) <= {*passes, *rules}
    assert not fired(convert("--disable-pass", ",".join(passes)))
    assert not fired(convert("--disable-pass", ",".join(rules))) & set(rules)


def test_wrong_choices_are_named(thaw):
    assert "'weights'" in thaw.refusal(EXAMPLE, "--disable-pass", "weigths")
    assert "is required" in thaw.refusal(EXAMPLE, "--disable-pass", "split-complex")
    done = thaw("convert", EXAMPLE, "-o", "/dev/null", "--optimize", "fast")
    assert done.returncode == 2 and "default or none" in done.stderr


def test_dumps_follow_the_steps_and_are_the_same_through_a_server(thaw, tmp_path):
    def dumps(name, *flags):
        converted = thaw.convert(EXAMPLE, "--dump-ir", tmp_path / "ir" / name, *flags)
        assert converted.path.read_bytes() == undumped
        return {file.name: file.read_text() for file in sorted((tmp_path / "ir" / name).iterdir())}

    undumped = thaw.convert(EXAMPLE).path.read_bytes()
    local = dumps("local")
    with Server(tmp_path) as server:
        assert dumps("remote", "--server", server.address) == local

    first, *_, last = local
    assert first == "00-translate.txt"
    assert " = Mul(" in local[first] and " = Mul(" not in local[last]
    assert not list(tmp_path.glob("*.ir.*"))


def test_a_dump_folder_that_cannot_be_made_writes_no_model(thaw):
    assert "cannot make the folder" in thaw.refusal(EXAMPLE, "--dump-ir", EXAMPLE / "ir")


def test_the_report_names_the_nodes_that_were_fused(thaw):
    with tf.Graph().as_default() as graph:
        x = tf.tanh(tf.compat.v1.placeholder(tf.float32, [None, 4]), name="before")
        with tf.name_scope("norm"):
            mean, variance = tf.nn.moments(x, [1], keepdims=True)
            y = tf.nn.batch_normalization(x, mean, variance, [1.0, 2, 3, 4], [4.0, 3, 2, 1], 1e-3)
        tf.sin(y, name="after")

    (fusion,) = thaw.convert(graph).report["fusions"]

    assert fusion["op"] == "LayerNorm"
    assert {"norm/moments/mean", "norm/batchnorm/Rsqrt", "norm/batchnorm/add_1"} <= set(
        fusion["nodes"]
    )
    assert all(node.startswith("norm/") for node in fusion["nodes"])
