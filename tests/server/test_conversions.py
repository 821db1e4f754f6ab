"""The command gives the same results and refusals through a server as by itself."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.server import EXAMPLE


def node(name, op, *inputs):
    type_attribute = "dtype" if op == "Placeholder" else "T"
    edges = "".join(f'input: "{edge}" ' for edge in inputs)
    attribute = f'attr {{ key: "{type_attribute}" value {{ type: DT_FLOAT }} }}'
    return f'node {{ name: "{name}" op: "{op}" {edges}{attribute} }}\n'.encode()


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    """Its weights take several chunks."""
    import tensorflow as tf

    module = tf.Module()
    module.weights = tf.Variable(np.random.default_rng(0).random((1000, 700), np.float32))
    module.run = tf.function(lambda x: {"y": x @ module.weights})
    signature = module.run.get_concrete_function(tf.TensorSpec((None, 1000), name="x"))
    folder = tmp_path_factory.mktemp("serving") / "1"
    tf.saved_model.save(module, str(folder), signature)
    return folder


def files_written(thaw, folder, *arguments):
    folder.mkdir()
    done = thaw("convert", *arguments, "-o", folder / "model.onnx")
    assert done.returncode == 0, done.stderr
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("flags", [[], ["--external-data"], ["--opset", "13"]], ids=str)
@pytest.mark.parametrize("form", ["graph", "saved model", "versions", "archive"])
def test_same_bytes(thaw, server, saved_model, tmp_path, form, flags):
    model = {"graph": EXAMPLE, "versions": saved_model.parent}.get(form, saved_model)
    if form == "archive":
        model = shutil.make_archive(tmp_path / "model", "zip", saved_model)
    local = files_written(thaw, tmp_path / "local", model, *flags)
    remote = files_written(thaw, tmp_path / "remote", model, *flags, "--server", server.address)
    assert len(local) == (2 if "--external-data" in flags else 1)
    assert remote == local
    assert not list(server.scratch.iterdir())


def test_result_gives_tensorflows_answers(thaw, server, saved_model):
    feeds = {"x": np.random.default_rng(1).random((2, 1000), np.float32)}
    thaw.check_saved_model(saved_model, feeds, "--external-data", "--server", server.address)


def untimed(report):
    return report | {"stages": [stage["stage"] for stage in report["stages"]]}


def test_same_report(thaw, server):
    local, remote = (thaw.convert(EXAMPLE, *by).report for by in ([], ["--server", server.address]))
    assert untimed(remote) == untimed(local)


@pytest.mark.parametrize("flags", [[], ["--json"], ["--graph-json"]], ids=str)
def test_same_inspection(thaw, server, flags):
    local = thaw("inspect", EXAMPLE, *flags)
    remote = thaw("inspect", EXAMPLE, *flags, "--server", server.address)
    assert (local.returncode, remote.returncode) == (0, 0)
    assert "Conv2D" in local.stdout
    assert remote.stdout == local.stdout


def test_concurrent_calls_get_their_own_results(thaw, server, tmp_path):
    def convert(number, *by):
        folder = tmp_path / f"{number}-{len(by)}"
        return files_written(thaw, folder, EXAMPLE, "--rename-outputs", f"y{number}", *by)

    with ThreadPoolExecutor(8) as threads:
        remote = list(threads.map(lambda n: convert(n, "--server", server.address), range(16)))
    assert remote == [convert(number) for number in range(16)]


X = node("x", "Placeholder")
BAD_INPUTS = {
    "empty": (b"", [], "empty"),
    "truncated": (EXAMPLE.read_bytes()[:-1000], [], "truncated"),
    "foreign": (b"\x89HDF\r\n\x1a\n" + bytes(600), [], "Keras"),
    "cycle": (X + node("a", "AddV2", "x", "b") + node("b", "Relu", "a"), ["--outputs=b"], "cycle"),
    "missing node": (X + node("y", "AddV2", "x", "ghost"), [], "ghost"),
    "missing input": (
        X + node("other", "Placeholder") + node("y", "AddV2", "x", "other"),
        ["--inputs", "x:0"],
        "other",
    ),
    "misspelt name": (EXAMPLE.read_bytes(), ["--outputs", "probabilites:0"], "'probabilities"),
    "unsupported ops": (X + node("a", "Frob", "x") + node("b", "Twiddle", "a"), [], "Twiddle"),
}


@pytest.mark.parametrize("kind", BAD_INPUTS)
def test_bad_input_is_refused_and_the_server_lives_on(thaw, server, tmp_path, kind):
    content, flags, cause = BAD_INPUTS[kind]
    model = tmp_path / "m.pb"
    model.write_bytes(content)
    message = thaw.refusal(model, *flags)
    assert cause in message
    assert thaw.refusal(model, *flags, "--server", server.address) == message
    local, remote = (json.loads(path.read_text()) for path in sorted(tmp_path.glob("*.json")))
    assert local["diagnostics"][-1]["remedy"]
    assert untimed(remote) == untimed(local)
    thaw.convert(EXAMPLE, "--server", server.address)
