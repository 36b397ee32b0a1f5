"""Reads the records of one of Fox's JSON files as examples."""

import json
import re
import zipfile
import zlib
from pathlib import PurePosixPath

from cutscore import Example, Image, InputError
from cutscore.benchmarks.fox.files import Files, relative_name
from cutscore.benchmarks.fox.rubric import page_number
from cutscore.benchmarks.fox.subtasks import SUBTASKS
from cutscore.data.formats.cells import faults_in

_BOX_REQUEST = r"Give the page's number in \boxed{}."
_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp"}
_RECORD = '{"image": NAME, "conversations": [{"from": "human", "value": TEXT}, {"from": "gpt", "value": TEXT}]}'


def read_examples(files: Files, subtask: str, language: str) -> list[Example]:
    """An example for each record. Its one message is the record's images and then its question."""
    name = PurePosixPath(SUBTASKS[subtask].file_in(language))
    examples = []
    for number, row in enumerate(_rows(files, name), 1):
        with faults_in(f"{name} in {files.path}, record {number}"):
            examples.append(_example(files, row, f"{name.stem}-{number}", subtask, language))
    return examples


def _rows(files: Files, name: PurePosixPath) -> list[object]:
    if (file := files.find(name)) is None:
        raise InputError(f"{files.path} has no {name}. Choose what it does have with subtasks and languages.")
    try:
        rows = json.loads(file.read())
    except ValueError as error:
        raise InputError(f"{name} in {files.path} is not JSON in UTF-8: {error}") from error
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {name} in {files.path}: {error}") from error
    if not isinstance(rows, list) or not rows:
        raise InputError(f"{name} in {files.path} must hold a list of one or more records")
    return rows


def _example(files: Files, row: object, example_id: str, subtask: str, language: str) -> Example:
    match row:
        case {
            "image": str() | [str(), *_] as given,
            "conversations": [{"value": str(question)}, {"from": "gpt", "value": str() | int() as value}, *_],
        }:
            label = str(value)
        case _:
            raise InputError(f"it must have the form {_RECORD}")
    images = _images(files, PurePosixPath(SUBTASKS[subtask].folder_in(language)), given)
    text = question.replace("<image>", "").strip()
    if subtask == "cross_page_vqa":
        page = page_number(label)
        if not page or page > len(images) > 1:  # a single image may show all the pages
            raise InputError(f"the label {label[:40]!r} must name one of the pages, counted from 1, as in `Page 3`")
        text += f"\n{_BOX_REQUEST}"
    content = [*(image for _, image in images), {"type": "text", "text": text}]
    return Example(
        id=example_id,
        messages=[{"role": "user", "content": content}],
        target=label,
        tags={"subtask": subtask, "language": language},
        # The source page or set of pages, whichever folder the images are in.
        cluster=f"{language}/" + "+".join(sorted(str(name.parent / name.stem) for name, _ in images)),
        data=question,
    )


def _images(files: Files, folder: PurePosixPath, given: object) -> list[tuple[PurePosixPath, Image]]:
    """The names and images of a record's `image`: a name, a list of names, or a folder of numbered pages."""
    names = [relative_name(str(name)) for name in (given if isinstance(given, list) else [given])]
    if isinstance(given, str) and not files.find(folder / names[0]):
        pages = [names[0] / name for name in files.names_in(folder / names[0]) if not name.startswith(".")]
        names = sorted((page for page in pages if page.suffix.lower() in _IMAGE_SUFFIXES), key=_by_number) or names
    images = []
    for name in names:
        if (image := files.find(folder / name)) is None:
            raise InputError(f"the image {str(folder / name)!r} is missing or empty")
        images.append((name, image))
    return images


def _by_number(page: PurePosixPath) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), page.name), page.name
