"""An append-only JSON Lines file whose lines are read back by position, so that none stays in memory."""

import json
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.runs.codec import fields_of


class LineFile:
    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.path = path
        self._lock = threading.Lock()
        # Unbuffered, so that a line has reached the operating system when `append` returns, and outlives a kill.
        self._appender = path.open("ab", buffering=0) if writable else None
        self._reader = path.open("rb", buffering=0) if writable else None

    def scan(self) -> Iterator[tuple[tuple[int, int], int, Any]]:
        """The span, number and value of each whole line. A torn last line is left out, and cut off if writable."""
        if not self.path.is_file():
            raise InputError(f"{self.path} is missing from its run folder")
        offset = 0
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    break
                try:
                    value = json.loads(line)
                except ValueError as error:
                    raise InputError(f"{self.path}, line {number} is damaged: {error}") from None
                yield (offset, len(line)), number, value
                offset += len(line)
        if self._appender:
            self._appender.truncate(offset)

    def append(self, value: Mapping[str, Any]) -> tuple[int, int]:
        assert self._appender
        # ASCII escapes keep a lone surrogate, which UTF-8 cannot hold.
        line = json.dumps(value, allow_nan=False, default=fields_of).encode() + b"\n"
        with self._lock:
            offset = self._appender.seek(0, 2)
            try:
                written = 0
                while written < len(line):
                    written += self._appender.write(line[written:])
            except OSError:
                self._appender.truncate(offset)
                raise
        return offset, len(line)

    def read_bytes(self, span: tuple[int, int]) -> bytes:
        offset, length = span
        if self._reader is None:
            with self.path.open("rb") as file:
                file.seek(offset)
                return file.read(length)
        with self._lock:
            self._reader.seek(offset)
            return self._reader.read(length)

    def read(self, span: tuple[int, int]) -> Any:
        return json.loads(self.read_bytes(span))

    def close(self) -> None:
        for file in (self._appender, self._reader):
            if file:
                file.close()
        self._appender = self._reader = None
