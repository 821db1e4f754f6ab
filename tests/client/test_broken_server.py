"""Whatever a server answers, a client writes the whole result where it was told, or nothing."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tests.support.server import EXAMPLE, SERVICE, message_class

REPORT = {"report": {}}


def result(*names):
    return {"result": {"files": [{"name": name, "size": 2} for name in names]}}


def chunk(data, file=0):
    return {"chunk": {"file": file, "data": data}}


@contextlib.contextmanager
def scripted_server(*attempts):
    """Sends each attempt its responses; a status code among them ends the call."""
    scripts = iter(attempts)

    def answer(requests, context):
        yield {"accepted": {}}
        list(requests)
        for response in next(scripts):
            if isinstance(response, grpc.StatusCode):
                context.abort(response, "as scripted")
            yield response

    def serialize(fields):
        return message_class("ConvertResponse")(**fields).SerializeToString()

    methods = {"Convert": grpc.stream_stream_rpc_method_handler(answer, None, serialize)}
    handler = grpc.method_handlers_generic_handler(SERVICE, methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield address
    server.stop(None).wait()


@pytest.fixture
def convert_given(thaw, tmp_path):
    """Converts into out/ through a scripted server."""

    def convert(*attempts):
        (tmp_path / "out").mkdir()
        with scripted_server(*attempts) as address:
            done = thaw("convert", EXAMPLE, "-o", tmp_path / "out/m.onnx", "--server", address)
        files = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()]
        return done, files

    return convert


def test_a_broken_download_starts_again(convert_given, package, tmp_path):
    warning = {"diagnostic": {"severity": "SEVERITY_WARNING", "message": "only once"}}
    attempts = [
        [warning, result("m.onnx"), chunk(b"x"), grpc.StatusCode.UNAVAILABLE],
        [warning, result("m.onnx"), chunk(b"ab"), REPORT],
    ]
    done, _ = convert_given(*attempts)
    assert done.stderr.count("only once") == 1
    with scripted_server(*attempts) as address:
        package.convert(EXAMPLE, tmp_path / "out/python.onnx", server=address)
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [b"ab", b"ab"]


def test_the_servers_name_for_the_model_is_ignored(convert_given):
    done, files = convert_given([result("../other"), chunk(b"ab"), REPORT])
    assert (done.returncode, files) == (0, ["out/m.onnx"])


@pytest.mark.parametrize(
    ("responses", "status", "cause"),
    [
        ([result("m.onnx", "../m.onnx.data")], 1, "not a name for a further file"),
        ([result("m.onnx", "setup.py")], 1, "not a name for a further file"),
        ([result("m.onnx"), chunk(b"a"), REPORT], 3, "after 1 of the 2 bytes"),
        ([result("m.onnx"), chunk(b"abc"), REPORT], 3, "more than the 2 bytes"),
        ([result("m.onnx"), chunk(b"ab", file=1), REPORT], 3, "file 1"),
        ([result("m.onnx"), chunk(b"ab")], 3, "no report"),
        ([result("m.onnx"), {"chunk": {"data": b"ab", "crc32": 1}}, REPORT], 3, "checksum"),
        ([REPORT], 3, "no result"),
        ([result(), REPORT], 3, "no result"),
    ],
)
def test_a_broken_answer_writes_nothing(convert_given, package, tmp_path, responses, status, cause):
    done, files = convert_given(responses)
    assert (done.returncode, files) == (status, [])
    assert cause in done.stderr
    with scripted_server(responses) as address, pytest.raises(package.BrokenAnswerError):
        package.convert(EXAMPLE, tmp_path / "out/m.onnx", server=address)
    assert not list((tmp_path / "out").iterdir())
