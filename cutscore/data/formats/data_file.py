"""A file, and what is known of how to read it."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cutscore import InputError
from cutscore.data.formats.grid import HeaderSearch

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """The largest file that is read. Its checks raise InputError."""

    most_bytes: int
    most_rows: int

    def check_size(self, size: int, subject: str) -> None:
        if size > self.most_bytes:
            raise InputError(f"{subject} is over the limit of {self.most_bytes // 1_000_000:,} MB; split the file")

    def check_rows(self, count: int) -> None:
        if count > self.most_rows:
            raise InputError(f"it has more than the limit of {self.most_rows:,} rows; split the file")

    def limited(self, rows: Iterable[T]) -> Iterator[T]:
        for count, row in enumerate(rows, start=1):
            self.check_rows(count)
            yield row


LIMITS = Limits(most_bytes=100_000_000, most_rows=200_000)
"""Those of a table."""
DATASET_LIMITS = Limits(most_bytes=250_000_000, most_rows=1_000_000)
"""Those of a built-in benchmark's data."""


@dataclass(frozen=True, kw_only=True, slots=True)
class DataFile:
    """A file to read, with the limits and choices that apply to it."""

    path: Path
    limits: Limits
    search: HeaderSearch
    delimiter: str | None = None
    sheet: str | None = None
    records_key: str | None = None
    encoding: str = "utf-8"
    encoding_advice: str = ""
    """What the user can do other than save the file as UTF-8."""
    lenient: bool = False
    """For a reader that checks each cell it uses: bytes that cannot be decoded are replaced, and rows may be short."""

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    def text(self) -> str:
        try:
            return self._decoded(self._content())
        except UnicodeDecodeError as error:
            line = self._decoded(error.object[: error.start]).count("\n") + 1
            raise InputError(
                f"line {line} cannot be decoded as {self.encoding}, at the byte 0x{error.object[error.start]:02x}. "
                f"Save the file as UTF-8 (in Excel, 'CSV UTF-8'){self.encoding_advice}"
            ) from None

    def _content(self) -> bytes:
        try:
            with gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb") as file:
                content = file.read(self.limits.most_bytes + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"it cannot be read: {getattr(error, 'strerror', None) or error}") from None
        self.limits.check_size(len(content), "its unpacked size")
        return content

    def _decoded(self, content: bytes) -> str:
        errors = "replace" if self.lenient else "strict"
        return with_line_feeds(content.decode(self.encoding, errors).removeprefix("\ufeff"))


def format_suffix(path: Path) -> str:
    """The suffix that names the file's format, whether or not the file is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
