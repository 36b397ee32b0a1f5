"""An append-only JSON Lines file whose lines are read back by position, so that none stays in memory."""

import json
import threading
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.key_shapes import masked_bytes
from cutscore.core.redaction import redacted_bytes, without_known_secrets
from cutscore.runs.codec import fields_of

# ASCII escapes keep a lone surrogate, which UTF-8 cannot hold.
_ENCODER = json.JSONEncoder(allow_nan=False, default=fields_of)

Scanned = Iterator[tuple[tuple[int, int], int, Any]]


def encode_line(value: object) -> bytes:
    return _ENCODER.encode(value).encode() + b"\n"


class LineFile:
    """A JSON Lines file. While it is open for writing, a line is read back as it was before its keys were masked."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._unmasked: dict[int, bytes] = {}
        # Unbuffered, so that a line has reached the operating system when `append` returns, and outlives a kill.
        self._file = path.open("a+b", buffering=0) if writable else None

    def scan(self) -> Scanned:
        """The span, number and value of each line. A torn last line is left out, and cut off if writable."""
        if not self.path.is_file():
            raise InputError(f"{self.path} is missing from its run folder")
        offset, ended = 0, True
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    try:
                        value = json.loads(line)
                    except ValueError as error:
                        if not line.endswith(b"\n"):
                            break
                        raise InputError(f"{self.path}, line {number} is damaged: {error}") from None
                    yield (offset, len(line)), number, value
                offset, ended = offset + len(line), line.endswith(b"\n")
        if self._file:
            self._file.truncate(offset)
            if not ended:
                self._file.write(b"\n")

    def append(self, line: bytes) -> tuple[int, int]:
        assert self._file
        unmasked = without_known_secrets(line)
        line = masked_bytes(unmasked)
        with self._lock:
            offset = self._file.seek(0, 2)
            try:
                written = 0
                while written < len(line):
                    written += self._file.write(line[written:])
            except OSError:
                self._file.truncate(offset)
                raise
            if line != unmasked:
                self._unmasked[offset] = unmasked
        return offset, len(line)

    def read_bytes(self, span: tuple[int, int]) -> bytes:
        offset, length = span
        with self._lock:
            if offset in self._unmasked:
                return self._unmasked[offset]
            if self._file:
                self._file.seek(offset)
                return self._file.read(length)
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read(length)

    def read_all(self, spans: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        """Each line, without secrets and with a plain line end. The file is closed again once they are used up."""
        with self.path.open("rb") as file:
            for offset, length in spans:
                file.seek(offset)
                yield redacted_bytes(file.read(length).removeprefix(BOM_UTF8).rstrip()) + b"\n"

    def read(self, span: tuple[int, int]) -> Any:
        return json.loads(self.read_bytes(span))

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
            self._file = None
            self._unmasked.clear()
