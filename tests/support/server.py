"""A thaw-server on loopback, and its API for tests that speak gRPC themselves."""

import contextlib
import functools
import http.client
import json
import queue
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import grpc
import psutil
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tests.support.programs import BIN_DIR, ROOT, SECONDS_PER_RUN

EXAMPLE = ROOT / "examples/shapes.pb"
SERVICE = "thaw.v1.ConverterService"
LOOPBACK = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]


def wait_for(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + SECONDS_PER_RUN
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


@functools.cache
def _descriptors():
    with tempfile.NamedTemporaryFile() as file:
        flags = ["-I.", "--include_imports", f"--descriptor_set_out={file.name}"]
        command = ["protoc", *flags, "thaw/v1/converter_service.proto"]
        subprocess.run(command, cwd=ROOT / "protos", check=True)
        protos = descriptor_pb2.FileDescriptorSet.FromString(file.read()).file
    pool = descriptor_pool.DescriptorPool()
    for proto in protos:
        pool.Add(proto)
    return pool


def message_class(name):
    return message_factory.GetMessageClass(_descriptors().FindMessageTypeByName(f"thaw.v1.{name}"))


class Server:
    """A context manager; on leaving, the server must exit cleanly on SIGTERM."""

    def __init__(self, folder: Path, *flags):
        self.scratch = Path(tempfile.mkdtemp(dir=folder))
        self._log = self.scratch.with_suffix(".log")
        with self._log.open("w") as log:
            command = [BIN_DIR / "thaw-server", *LOOPBACK, "--scratch-dir", self.scratch, *flags]
            self.process = subprocess.Popen(command, stderr=log)
        self.address, self.metrics_address = wait_for(self._addresses).groups()
        self.channel = grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)])

    def _addresses(self):
        assert self.process.poll() is None, self.log
        return re.search(r"listening on (\S+), metrics on (\S+),", self.log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.channel.close()
        self.process.terminate()
        assert self.process.wait(SECONDS_PER_RUN) == 0, self.log

    @property
    def log(self):
        return self._log.read_text()

    @property
    def calls(self):
        """The log's records of calls. Every line must be JSON."""
        return [line for line in map(json.loads, self.log.splitlines()) if "request_id" in line]

    @property
    def workers(self):
        """The processes, spare or busy."""
        nurseries = psutil.Process(self.process.pid).children()
        return [worker for nursery in nurseries for worker in nursery.children()]

    def get(self, path):
        """The status and body of a page on the metrics port."""
        connection = http.client.HTTPConnection(self.metrics_address)
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    def metric(self, series):
        lines = self.get("/metrics")[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"{series} "))

    def convert(self, requests):
        """Calls Convert with ConvertRequests, given as dicts, and gives the responses."""
        call = self.channel.stream_stream(
            f"/{SERVICE}/Convert",
            lambda fields: message_class("ConvertRequest")(**fields).SerializeToString(),
            message_class("ConvertResponse").FromString,
        )
        return call(iter(requests), timeout=SECONDS_PER_RUN)


class HeldCall:
    """A call that has been accepted, and uploads the example only when told to finish."""

    def __init__(self, server, size=None):
        self._requests = queue.SimpleQueue()
        files = [{"name": "m", "size": size or EXAMPLE.stat().st_size}]
        self._requests.put({"header": {"files": files}})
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


@contextlib.contextmanager
def closed_port():
    """An address that is ours, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"
