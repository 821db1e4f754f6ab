"""Load, faults, metrics, start and stop."""

from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support.programs import run_program
from tests.support.server import EXAMPLE, HeldCall, Server, stalled_worker, wait_for


def test_a_full_server_answers_busy(thaw, tmp_path):
    with Server(tmp_path, "--workers", "1", "--queue", "1") as server:
        calls = [HeldCall(server), HeldCall(server)]
        done = thaw("inspect", EXAMPLE, "--server", server.address, "--retries", "0")
        assert done.returncode == 3
        assert "busy" in done.stderr
        for call in calls:
            call.finish()
        thaw.convert(EXAMPLE, "--server", server.address)


def test_a_job_whose_worker_is_killed_gets_another(thaw, tmp_path):
    flags = ["--workers", "1", "--small-model", "0"]
    with Server(tmp_path, *flags) as server, ThreadPoolExecutor() as threads:
        worker = stalled_worker(server)
        victim = threads.submit(thaw.convert, EXAMPLE, "--server", server.address)
        wait_for(lambda: server.metric("thaw_busy_workers") == 1)
        queued = HeldCall(server)
        queued.upload()
        wait_for(lambda: server.metric("thaw_queue_depth") == 1)
        worker.kill()
        assert victim.result().path.read_bytes() == thaw.convert(EXAMPLE).path.read_bytes()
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
        assert thaw("inspect", EXAMPLE, "--server", server.address, "--retries=0").returncode == 3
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


def test_metrics_of_refusals_are_bounded(thaw, tmp_path):
    ops = ["Frob", "Frob", "Not a name", *(f"Op{number}" for number in range(300))]
    model = tmp_path / "m.pbtxt"
    model.write_text("".join(f'node {{ name: "n{n}" op: "{op}" }}' for n, op in enumerate(ops)))
    outputs = ",".join(f"n{number}" for number in range(len(ops)))
    with Server(tmp_path) as server:
        thaw.refusal(model, "--outputs", outputs, "--server", server.address)
        assert server.metric('thaw_refusals_total{reason="unsupported-op"}') == 1
        assert server.metric('thaw_unsupported_ops_total{op="Frob"}') == 1
        assert server.get("/metrics")[1].count("thaw_unsupported_ops_total{") == 201


def test_a_taken_port_is_an_error(server):
    for grpc, metrics in ((server.address, "127.0.0.1:0"), ("127.0.0.1:0", server.metrics_address)):
        done = run_program("thaw-server", "--listen", grpc, "--metrics-listen", metrics)
        assert done.returncode == 1
        assert "choose another address" in done.stderr
