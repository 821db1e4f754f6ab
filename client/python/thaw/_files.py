"""A model's files on disk, and a result's."""

import os
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from thaw._errors import BrokenAnswerError, RefusedError
from thaw.v1.converter_service_pb2 import Chunk, FileInfo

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


def read_chunks(files: Iterable[Path]) -> Iterator[Chunk]:
    for number, path in enumerate(files):
        crc32 = 0
        with path.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                crc32 = zlib.crc32(data, crc32)
                yield Chunk(file=number, data=data, crc32=crc32)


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
                # The server chooses this name, so it must not be able to reach any other file.
                if not re.fullmatch(re.escape(path.name) + r"(\.[\w-]+)+", file.name):
                    raise BrokenAnswerError(f"{file.name!r} is not a name for a further file")
                path = path.with_name(file.name)
                self._check_destination(path)
            hidden = path.with_name(f".thaw-{secrets.token_hex(8)}")
            hidden.touch(exist_ok=False)
            self._parts.append(_Part(path, hidden, file.size))

    def append(self, chunk: Chunk) -> float:
        """Gives the fraction of the result that has come."""
        if not 0 <= chunk.file < len(self._parts):
            raise BrokenAnswerError(f"a chunk is for the unknown file {chunk.file}")
        part, data = self._parts[chunk.file], chunk.data
        part.received += len(data)
        part.crc32 = zlib.crc32(data, part.crc32)
        if part.received > part.size or (chunk.HasField("crc32") and chunk.crc32 != part.crc32):
            raise BrokenAnswerError(f"'{part.path.name}' does not match its size or checksum")
        with part.hidden.open("ab") as file:
            file.write(data)
        return sum(p.received for p in self._parts) / max(1, sum(p.size for p in self._parts))

    def commit(self) -> None:
        if not self._parts or any(part.received != part.size for part in self._parts):
            raise BrokenAnswerError("the result is not whole")
        for part in reversed(self._parts):
            os.replace(part.hidden, part.path)

    def discard(self) -> None:
        while self._parts:
            self._parts.pop().hidden.unlink(missing_ok=True)
