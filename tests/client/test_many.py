"""Many models, several servers, and retries."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import EXAMPLE, HeldCall, Server, closed_port, wait_for

CONVERTED = 'thaw_requests_total{method="Convert",status="OK"}'


def copies(folder, count):
    return [shutil.copy(EXAMPLE, folder / f"m{number}.pb") for number in range(count)]


def test_a_bad_model_does_not_stop_the_rest(thaw, tmp_path):
    (tmp_path / "bad.pb").write_bytes(b"")
    out = tmp_path / "new/out"
    models = [tmp_path / "bad.pb", *copies(tmp_path, 3)]
    done = thaw("convert", *models, "--output-dir", out, "--jobs", "2", "--reports")
    assert done.returncode == 1
    assert f"{models[0]}: " in done.stderr
    assert "1 of 4 models" in done.stderr
    wanted = thaw.convert(EXAMPLE).path.read_bytes()
    assert {path.name: path.read_bytes() for path in out.glob("*.onnx")} == {
        f"m{number}.onnx": wanted for number in range(3)
    }
    assert json.loads((out / "bad.json").read_text())["diagnostics"]


def test_names_of_results(thaw, tmp_path):
    models = ["a/saved_model.pb", "b/", "c/3", "d.tar.gz", "e.v2.pbtxt", "saved_model"]
    thaw("convert", *models, "--output-dir", "out", "--reports", cwd=tmp_path)
    names = sorted(path.stem for path in (tmp_path / "out").iterdir())
    assert names == ["a", "b", "c-3", "d", "e.v2", "saved_model"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a/m.pb b/m.zip --output-dir out", "both be called 'm'"),
        ("a.pb b.pb -o m.onnx", "--output-dir"),
        ("a.pb --output-dir out -o m.onnx", "not both"),
        ("a.pb --output-dir out --report r.json", "--reports"),
        ("a.pb -o m.onnx --jobs 2", "--output-dir"),
        ("a.pb -o m.onnx --timeout 1", "needs --server"),
    ],
)
def test_wrong_usage(thaw, tmp_path, arguments, cause):
    done = thaw("convert", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in done.stderr


def test_calls_are_spread_and_pass_over_a_dead_server(thaw, tmp_path):
    with Server(tmp_path) as first, Server(tmp_path) as second, closed_port() as dead:
        flags = ["--server", f"{first.address},{dead},{second.address}", "--retries", "0"]
        done = thaw("convert", *copies(tmp_path, 6), "--output-dir", tmp_path / "out", *flags)
        assert done.returncode == 0, done.stderr
        assert (first.metric(CONVERTED), second.metric(CONVERTED)) == (2, 4)


def test_a_busy_server_is_tried_again(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1", "--queue", "0") as server, ThreadPoolExecutor() as pool:
        held = HeldCall(server)
        waiting = pool.submit(thaw.convert, EXAMPLE, "--server", server.address, "--retries", "99")
        wait_for(lambda: server.metric('thaw_refusals_total{reason="busy"}'))
        held.finish()
        waiting.result()
