"""TLS, tokens, and what the log keeps."""

import json
import os

import grpc
import pytest

from tests.support.certificates import Authority
from tests.support.programs import run_program
from tests.support.server import EXAMPLE, LOOPBACK, SERVICE, Server, wait_for


@pytest.fixture
def call(thaw):
    def call(server, *flags, **variables):
        flags = ["--server", server.address, "--retries", "0", *flags]
        return thaw("inspect", EXAMPLE, *flags, env=os.environ | variables)

    return call


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, "authority")


def identity(authority, name):
    cert, key = authority.issue(name)
    return ["--tls-cert", cert, "--tls-key", key]


def test_tls(call, authority, tmp_path):
    trust = ["--tls-ca", authority.cert]
    with Server(tmp_path, *identity(authority, "server")) as server:
        assert call(server, *trust).returncode == 0
        assert call(server, *trust, "--tls-server-name", "thaw.test").returncode == 0
        assert call(server, *trust, "--tls-server-name", "other.test").returncode == 3
        assert call(server, "--tls").returncode == 3
        assert "--tls" in call(server).stderr


def test_mutual_tls(call, authority, tmp_path):
    trust = ["--tls-ca", authority.cert]
    stranger = Authority(tmp_path, "stranger")
    flags = [*identity(authority, "server"), "--tls-client-ca", authority.cert]
    with Server(tmp_path, *flags) as server:
        assert call(server, *trust, *identity(authority, "client")).returncode == 0
        assert call(server, *trust, *identity(stranger, "intruder")).returncode == 3
        assert call(server, *trust).returncode == 3


def test_certificates_are_reloaded(call, authority, tmp_path):
    successor = Authority(tmp_path, "successor")
    with Server(tmp_path, *identity(authority, "server")) as server:
        assert call(server, "--tls-ca", successor.cert).returncode == 3
        successor.issue("server")
        wait_for(lambda: call(server, "--tls-ca", successor.cert).returncode == 0)


def test_wrong_files_stop_the_start(authority, tmp_path):
    cert, key = authority.issue("server")
    (tmp_path / "tokens").write_text("# none yet\n")
    for flags, cause in [
        (["--tls-cert", key, "--tls-key", key], "--tls-cert"),
        (["--tls-cert", cert, "--tls-key", authority.issue("other")[1]], "--tls-key"),
        (["--tls-cert", cert, "--tls-key", key, "--tls-client-ca", key], "--tls-client-ca"),
        (["--token-file", tmp_path / "tokens"], "holds no token"),
        (["--token-file", tmp_path / "absent"], "cannot read"),
    ]:
        done = run_program("thaw-server", *LOOPBACK, *flags)
        assert done.returncode == 1
        assert cause in done.stderr


def test_tokens(call, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_bytes(b"\xef\xbb\xbffirst-secret\r\n# Another team\r\n\r\n second-secret ")
    with Server(tmp_path, "--token-file", tokens) as server:
        assert call(server, "--token-file", tokens).returncode == 0
        assert call(server, THAW_TOKEN="second-secret").returncode == 0
        for token in ("", "second-secre", "second-secrets"):
            done = call(server, THAW_TOKEN=token)
            assert done.returncode == 3
            assert "unauthenticated" in done.stderr
        assert server.metric('thaw_refusals_total{reason="unauthenticated"}') == 3
        assert server.metric("thaw_received_bytes_total") == 2 * EXAMPLE.stat().st_size

        tokens.write_text("third-secret\n")
        wait_for(lambda: call(server, THAW_TOKEN="third-secret").returncode == 0)
        assert call(server, THAW_TOKEN="second-secret").returncode == 3
        tokens.unlink()
        wait_for(lambda: call(server, THAW_TOKEN="third-secret").returncode == 3)
        assert "secre" not in server.log.replace(str(tmp_path), "")


def test_a_token_stays_on_loopback_without_tls(thaw, server):
    # This reaches the test's server too, but is not spelt as loopback.
    address = server.address.replace("127.0.0.1", "0.0.0.0")
    variables = {"THAW_TOKEN": "secret"}
    done = thaw("inspect", EXAMPLE, "--server", address, env=variables)
    assert done.returncode == 3
    assert "only to loopback" in done.stderr


def test_the_log_follows_a_call(call, tmp_path):
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    with Server(tmp_path) as server:
        call(server, TRACEPARENT=trace)
        call(server, TRACEPARENT='"}{')
        first, second = server.calls
    assert (first["method"], first["status"], first["traceparent"]) == ("Inspect", "OK", trace)
    assert "traceparent" not in second
    assert first["request_id"] != second["request_id"]


def test_the_libraries_log_as_json_too(call, authority, tmp_path):
    with Server(tmp_path, *identity(authority, "server")) as server:
        # A failed handshake, and then text that is not UTF-8.
        assert call(server).returncode == 3
        trust = grpc.ssl_channel_credentials(authority.cert.read_bytes())
        with grpc.secure_channel(server.address, trust, [("grpc.enable_http_proxy", 0)]) as channel:
            header = b"\n\x05\x12\x03\n\x01\xff"
            with pytest.raises(grpc.RpcError):
                list(channel.stream_stream(f"/{SERVICE}/Convert")(iter([header])))
    lines = [json.loads(line) for line in server.log.splitlines()]
    assert any("UTF-8" in line["message"] and line["source"] for line in lines)


def test_workers_are_confined(tmp_path, monkeypatch):
    monkeypatch.setenv("A_SECRET", "x")
    with Server(tmp_path, "--workers", "1") as server:
        (worker,) = wait_for(lambda: server.workers)
        filters = seccomp_filters(server.process.pid)
        wait_for(lambda: seccomp_filters(worker.pid) == filters + 1)
        assert "A_SECRET" not in worker.environ()
        # Three of /dev/null, and the channel to the server.
        assert worker.num_fds() == 4


def seccomp_filters(pid):
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("Seccomp_filters"))
