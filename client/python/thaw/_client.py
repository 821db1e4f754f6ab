"""Calls, with their retries."""

import ipaddress
import itertools
import os
import queue
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import grpc

from thaw import _errors as errors
from thaw._files import Result, model_files, read_chunks
from thaw.v1 import converter_service_pb2 as api
from thaw.v1.options_pb2 import FORMAT_MSLITE, ConvertOptions, Split
from thaw.v1.report_pb2 import Diagnostic, Inspection, Report

PathLike = str | os.PathLike[str]
OnProgress = Callable[[str, float], None]
OnDiagnostic = Callable[[Diagnostic], None]

VERIFY_DATA = "verify-data.npz"
ERRORS = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.RefusedError,
    grpc.StatusCode.RESOURCE_EXHAUSTED: errors.LimitError,
    grpc.StatusCode.UNAVAILABLE: errors.UnavailableError,
    # A server that shuts down cancels the calls that it has not begun.
    grpc.StatusCode.CANCELLED: errors.UnavailableError,
    grpc.StatusCode.UNAUTHENTICATED: errors.UnauthenticatedError,
    grpc.StatusCode.DEADLINE_EXCEEDED: errors.DeadlineError,
    grpc.StatusCode.DATA_LOSS: errors.BrokenAnswerError,
}


@dataclass(frozen=True)
class Tls:
    """Paths of PEM files. Without `ca`, gRPC's own list of authorities is trusted."""

    ca: PathLike | None = None
    cert: PathLike | None = None
    key: PathLike | None = None
    # The name to expect in the server's certificate, if not the host's.
    server_name: str | None = None


@dataclass
class _Call:
    method: str
    header: Any
    files: list[Path]
    result: Result | None
    on_progress: OnProgress
    diagnostics: list[Diagnostic] = field(default_factory=list)
    report: Report | None = None


