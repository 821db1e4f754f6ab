"""Each limit is named when it is passed, and costs only that call."""

import resource
import shutil

import grpc
import numpy as np
import pytest

from tests.support.programs import BIN_DIR
from tests.support.server import EXAMPLE, HeldCall, Server, stalled_worker, wait_for


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--max-upload", "1KiB", "limit of 1024 bytes (--max-upload)"),
        ("--max-output", "100", "limit of 100 bytes (--max-output)"),
        ("--max-nodes", "3", "more than 3 nodes"),
        ("--max-unpacked", "1000", "more than 1000 bytes"),
    ],
)
def test_a_limit_is_named(thaw, tmp_path, flag, value, cause):
    archive = shutil.make_archive(tmp_path / "m", "gztar", EXAMPLE.parent, EXAMPLE.name)
    with Server(tmp_path, flag, value) as server:
        assert cause in thaw.refusal(archive, "--server", server.address)
        assert server.calls[-1]["status"] == "RESOURCE_EXHAUSTED"
        assert (server.metric("thaw_received_bytes_total") == 0) == (flag == "--max-upload")


@pytest.mark.skipif(BIN_DIR.parent.name == "asan", reason="a sanitizer rules out the limit")
def test_memory(thaw, tmp_path):
    model = tmp_path / "many.pbtxt"
    model.write_text("".join(f'node {{ name: "n{n}" op: "NoOp" }}' for n in range(500_000)))
    with Server(tmp_path, "--worker-memory", "16MiB") as server:
        assert "16777216 bytes (--worker-memory)" in thaw.refusal(model, "--server", server.address)
        thaw.convert(EXAMPLE, "--server", server.address)


def test_time(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1", "--job-seconds", "1") as server:
        worker = stalled_worker(server)
        assert "1 s (--job-seconds)" in thaw.refusal(EXAMPLE, "--server", server.address)
        assert not worker.is_running()
        assert server.metric('thaw_worker_restarts_total{cause="timeout"}') == 1


def test_a_passed_deadline_frees_the_worker(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1") as server:
        stalled_worker(server)
        done = thaw("inspect", EXAMPLE, "--server", server.address, "--timeout", "0.5")
        assert done.returncode == 3
        assert "deadline-exceeded" in done.stderr
        wait_for(lambda: server.metric("thaw_active_requests") == 0)
        assert server.metric("thaw_busy_workers") == 0


def test_a_stalled_upload_loses_its_place(tmp_path):
    with Server(tmp_path, "--stall-seconds", "1") as server:
        with pytest.raises(grpc.RpcError) as failure:
            list(HeldCall(server).responses)
        assert failure.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        assert "--stall-seconds" in failure.value.details()
        wait_for(lambda: server.metric('thaw_refusals_total{reason="stalled"}') == 1)
        assert server.metric("thaw_active_requests") == 0


def test_a_caller_that_never_reads_loses_its_place(tmp_path):
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        weights = tf.constant(np.arange(2**23, dtype=np.float32))
        tf.gather(weights, tf.compat.v1.placeholder(tf.int32, [1]))
    model = graph.as_graph_def().SerializeToString()
    chunks = [{"chunk": {"data": model[at : at + 2**20]}} for at in range(0, len(model), 2**20)]
    with Server(tmp_path, "--stall-seconds", "2") as server:
        unread = server.convert(
            [{"header": {"files": [{"name": "m", "size": len(model)}]}}, *chunks]
        )
        wait_for(lambda: server.metric('thaw_refusals_total{reason="stalled"}') == 1)
        assert server.metric("thaw_sent_bytes_total") < 2**25
        assert server.metric("thaw_active_requests") == 0
        with pytest.raises(grpc.RpcError, match="--stall-seconds"):
            list(unread)


def test_admission_by_bytes_spares_small_models(thaw, tmp_path):
    with Server(tmp_path, "--max-in-flight", "12MiB") as server:
        held = HeldCall(server, size=8 << 20)
        assert server.metric("thaw_in_flight_bytes") == 8 << 20
        with pytest.raises(grpc.RpcError) as failure:
            HeldCall(server, size=5 << 20)
        assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
        assert dict(failure.value.trailing_metadata())["grpc-retry-pushback-ms"] == "250"
        thaw.convert(EXAMPLE, "--server", server.address)
        held.responses.cancel()


def test_a_full_disk_fails_only_its_call(thaw, tmp_path):
    with Server(tmp_path) as server:
        # A limit on file size stands in for the disk.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10**6, 10**6))
        with pytest.raises(grpc.RpcError) as failure:
            HeldCall(server, size=2_000_000)
        assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
        assert "scratch space" in failure.value.details()
        thaw.convert(EXAMPLE, "--server", server.address)
