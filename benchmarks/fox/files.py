"""The files of a Fox source: a folder, or a zip that is read in place. Nothing outside it is ever opened."""

import zipfile
from pathlib import Path, PurePosixPath

from cutscore import Image, InputError
from cutscore.benchmarks.fox.subtasks import SUBTASKS

ZIP_NAME = "focus_benchmark_test.zip"
_JSON_FILES = {subtask.file_in(language) for subtask in SUBTASKS.values() for language in subtask.languages}
_DEPTHS = ("*", "*/*", "*/*/*", "*/*/*/*")  # as far as top/images/set/page.png


class Files:
    """The files that are not empty, by their names from the folder that holds the JSON files."""

    def __init__(self, path: Path) -> None:
        self.path, self._boundary = path, path.resolve()
        try:
            files = _in_folder(path) if path.is_dir() else _in_zip(path)
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot read {path}: {error}. A local source is {ZIP_NAME} or its folder.") from error
        roots = sorted({name.parent for name in files if name.name in _JSON_FILES})
        if not roots:
            raise InputError(f"{path} holds none of Fox's JSON files, such as en_page_ocr.json")
        if len(roots) > 1 and roots[0].parts:
            raise InputError(f"{path} has Fox's files in both {str(roots[0])!r} and {str(roots[1])!r}. Give just one.")
        root = roots[0]
        self._files = {name.relative_to(root): file for name, file in files.items() if name.is_relative_to(root)}

    def names_in(self, folder: PurePosixPath) -> list[str]:
        return [name.name for name in self._files if name.parent == folder]

    def find(self, name: PurePosixPath) -> Image | None:
        file = self._files.get(name)
        if file and not file.member and not file.path.is_relative_to(self._boundary):
            raise InputError(f"{str(name)!r} leads through a link that points outside the source. Put a copy there.")
        return file


def relative_name(name: str) -> PurePosixPath:
    """A name from the data, with either kind of slash."""
    return PurePosixPath(name.replace("\\", "/"))


def _in_folder(folder: Path) -> dict[PurePosixPath, Image]:
    paths = [path for depth in _DEPTHS for path in folder.glob(depth) if path.is_file() and path.stat().st_size]
    if folder / ZIP_NAME in paths and _JSON_FILES.isdisjoint(path.name for path in paths):
        return _in_zip(folder / ZIP_NAME)
    return {PurePosixPath(path.relative_to(folder)): Image(path=path.resolve()) for path in paths}


def _in_zip(path: Path) -> dict[PurePosixPath, Image]:
    with zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if member.file_size]
    return {relative_name(name): Image(path=path, member=name) for name in names}