class Client:
    """Calls take turns among `servers`, each "HOST:PORT". Thread-safe.

    `token` defaults to $THAW_TOKEN, and needs `tls` beyond loopback. `timeout` is in seconds, for
    a call with its retries. `retries` counts further rounds over the servers when none is
    available; the pause before a round doubles from 0.1 s to 5 s.
    """

    def __init__(
        self,
        servers: str | Sequence[str],
        *,
        tls: Tls | None = None,
        token: str | None = None,
        timeout: float | None = None,
        retries: int = 8,
    ) -> None:
        addresses = [
            a.strip() for a in (servers.split(",") if isinstance(servers, str) else servers)
        ]
        if not addresses or not all(a.rpartition(":")[2].isdecimal() for a in addresses):
            raise ValueError(f"servers are given as HOST:PORT, not {servers!r}")
        token = (os.environ.get("THAW_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise ValueError("a token is one word of ASCII")
        if token and not tls and not all(map(_is_loopback, addresses)):
            raise ValueError("without TLS, a token is sent only to loopback")
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        if (trace := os.environ.get("TRACEPARENT", "")).replace("-", "").encode().isalnum():
            self._metadata.append(("traceparent", trace))
        self._channels = [_connect(address, tls) for address in addresses]
        self._turns = itertools.count(random.randrange(len(addresses)))
        self._timeout = timeout
        self._retries = retries

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def convert(
        self,
        model: PathLike,
        output: PathLike,
        options: ConvertOptions | None = None,
        *,
        on_progress: OnProgress | None = None,
        on_diagnostic: OnDiagnostic | None = None,
    ) -> Report:
        """Writes `output`, and any further files beside it, whole or not at all.

        Unless `options` give the format, a name that ends in .ms means MindSpore Lite.
        """
        files = _with_verify_data(model_files(Path(model)), options)
        header = api.ConvertHeader(options=options, files=_listing(files))
        header.options.output_name = Path(output).name
        if not header.options.format and Path(output).suffix.lower() == ".ms":
            header.options.format = FORMAT_MSLITE
        if header.options.verify_data:
            header.options.verify_data = VERIFY_DATA
        result = Result(Path(output), files.values())
        try:
            call = _Call("Convert", header, list(files.values()), result, on_progress or _ignore)
            self._run(call, on_diagnostic)
            if call.report is None:
                raise errors.BrokenAnswerError("the answer has no report")
            result.commit()
            return call.report
        finally:
            result.discard()

    def split(
        self,
        model: PathLike,
        manifest: PathLike,
        options: ConvertOptions | None = None,
        *,
        at: str | Sequence[str] = (),
        scopes: str | Sequence[str] = (),
        around_unsupported: bool = False,
        on_progress: OnProgress | None = None,
        on_diagnostic: OnDiagnostic | None = None,
    ) -> Report:
        """Writes `manifest`, a .json, and beside it the parts that the report lists.

        The model is divided at the tensors `at`, around the name `scopes`, or around what cannot
        be converted, which then becomes GraphDefs.
        """
        if Path(manifest).suffix != ".json":
            raise ValueError(f"a manifest's name ends in .json, unlike '{manifest}'")
        where = Split(at=_listed(at), scopes=_listed(scopes), around_unsupported=around_unsupported)
        merged = ConvertOptions(split=where)
        merged.MergeFrom(options or ConvertOptions())
        return self.convert(
            model, manifest, merged, on_progress=on_progress, on_diagnostic=on_diagnostic
        )

    def inspect(
        self,
        model: PathLike,
        options: ConvertOptions | None = None,
        *,
        on_progress: OnProgress | None = None,
        on_diagnostic: OnDiagnostic | None = None,
    ) -> Inspection:
        """Describes the model, and all that `convert` would refuse in it."""
        files = model_files(Path(model))
        header = api.InspectHeader(options=options, files=_listing(files))
        call = _Call("Inspect", header, list(files.values()), None, on_progress or _ignore)
        last = self._run(call, on_diagnostic)
        if not last.HasField("inspection"):
            raise errors.BrokenAnswerError("the answer has no inspection")
        return last.inspection

    def _run(self, call: _Call, on_diagnostic: OnDiagnostic | None) -> Any:
        try:
            return self._with_retries(call)
        finally:
            for diagnostic in call.diagnostics:
                (on_diagnostic or _ignore)(diagnostic)

    def _with_retries(self, call: _Call) -> Any:
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        first, count = next(self._turns), len(self._channels)
        backoff = pause = 0.1
        for attempt in itertools.count(1):
            try:
                return self._attempt(self._channels[(first + attempt) % count], call, deadline)
            except grpc.RpcError as error:
                kind = ERRORS.get(error.code(), errors.ThawError)
                if kind is not errors.UnavailableError or attempt >= (self._retries + 1) * count:
                    raise kind(error.details(), call.diagnostics, call.report) from None
                pause = max(pause, _pushback(error))
                if attempt % count:
                    continue
                pause *= random.uniform(1, 1.5)
                if deadline is not None and time.monotonic() + pause >= deadline:
                    raise errors.DeadlineError(f"the time is up: {error.details()}") from None
            time.sleep(pause)
            backoff = pause = min(2 * backoff, 5)

    def _attempt(self, channel: grpc.Channel, call: _Call, deadline: float | None) -> Any:
        """Gives the last response."""
        request = getattr(api, f"{call.method}Request")
        response = getattr(api, f"{call.method}Response")()
        call.diagnostics.clear()
        call.report = None
        if call.result:
            call.result.discard()
        # gRPC takes requests on a thread of its own, which hides errors. So this thread reads the
        # files and hands over a chunk at a time.
        requests: queue.Queue[Any] = queue.Queue(maxsize=2)
        requests.put(request(header=call.header).SerializeToString())
        method = channel.stream_stream(
            f"/thaw.v1.ConverterService/{call.method}",
            response_deserializer=type(response).FromString,
        )
        timeout = None if deadline is None else deadline - time.monotonic()
        stream = method(iter(requests.get, None), timeout=timeout, metadata=self._metadata)
        try:
            for response in stream:
                part = response.WhichOneof("part")
                if part == "accepted":
                    _hand_over(_upload(call), requests, stream)
                elif part == "progress":
                    call.on_progress(response.progress.stage, response.progress.fraction)
                elif part == "diagnostic":
                    call.diagnostics.append(response.diagnostic)
                elif part == "result" and call.result:
                    call.result.declare(response.result.files)
                elif part == "chunk" and call.result:
                    call.on_progress("download", call.result.append(response.chunk))
                elif part == "report":
                    call.report = response.report
            return response
        finally:
            stream.cancel()
            # Lets gRPC's thread end. With a full queue, it ends at the next request.
            if not requests.full():
                requests.put(None)


def convert(
    model: PathLike,
    output: PathLike,
    options: ConvertOptions | None = None,
    *,
    server: str | Sequence[str],
    tls: Tls | None = None,
    token: str | None = None,
    timeout: float | None = None,
    on_progress: OnProgress | None = None,
    on_diagnostic: OnDiagnostic | None = None,
) -> Report:
    """One call of Client.convert."""
    with Client(server, tls=tls, token=token, timeout=timeout) as client:
        return client.convert(
            model, output, options, on_progress=on_progress, on_diagnostic=on_diagnostic
        )


def split(
    model: PathLike,
    manifest: PathLike,
    options: ConvertOptions | None = None,
    *,
    at: str | Sequence[str] = (),
    scopes: str | Sequence[str] = (),
    around_unsupported: bool = False,
    server: str | Sequence[str],
    tls: Tls | None = None,
    token: str | None = None,
    timeout: float | None = None,
    on_progress: OnProgress | None = None,
    on_diagnostic: OnDiagnostic | None = None,
) -> Report:
    """One call of Client.split."""
    with Client(server, tls=tls, token=token, timeout=timeout) as client:
        return client.split(
            model,
            manifest,
            options,
            at=at,
            scopes=scopes,
            around_unsupported=around_unsupported,
            on_progress=on_progress,
            on_diagnostic=on_diagnostic,
        )


def inspect(
    model: PathLike,
    options: ConvertOptions | None = None,
    *,
    server: str | Sequence[str],
    tls: Tls | None = None,
    token: str | None = None,
    timeout: float | None = None,
    on_progress: OnProgress | None = None,
    on_diagnostic: OnDiagnostic | None = None,
) -> Inspection:
    """One call of Client.inspect."""
    with Client(server, tls=tls, token=token, timeout=timeout) as client:
        return client.inspect(model, options, on_progress=on_progress, on_diagnostic=on_diagnostic)


def _ignore(*_: object) -> None:
    pass


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _with_verify_data(files: dict[str, Path], options: ConvertOptions | None) -> dict[str, Path]:
    """The option is a path here, and the name of an uploaded file to the server."""
    if options is None or not options.verify_data:
        return files
    return files | {VERIFY_DATA: Path(options.verify_data)}


def _listing(files: dict[str, Path]) -> list[api.FileInfo]:
    return [api.FileInfo(name=name, size=path.stat().st_size) for name, path in files.items()]


def _upload(call: _Call) -> Iterator[bytes | None]:
    total, sent = sum(file.size for file in call.header.files), 0
    for request, size in read_chunks(call.files):
        yield request
        sent += size
        call.on_progress("upload", sent / max(total, sent))
    yield None


def _hand_over(items: Iterator[Any], requests: "queue.Queue[Any]", stream: grpc.Call) -> None:
    for item in items:
        while True:
            if not stream.is_active():
                return
            try:
                requests.put(item, timeout=0.05)
                break
            except queue.Full:
                continue


def _pushback(error: grpc.RpcError) -> float:
    """The seconds that the server asks for."""
    text = dict(error.trailing_metadata() or ()).get("grpc-retry-pushback-ms", "")
    return min(int(text) / 1000, 60) if text.isdecimal() else 0


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _connect(address: str, tls: Tls | None) -> grpc.Channel:
    options: list[tuple[str, int | str]] = [
        ("grpc.lb_policy_name", "round_robin"),
        ("grpc.max_receive_message_length", 256 << 20),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
        ("grpc.keepalive_time_ms", 60_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.enable_http_proxy", int(not _is_loopback(address))),
    ]
    if not tls:
        return grpc.insecure_channel(f"dns:///{address}", options)
    if (tls.cert is None) != (tls.key is None):
        raise ValueError("give a certificate and its key together")
    if tls.server_name:
        options.append(("grpc.ssl_target_name_override", tls.server_name))
    pems = [
        None if path is None else Path(path).read_bytes() for path in (tls.ca, tls.key, tls.cert)
    ]
    return grpc.secure_channel(f"dns:///{address}", grpc.ssl_channel_credentials(*pems), options)
