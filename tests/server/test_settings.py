"""Flags, environment variables and the JSON file."""

import json

import pytest

from tests.support.programs import run_program
from tests.support.server import LOOPBACK, Server


def test_flags_go_before_variables_before_the_file(tmp_path, monkeypatch):
    file = tmp_path / "thaw.json"
    file.write_text("\ufeff" + json.dumps({"workers": 3, "max_upload": "1MiB", "insecure": False}))

    def workers(*flags):
        with Server(tmp_path, *flags) as server:
            return server.metric("thaw_workers")

    assert workers("--config", file) == 3
    monkeypatch.setenv("THAW_SERVER_CONFIG", str(file))
    assert workers() == 3
    monkeypatch.setenv("THAW_SERVER_WORKERS", "4")
    # As Kubernetes sets them for a Service called thaw-server.
    monkeypatch.setenv("THAW_SERVER_PORT_50051_TCP", "x")
    monkeypatch.setenv("THAW_SERVER_SERVICE_HOST", "x")
    assert workers() == 4
    assert workers("--workers", "5") == 5


def test_memory_is_shared_out(tmp_path):
    with Server(tmp_path, "--memory", "2GiB") as server:
        assert "workers: 1, each with 768 MiB" in server.log


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workers", "0"], "--workers"),
        (["--max-upload", "lots"], "--max-upload"),
        (["--listen", "50051"], "HOST:PORT"),
        (["--token-file", ""], "is empty"),
        (["--tls-cert", "c"], "--tls-key"),
        (["--listen", "0.0.0.0:0"], "--insecure"),
        (["--listen", "0.0.0.0:0", "--insecure=false"], "--insecure"),
        (["--listen", "0.0.0.0:0", "--token-file", "t"], "--insecure"),
        (["--listen", "0.0.0.0:0", "--tls-cert", "c", "--tls-key", "k"], "--insecure"),
    ],
)
def test_wrong_flags(tmp_path, flags, cause):
    # With no scratch folder, a server that took the flags would stop before it listened.
    done = run_program("thaw-server", *LOOPBACK, "--scratch-dir", tmp_path / "absent", *flags)
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"wokers": 1}', "'wokers': there is no such setting"),
        ('{"workers": [1]}', "must be text"),
        ('{"workers": 1,}', "line 1"),
        ("[]", "JSON object"),
    ],
)
def test_wrong_file(tmp_path, text, cause):
    (tmp_path / "thaw.json").write_text(text)
    done = run_program("thaw-server", *LOOPBACK, "--config", tmp_path / "thaw.json")
    assert done.returncode == 2
    assert cause in done.stderr


def test_unknown_variable(monkeypatch):
    monkeypatch.setenv("THAW_SERVER_WOKERS", "1")
    done = run_program("thaw-server", *LOOPBACK)
    assert done.returncode == 2
    assert "THAW_SERVER_WOKERS" in done.stderr
