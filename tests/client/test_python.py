"""The Python client, as it is installed."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support.certificates import Authority
from tests.support.programs import ROOT
from tests.support.server import EXAMPLE, HeldCall, Server, closed_port, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A Serving folder and a checkpoint, whose weights take several chunks."""
    import tensorflow as tf

    folder = tmp_path_factory.mktemp("models")
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, [1, 1000], "x")
        weights = tf.Variable(np.random.default_rng(0).random((1000, 1500), np.float32))
        y = tf.tanh(tf.matmul(x, weights, name="block/product"), name="y")
        session.run(weights.initializer)
        tf.compat.v1.saved_model.simple_save(
            session, str(folder / "serving/10"), {"x": x}, {"y": y}
        )
        tf.compat.v1.train.Saver().save(session, str(folder / "run"))
    (folder / "serving/9").mkdir()
    (folder / "serving/9/saved_model.pb").touch()
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def by_command(thaw, server, folder, name, *arguments):
    """The files that the command writes, which are the same by itself and through the server."""
    for way, flags in {"local": [], "remote": ["--server", server.address]}.items():
        (folder / way).mkdir()
        done = thaw(*arguments, "-o", folder / way / name, *flags)
        assert done.returncode == 0, done.stderr
    assert contents(folder / "remote") == contents(folder / "local")
    return contents(folder / "local")


@pytest.mark.parametrize("name", ["serving", "serving/10", "run", "run.meta"])
def test_same_files_as_the_command(package, thaw, server, models, tmp_path, name):
    ours, commands = tmp_path / "ours", tmp_path / "commands"
    ours.mkdir(), commands.mkdir()
    output = "y:0" if name.startswith("run") else "y"
    stages = {}
    report = package.convert(
        models / name,
        ours / "m.onnx",
        package.ConvertOptions(external_data=True, outputs=[output]),
        server=server.address,
        on_progress=stages.__setitem__,
    )
    thaw(
        "convert", models / name, "-o", commands / "m.onnx", "--external-data", "--outputs", output
    )
    assert contents(ours) == contents(commands)
    assert report.parameters == 1_500_000
    assert stages["upload"] == stages["download"] == 1


@pytest.mark.parametrize(
    ("name", "options", "flags"),
    [
        ("m.ms", {}, []),
        ("m.bin", {"format": "FORMAT_MSLITE"}, ["--format=mslite"]),
        ("m.onnx", {"precision": "PRECISION_FP16"}, ["--precision=fp16"]),
        ("m.ms", {"quantize": "QUANTIZE_WEIGHTS"}, ["--quantize=weights"]),
        ("m.onnx", {"outline": ["block"]}, ["--outline=block"]),
    ],
)
def test_options_act_as_flags_do(package, thaw, server, models, tmp_path, name, options, flags):
    model, ours = models / "serving", tmp_path / "ours"
    ours.mkdir()
    package.convert(model, ours / name, package.ConvertOptions(**options), server=server.address)
    assert contents(ours) == by_command(thaw, server, tmp_path, name, "convert", model, *flags)


@pytest.mark.parametrize("form", ["onnx", "mslite"])
@pytest.mark.parametrize(
    ("where", "flag"),
    [({"at": "block/product:0"}, "--at=block/product:0"), ({"scopes": ["block"]}, "--scope=block")],
)
def test_split(package, thaw, server, models, tmp_path, where, flag, form):
    model, ours = models / "serving", tmp_path / "ours"
    ours.mkdir()
    options = package.ConvertOptions(format=f"FORMAT_{form.upper()}")
    report = package.split(model, ours / "m.json", options, **where, server=server.address)
    assert [part.format for part in report.parts] == [form, form]
    assert set(contents(ours)) == {"m.json", *(part.file for part in report.parts)}
    assert len(json.loads((ours / "m.json").read_text())["parts"]) == 2
    arguments = ["split", model, flag, "--format", form]
    assert contents(ours) == by_command(thaw, server, tmp_path, "m.json", *arguments)


