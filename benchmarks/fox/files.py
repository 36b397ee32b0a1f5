"""The files of a Fox source: a folder, or a zip that is read in place. Nothing outside it is ever opened."""

import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path, PurePosixPath, PureWindowsPath

from cutscore import Image, InputError
from cutscore.benchmarks.fox.subtasks import SUBTASKS

ZIP_NAME = "focus_benchmark_test.zip"
_LARGEST_FILE_MB = 64
_JSON_FILES = {subtask.file_in(language) for subtask in SUBTASKS.values() for language in subtask.languages}


class Files(ABC):
    """Names are relative to the folder that holds the JSON files."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def names_in(self, folder: PurePosixPath) -> list[str]:
        """What a folder holds, or nothing if it is not one."""

    @abstractmethod
    def _locate(self, name: PurePosixPath) -> tuple[Image, int] | None:
        """A file's place and size."""

    def find(self, name: PurePosixPath) -> Image | None:
        if (found := self._locate(name)) is None:
            return None
        file, size = found
        if not 0 < size <= _LARGEST_FILE_MB * 2**20:
            raise InputError(f"{str(name)!r} is {f'over the limit of {_LARGEST_FILE_MB} MB' if size else 'empty'}")
        return file

    def read(self, name: PurePosixPath) -> bytes | None:
        file = self.find(name)
        try:
            return file.read() if file else None
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"cannot read {name} in {self.path}: {error}") from error


def open_files(path: Path) -> Files:
    try:
        if not path.is_dir():
            return _Zip(path)
        found = [file for pattern in ("*.json", "*/*.json") for file in path.glob(pattern)]
        root = _root(path, (PurePosixPath(file.relative_to(path).as_posix()) for file in found))
        return _Folder(path, root) if root else _Zip(path / ZIP_NAME)
    except FileNotFoundError as error:
        raise InputError(f"{path} holds neither Fox's JSON files, such as en_page_ocr.json, nor {ZIP_NAME}") from error
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {error}. A local source is {ZIP_NAME} or its folder.") from error


def relative_name(name: str) -> PurePosixPath:
    """A name from the data, with either kind of slash."""
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts:
        raise InputError(f"{name!r} points outside the source")
    return PurePosixPath(*path.parts)


def _root(source: Path, names: Iterable[PurePosixPath]) -> PurePosixPath | None:
    """The folder that holds the JSON files: the source itself, or else just one folder in it."""
    folders = sorted({name.parent for name in names if name.name in _JSON_FILES})
    if len(folders) > 1 and folders[0].parts:
        raise InputError(
            f"{source} has Fox's files in both {str(folders[0])!r} and {str(folders[1])!r}. Give just one."
        )
    return folders[0] if folders else None


class _Folder(Files):
    def __init__(self, path: Path, root: PurePosixPath) -> None:
        super().__init__(path / root)
        self._boundary = path.resolve()

    def names_in(self, folder: PurePosixPath) -> list[str]:
        path = self._inside(folder)
        return [entry.name for entry in path.iterdir()] if os.path.isdir(path) else []  # noqa: PTH112

    def _locate(self, name: PurePosixPath) -> tuple[Image, int] | None:
        path = self._inside(name)
        return (Image(path=path), path.stat().st_size) if os.path.isfile(path) else None  # noqa: PTH113

    def _inside(self, name: PurePosixPath) -> Path:
        # Here and above os.path is used because pathlib raises for a loop of links or a name that is too long.
        path = Path(os.path.realpath(self.path / name))
        if not path.is_relative_to(self._boundary):
            raise InputError(f"{str(name)!r} leads through a link that points outside the source. Put a copy there.")
        return path


class _Zip(Files):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with zipfile.ZipFile(path) as archive:
            members = {self._name_of(member): member for member in archive.infolist()}
        self._members = {name: member for name, member in members.items() if not member.filename.endswith(("/", "\\"))}
        root = _root(path, self._members)
        if root is None:
            raise InputError(f"{path} holds none of Fox's JSON files, such as en_page_ocr.json")
        self._root = root

    def names_in(self, folder: PurePosixPath) -> list[str]:
        wanted = self._root / folder
        return [name.name for name in self._members if name.parent == wanted]

    def _locate(self, name: PurePosixPath) -> tuple[Image, int] | None:
        member = self._members.get(self._root / name)
        return (Image(path=self.path, member=member.filename), member.file_size) if member else None

    def _name_of(self, member: zipfile.ZipInfo) -> PurePosixPath:
        try:
            return relative_name(member.filename)
        except InputError as error:
            raise InputError(f"{self.path}: the member {error}") from None
