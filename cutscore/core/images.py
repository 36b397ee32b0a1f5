"""Images in prompts, which stay on disk until a request is sent."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True, slots=True)
class Image:
    """A part of a message's content: the image file at `path`, or the `member` of the zip file at `path`."""

    path: Path
    member: str | None = None

    def __post_init__(self) -> None:
        # A test may change the working directory before the image is read.
        object.__setattr__(self, "path", Path(self.path).absolute())

    def read(self) -> bytes:
        if self.member is None:
            return self.path.read_bytes()
        with zipfile.ZipFile(self.path) as archive:
            return archive.read(self.member)


class Fingerprints:
    """Names images by size and CRC-32, which a zip lists without being unpacked. Each file is read once."""

    def __init__(self) -> None:
        self._known: dict[Image, str] = {}

    def of(self, image: Image) -> str:
        if image not in self._known:
            if image.member is None:
                content = image.read()
                self._known[image] = f"{len(content)}-{zlib.crc32(content):08x}"
            else:
                with zipfile.ZipFile(image.path) as archive:
                    for entry in archive.infolist():
                        member = Image(path=image.path, member=entry.filename)
                        self._known[member] = f"{entry.file_size}-{entry.CRC:08x}"
        return self._known[image]