@pytest.mark.parametrize("source", ["wheel", "archive", "git"])
def test_installing(installed_package, thaw, server, tmp_path, source):
    def run(*command, cwd=tmp_path):
        subprocess.run(command, cwd=cwd, check=True)

    if source == "wheel":
        requirement = next(installed_package.glob("*.whl"))
    elif source == "archive":
        command = ["-m", "hatchling", "build", "--target=sdist", "-d", tmp_path]
        run(sys.executable, *command, cwd=ROOT / "client/python")
        requirement = next(tmp_path.glob("*.tar.gz"))
    else:
        clone = tmp_path / "clone"
        for folder in ("client/python", "protos"):
            shutil.copytree(ROOT / folder, clone / folder)
        git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
        for step in (["init"], ["add", "."], ["commit", "--message=All"]):
            run(*git, *step, cwd=clone)
        requirement = f"git+{clone.as_uri()}#subdirectory=client/python"
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target=site", requirement)

    shutil.copy(EXAMPLE, tmp_path / "site/m.pb")
    script = f"import thaw; thaw.convert('m.pb', 'm.onnx', server='{server.address}')"
    run(sys.executable, "-c", script, cwd=tmp_path / "site")
    assert (tmp_path / "site/m.onnx").read_bytes() == thaw.convert(EXAMPLE).path.read_bytes()


def test_verify_data_is_uploaded(package, server, models, tmp_path):
    np.savez(tmp_path / "data.npz", x=np.ones((1, 1000), np.float32))
    options = package.ConvertOptions(verify_data=str(tmp_path / "data.npz"))
    report = package.convert(
        models / "serving", tmp_path / "m.onnx", options, server=server.address
    )
    assert report.verified_outputs[0].compared


def test_inspect(package, server):
    inspection = package.inspect(EXAMPLE, server=server.address)
    assert inspection.convertible
    assert "Conv2D" in [op.name for op in inspection.ops]


def test_a_refusal_has_diagnostics_and_keeps_the_old_file(package, server, tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"old")
    heard = []
    options = package.ConvertOptions(outputs=["absent"])
    with package.Client(server.address) as client, pytest.raises(package.RefusedError) as failure:
        client.convert(EXAMPLE, tmp_path / "m.onnx", options, on_diagnostic=heard.append)
    assert heard == failure.value.diagnostics
    assert heard[0].code == "unknown-name"
    assert failure.value.report.form == "GraphDef"
    assert contents(tmp_path) == {"m.onnx": b"old"}


def test_local_files_are_guarded(package, server, tmp_path):
    model = shutil.copy(EXAMPLE, tmp_path / "saved_model.pb")
    with package.Client(server.address) as client:
        with pytest.raises(package.RefusedError, match="a file of the model"):
            client.convert(model, model)
        with pytest.raises(FileNotFoundError):
            client.inspect(tmp_path / "absent.pb")
        (tmp_path / "assets").mkdir()
        (tmp_path / "assets/link").symlink_to(EXAMPLE)
        with pytest.raises(package.RefusedError, match="leaves the model"):
            client.inspect(tmp_path)


def test_errors_have_types(package, tmp_path):
    (tmp_path / "tokens").write_text("secret")
    with Server(tmp_path, "--token-file", tmp_path / "tokens", "--max-upload", "9") as server:
        with pytest.raises(package.UnauthenticatedError):
            package.inspect(EXAMPLE, server=server.address)
        with pytest.raises(package.LimitError, match="--max-upload"):
            package.inspect(EXAMPLE, server=server.address, token="secret")
        with pytest.raises(ValueError, match="only to loopback"):
            package.Client(server.address.replace("127.0.0.1", "0.0.0.0"), token="secret")
    with closed_port() as dead:
        with pytest.raises(package.UnavailableError):
            package.Client(dead, retries=1).inspect(EXAMPLE)
        with pytest.raises(package.DeadlineError):
            package.inspect(EXAMPLE, server=dead, timeout=0.2)


def test_retries_past_a_dead_and_a_busy_server(package, tmp_path):
    with (
        Server(tmp_path, "--workers", "1", "--queue", "0") as server,
        closed_port() as dead,
        package.Client([dead, server.address], retries=99) as client,
        ThreadPoolExecutor() as threads,
    ):
        held = HeldCall(server)
        waiting = threads.submit(client.inspect, EXAMPLE)
        wait_for(lambda: server.metric('thaw_refusals_total{reason="busy"}'))
        held.finish()
        assert waiting.result().convertible


def test_the_example(installed_package, thaw, tmp_path):
    authority = Authority(tmp_path, "authority")
    cert, key = authority.issue("server")
    (tmp_path / "tokens").write_text("secret")
    flags = ["--tls-cert", cert, "--tls-key", key, "--token-file", tmp_path / "tokens"]
    with Server(tmp_path, *flags) as server:
        command = [sys.executable, ROOT / "client/python/examples/pipeline_step.py", EXAMPLE]
        command += [tmp_path / "m.onnx", server.address, authority.cert]
        variables = {"PYTHONPATH": str(installed_package), "THAW_TOKEN": "secret"}
        subprocess.run(command, env=os.environ | variables, check=True)
    assert (tmp_path / "m.onnx").read_bytes() == thaw.convert(EXAMPLE).path.read_bytes()
