"""A model's files on disk, and a result's."""

import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# Ten times as fast as zlib's.
from isal.isal_zlib import crc32 as extend_crc32

from thaw._errors import BrokenAnswerError, RefusedError
from thaw.v1.converter_service_pb2 import Chunk, ConvertRequest, FileInfo

CHUNK_BYTES = 1 << 20
GRAPH_NAMES = ("saved_model.pb", "saved_model.pbtxt")


def model_files(path: Path) -> dict[str, Path]:
    """The files to upload, by their names in the model."""
    if path.is_dir():
        versions = [part for part in path.iterdir() if part.name.isdecimal() and _graph_in(part)]
        graph = _graph_in(path) or (
            versions and _graph_in(max(versions, key=lambda v: int(v.name)))
        )
        if not graph:
            raise RefusedError(f"'{path}' holds no SavedModel; give the model's file or prefix")
        _check_inside(path, [graph])
        path = graph
    folder = path.parent
    prefix = re.sub(r"\.(meta|index|data-\d+-of-\d+)$", "", path.name)
    if path.name in GRAPH_NAMES:
        parts = [part for name in ("variables", "assets") for part in (folder / name).rglob("*")]
        _check_inside(folder, parts)
        files = [path, *(part for part in parts if not part.is_dir())]
    elif (folder / f"{prefix}.meta").exists():
        pattern = re.compile(re.escape(prefix) + r"(\.meta|\.index|\.data-\d+-of-\d+|)")
        files = [part for part in folder.iterdir() if pattern.fullmatch(part.name)]
        files = [part for part in files if not part.is_dir()]
        _check_inside(folder, files)
    else:
        files = [path]
    for file in files:
        file.stat()
        if not file.is_file():
            raise RefusedError(f"'{file}' is not a regular file")
    return {file.relative_to(folder).as_posix(): file for file in sorted(files)}


def _graph_in(folder: Path) -> Path | None:
    return next((folder / name for name in GRAPH_NAMES if (folder / name).exists()), None)


def _check_inside(folder: Path, parts: Iterable[Path]) -> None:
    """A link in a model from elsewhere must not get a private file uploaded."""
    for part in parts:
        if not part.resolve().is_relative_to(folder.resolve()):
            raise RefusedError(f"'{part}' is a link that leaves the model's folder")


def read_chunks(files: Iterable[Path]) -> Iterator[tuple[bytes, int]]:
    """Serialized requests, each with the size of its chunk."""
    # Once glibc has freed a block of this size, it keeps that much at hand. Else it would return
    # the memory of each chunk to the system, and fault it in again for the next.
    bytes(8 * CHUNK_BYTES)
    for number, path in enumerate(files):
        crc32 = 0
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                crc32 = extend_crc32(data, crc32)
                yield _as_request(Chunk(file=number, crc32=crc32), data), len(data)


def _as_request(chunk: Chunk, data: bytes) -> bytes:
    """Adds `data` with one copy, where protobuf would make three. Fits both kinds of request."""
    head = chunk.SerializeToString() + _field_start(Chunk.DATA_FIELD_NUMBER, len(data))
    return _field_start(ConvertRequest.CHUNK_FIELD_NUMBER, len(head) + len(data)) + head + data


def _field_start(number: int, size: int) -> bytes:
    start = bytearray([number << 3 | 2])
    while size >= 0x80:
        start.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(start) + bytes([size])


def _is_named_after(name: str, first: Path) -> bool:
    """The server chooses this name, so it must not be able to reach any other file."""
    starts = (first.name, f"{first.stem}.part") if first.suffix == ".json" else first.name
    return name.startswith(starts) and not re.search(r"[/\\\0]", name.removeprefix(first.stem))


@dataclass
class _Part:
    path: Path
    hidden: Path
    size: int
    received: int = 0
    crc32: int = 0


class Result:
    """Files that take their names only once all are whole. The first goes to `path`."""

    def __init__(self, path: Path, inputs: Iterable[Path]) -> None:
        self._path = path
        self._inputs = list(inputs)
        self._parts: list[_Part] = []
        self._received = self._total = 0
        self._check_destination(path)

    def _check_destination(self, path: Path) -> None:
        path.parent.stat()
        if path.exists() and not path.is_file():
            raise RefusedError(f"'{path}' is not a regular file")
        if path.exists() and any(path.samefile(other) for other in self._inputs):
            raise RefusedError(f"'{path}' is a file of the model")

    def declare(self, files: Iterable[FileInfo]) -> None:
        for file in files:
            path = self._path
            if self._parts:
                is_new = all(part.path.name != file.name for part in self._parts)
                if not (is_new and _is_named_after(file.name, path)):
                    raise BrokenAnswerError(f"{file.name!r} is not a name for a further file")
                path = path.with_name(file.name)
                self._check_destination(path)
            hidden = path.with_name(f".thaw-{secrets.token_hex(8)}")
            hidden.touch(exist_ok=False)
            self._parts.append(_Part(path, hidden, file.size))
            self._total += file.size
            # A full disk then shows at once, and the writes are faster.
            if file.size > 0 and sys.platform == "linux":
                with hidden.open("r+b") as opened:
                    os.posix_fallocate(opened.fileno(), 0, file.size)

    def append(self, chunk: Chunk) -> float:
        """Gives the fraction of the result that has come."""
        if not 0 <= chunk.file < len(self._parts):
            raise BrokenAnswerError(f"a chunk is for the unknown file {chunk.file}")
        part, data = self._parts[chunk.file], chunk.data
        part.received += len(data)
        part.crc32 = extend_crc32(data, part.crc32)
        if part.received > part.size or (chunk.HasField("crc32") and chunk.crc32 != part.crc32):
            raise BrokenAnswerError(f"'{part.path.name}' does not match its size or checksum")
        with part.hidden.open("r+b") as file:
            file.seek(part.received - len(data))
            file.write(data)
        self._received += len(data)
        return self._received / max(1, self._total)

    def commit(self) -> None:
        if not self._parts or any(part.received != part.size for part in self._parts):
            raise BrokenAnswerError("the result is not whole")
        for part in reversed(self._parts):
            os.replace(part.hidden, part.path)

    def discard(self) -> None:
        self._received = self._total = 0
        while self._parts:
            self._parts.pop().hidden.unlink(missing_ok=True)
