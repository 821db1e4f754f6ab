"""The API as other clients meet it."""

import json
import shutil
import subprocess
import zlib

import grpc
import pytest

from tests.support.server import EXAMPLE, SERVICE

INVALID = grpc.StatusCode.INVALID_ARGUMENT
DAMAGED = grpc.StatusCode.DATA_LOSS
TOO_LARGE = grpc.StatusCode.RESOURCE_EXHAUSTED


def header(*files):
    return {"header": {"files": [{"name": name, "size": size} for name, size in files]}}


def chunk(data, file=0):
    return {"chunk": {"file": file, "data": data}}


def test_parts_come_in_order_whatever_the_chunk_size(thaw, server):
    model = EXAMPLE.read_bytes()
    chunks = [chunk(model[at : at + 999]) for at in range(0, len(model), 999)]
    responses = list(server.convert([header(("m.pb", len(model))), *chunks]))
    parts = [response.WhichOneof("part") for response in responses]
    order = ["accepted", "progress", "diagnostic", "result", "chunk", "report"]
    assert parts == sorted(parts, key=order.index)
    assert set(parts) >= set(order) - {"diagnostic"}
    assert b"".join(r.chunk.data for r in responses) == thaw.convert(EXAMPLE).path.read_bytes()
    assert responses[-2].chunk.crc32 == zlib.crc32(b"".join(r.chunk.data for r in responses))


@pytest.mark.parametrize(
    ("requests", "code", "cause"),
    [
        ([], INVALID, "must be a header"),
        ([chunk(b"x")], INVALID, "must be a header"),
        ([header()], INVALID, "no files"),
        ([header(("a", 1)), header(("a", 1))], INVALID, "only chunks"),
        ([header(("a", 3)), chunk(b"x")], INVALID, "after 1 of the 3 bytes"),
        ([header(("a", 1)), chunk(b"x"), chunk(b"y")], INVALID, "more than the 1 bytes"),
        ([header(("a", 1)), chunk(b"x", file=-1)], INVALID, "file -1"),
        ([header(("a", 1)), {"chunk": {"data": b"x", "crc32": 0}}], DAMAGED, "checksum"),
        ([header(("a", -1))], INVALID, "negative"),
        ([header(("a", 1), ("a", 1))], INVALID, "twice"),
        *[([header((name, 1))], INVALID, "inside the model") for name in ("", "/a", "a/../../b")],
        ([header(("a", 1), ("b", 2**63 - 1))], TOO_LARGE, "--max-upload"),
        ([header(*[(str(n), 0) for n in range(10_001)])], TOO_LARGE, "10001 files"),
    ],
)
def test_wrong_request(server, requests, code, cause):
    with pytest.raises(grpc.RpcError) as failure:
        list(server.convert(requests))
    assert failure.value.code() == code
    assert cause in failure.value.details()


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="needs grpcurl")
def test_grpcurl(server):
    def grpcurl(verb, *flags):
        command = ["grpcurl", "-plaintext", *flags, server.address, *verb.split()]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert SERVICE in grpcurl("list").split()
    assert "rpc Convert" in grpcurl(f"describe {SERVICE}")
    for service in ("", SERVICE):
        health = grpcurl("grpc.health.v1.Health/Check", "-d", json.dumps({"service": service}))
        assert json.loads(health) == {"status": "SERVING"}
    capabilities = json.loads(grpcurl(f"{SERVICE}/GetCapabilities"))
    assert "Conv2D" in capabilities["ops"]
    assert capabilities["formats"] == ["FORMAT_ONNX", "FORMAT_MSLITE"]
