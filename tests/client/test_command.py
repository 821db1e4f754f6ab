"""The thaw command by itself: what it prints, writes and exits with."""

import json
import os
import pty
import resource
import shutil
import socket
import subprocess

import pytest

from tests.support.server import EXAMPLE


@pytest.mark.parametrize("arguments", [["--help"], ["convert", "-h"], ["--version"]], ids=str)
def test_help(thaw, arguments):
    done = thaw(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    assert "thaw" in done.stdout


@pytest.mark.parametrize("arguments", [[], ["convert", EXAMPLE], ["inspect", EXAMPLE, "--jsn"]])
def test_wrong_usage_exits_with_2(thaw, arguments):
    done = thaw(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")


def test_unreachable_server_exits_with_3(thaw, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        done = thaw(
            "convert", EXAMPLE, "-o", tmp_path / "m.onnx", "--server", address, "--retries=1"
        )
    assert done.returncode == 3
    assert address in done.stderr
    assert not list(tmp_path.iterdir())


def test_only_a_terminal_gets_progress_and_a_summary(thaw, tmp_path):
    arguments = ["convert", EXAMPLE, "-o", tmp_path / "m.onnx"]
    piped = thaw(*arguments)
    assert (piped.returncode, piped.stdout, piped.stderr) == (0, "", "")
    ours, theirs = pty.openpty()
    thaw(*arguments, capture_output=False, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"parameters" not in shown:
        shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert b"% read" in shown
    assert b"probabilities:0  float32[" in shown


def test_report(thaw):
    converted = thaw.convert(EXAMPLE)
    report = converted.report
    assert report["input_bytes"] == EXAMPLE.stat().st_size
    assert report["output_bytes"] == converted.path.stat().st_size
    assert [tensor["name"] for tensor in report["inputs"]] == ["image:0"]
    assert {"name": "Conv", "count": 3} in report["ops_after"]


def test_report_of_a_refused_model(thaw, tmp_path):
    done = thaw("convert", tmp_path / "absent.pb", "-o", tmp_path / "m.onnx", "--report", "-")
    assert done.returncode == 1
    (diagnostic,) = json.loads(done.stdout)["diagnostics"]
    assert (diagnostic["severity"], diagnostic["code"]) == ("SEVERITY_ERROR", "unreadable-file")


def test_inspect_lists_what_would_be_refused(thaw, tmp_path):
    model = tmp_path / "m.pbtxt"
    model.write_text('node { name: "odd\\033[2J" op: "Frob" }')
    done = thaw("inspect", model)
    assert done.returncode == 0
    assert "Frob" in done.stdout
    assert "\x1b" not in done.stdout
    assert json.loads(thaw("inspect", model, "--json").stdout)["convertible"] is False


def test_tf2onnx_command_line(thaw, tmp_path):
    flags = ["--inputs", "image:0[1,24,24,1]", "--outputs", "probabilities:0", "--opset", "15"]
    output = tmp_path / "m.onnx"
    done = thaw("convert", "--graphdef", EXAMPLE, "--output", output, "--fold_const", *flags)
    assert done.returncode == 0, done.stderr
    assert output.read_bytes() == thaw.convert(EXAMPLE, *flags).path.read_bytes()


def test_pipes_in_and_out(thaw):
    pipes = {"input": EXAMPLE.read_bytes(), "errors": None}
    done = thaw("convert", "/proc/self/fd/0", "-o", "/proc/self/fd/1", **pipes)
    assert done.stdout == thaw.convert(EXAMPLE).path.read_bytes()


def test_a_failed_write_keeps_the_old_output(thaw, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    output = tmp_path / "m.onnx"
    output.write_text("old")
    done = thaw("convert", EXAMPLE, "-o", output, preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_input_is_never_overwritten(thaw, tmp_path):
    model = shutil.copy(EXAMPLE, tmp_path / "m.pb")
    for flags in (["-o", model], ["-o", tmp_path / "m.onnx", "--report", model]):
        assert thaw("convert", tmp_path, *flags).returncode == 1
        assert [path.read_bytes() for path in tmp_path.iterdir()] == [EXAMPLE.read_bytes()]


def test_a_full_standard_output_is_an_error(thaw):
    with open("/dev/full", "w") as full:
        done = thaw("inspect", EXAMPLE, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert "standard output" in done.stderr


@pytest.mark.parametrize(
    ("files", "given", "advice"),
    [
        ("saved_model.pb variables/variables.index", "m/variables", "SavedModel's folder, 'm/'"),
        ("config.json tf_model.h5", "m", "saved_model=True"),
        ("config.json model.safetensors", "m", "'model.safetensors' holds weights"),
    ],
)
def test_weights_without_their_graph(thaw, tmp_path, files, given, advice):
    for name in files.split():
        (tmp_path / "m" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "m" / name).touch()
    done = thaw("inspect", given, cwd=tmp_path)
    assert done.returncode == 1
    assert advice in done.stderr
