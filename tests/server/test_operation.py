"""Load, faults, metrics, start and stop."""

import queue
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.programs import run_program
from tests.support.server import EXAMPLE, Server, wait_for


class HeldCall:
    """A call that has been accepted, and uploads the example only when told to finish."""

    def __init__(self, server):
        self._requests = queue.SimpleQueue()
        self._requests.put({"header": {"files": [{"name": "m", "size": EXAMPLE.stat().st_size}]}})
        self.responses = server.convert(iter(self._requests.get, None))
        assert next(self.responses).HasField("accepted")

    def upload(self):
        self._requests.put({"chunk": {"data": EXAMPLE.read_bytes()}})
        self._requests.put(None)

    def finish(self):
        self.upload()
        assert list(self.responses)[-1].HasField("report")


def stalled_worker(server):
    """Stops the only spare, so that the next job stays under way."""
    (worker,) = wait_for(lambda: server.workers)
    worker.suspend()
    wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
    return worker


def test_a_full_server_answers_busy(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1", "--queue", "1") as server:
        calls = [HeldCall(server), HeldCall(server)]
        done = thaw("convert", EXAMPLE, "-o", tmp_path / "m.onnx", "--server", server.address)
        assert done.returncode == 3
        assert "busy" in done.stderr
        for call in calls:
            call.finish()
        thaw.convert(EXAMPLE, "--server", server.address)


def test_a_dead_worker_fails_only_its_call(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1") as server, ThreadPoolExecutor() as threads:
        worker = stalled_worker(server)
        doomed = threads.submit(thaw.refusal, EXAMPLE, "--server", server.address)
        wait_for(lambda: server.metric("thaw_busy_workers") == 1)
        queued = HeldCall(server)
        queued.upload()
        wait_for(lambda: server.metric("thaw_queue_depth") == 1)
        worker.kill()
        assert "worker process was ended by signal 9" in doomed.result()
        assert list(queued.responses)[-1].HasField("report")


def test_a_worker_that_died_idle_costs_no_call(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1") as server:
        worker = stalled_worker(server)
        worker.kill()
        wait_for(lambda: worker.status() == psutil.STATUS_ZOMBIE)
        thaw.convert(EXAMPLE, "--server", server.address)


def test_a_cancelled_call_gives_up_its_worker_and_place(tmp_path):
    with Server(tmp_path, "--workers", "1") as server:
        worker = stalled_worker(server)
        call = HeldCall(server)
        call.upload()
        wait_for(lambda: server.metric("thaw_busy_workers") == 1)
        call.responses.cancel()
        wait_for(lambda: server.metric("thaw_active_requests") == 0)
        assert not worker.is_running()


def test_sigterm_finishes_calls_and_takes_no_more(thaw, tmp_path):
    with Server(tmp_path) as server:
        assert [server.get(page)[0] for page in ("/healthz", "/readyz", "/x")] == [200, 200, 404]
        call = HeldCall(server)
        server.process.terminate()
        wait_for(lambda: server.get("/readyz")[0] == 503)
        assert server.get("/healthz")[0] == 200
        assert thaw("inspect", EXAMPLE, "--server", server.address).returncode == 3
        call.finish()


def test_metrics(thaw, tmp_path):
    with Server(tmp_path) as server:
        converted = thaw.convert(EXAMPLE, "--server", server.address)
        thaw.refusal(EXAMPLE, "--outputs", "absent", "--server", server.address)
        for status in ("OK", "INVALID_ARGUMENT"):
            assert server.metric(f'thaw_requests_total{{method="Convert",status="{status}"}}') == 1
        assert server.metric("thaw_received_bytes_total") == 2 * EXAMPLE.stat().st_size
        assert server.metric("thaw_sent_bytes_total") == converted.path.stat().st_size
        for stage, count in {"upload": 2, "queue": 2, "translate": 1, "download": 1}.items():
            assert server.metric(f'thaw_stage_duration_seconds_count{{stage="{stage}"}}') == count


def test_a_model_past_the_limit_is_refused_before_its_upload(thaw, tmp_path):
    with Server(tmp_path, "--max-upload", "1KiB") as server:
        assert "limit of 1024 bytes" in thaw.refusal(EXAMPLE, "--server", server.address)
        assert server.metric("thaw_received_bytes_total") == 0


def test_a_taken_port_is_an_error(server):
    for grpc, metrics in ((server.address, "127.0.0.1:0"), ("127.0.0.1:0", server.metrics_address)):
        done = run_program("thaw-server", "--listen", grpc, "--metrics-listen", metrics)
        assert done.returncode == 1
        assert "choose another address" in done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workers", "0"], "--workers"),
        (["--listen", "50051"], "HOST:PORT"),
        (["--listen", "0.0.0.0:0"], "--insecure"),
    ],
)
def test_wrong_usage(flags, cause):
    done = run_program("thaw-server", *flags)
    assert done.returncode == 2
    assert cause in done.stderr
