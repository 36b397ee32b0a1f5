"""Gets one split of any dataset on the Hugging Face hub.

`datasets` decides which files make up the split. It is shown the dataset's card and the names of its files, on disk,
and never the hub itself. So it cannot fetch a loading script, report a download or fall back to an older copy.
"""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cutscore import InputError
from cutscore.data.formats.cells import listed
from cutscore.data.formats.data_file import Limits
from cutscore.data.formats.reading import is_readable
from cutscore.data.hub import HubRepo

_CARD_FILES = ("README.md", ".huggingface.yaml")


@dataclass(frozen=True, slots=True)
class HubSplit:
    files: Sequence[Path]
    """In the cache, each in a format that `read_sheet` reads."""
    commit: str


def hub_split(repo: HubRepo, subset: str | None, split: str, limits: Limits) -> HubSplit:
    """The files of one split, which the first process to ask downloads. Raises InputError."""

    def download(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            outline = Path(scratch, "dataset").resolve()
            _write_outline(repo, outline)
            reader, names = _files_of_split(repo, outline, subset, split)
            limits.check_size(sum(repo.sizes[name] for name in names), f"the split {split} of {repo.name}")
            for name in names:
                (outline / name).unlink()
                repo.download(name, outline)
            files = [outline / name for name in names]
            if all(map(is_readable, files)):  # as they are, since `datasets` would retype 08001, NA and dates
                for number, file in enumerate(files):
                    (folder / f"{number:05}").mkdir()
                    file.rename(folder / f"{number:05}" / file.name)
            else:
                (folder / "00000").mkdir()
                _save_as_parquet(repo, reader, files, folder / "00000" / f"{split}.parquet", Path(scratch))

    folder, commit = repo.cached((subset, split), download)
    return HubSplit(sorted(folder.glob("*/*")), commit)


def _write_outline(repo: HubRepo, outline: Path) -> None:
    """The dataset's card, and an empty file in the place of each other file but its code."""
    outline.mkdir()
    for name in repo.sizes:
        file = outline / name
        if name in _CARD_FILES:
            repo.download(name, outline)
        elif not name.endswith((".py", "dataset_infos.json")) and file.resolve().is_relative_to(outline):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()


def _files_of_split(repo: HubRepo, outline: Path, subset: str | None, split: str) -> tuple[str, list[str]]:
    """The name of the reader that `datasets` has for the split's files, and their names."""
    if f"{repo.name.partition('/')[2]}.py" in repo.sizes:
        raise InputError(
            f"{repo.name} is built by a script, and cutscore runs no dataset's code. "
            "Save its rows as a file, and run that."
        )
    with _using_datasets(f"cannot find the data files of {repo.name}", outline) as datasets:
        _refuse_files_elsewhere(repo, outline)
        subsets = datasets.get_dataset_config_names(str(outline))
        if subset not in (None, *subsets):
            raise InputError(f"{repo.name} has no subset {subset!r}; it has {listed(subsets)}")
        try:
            builder = datasets.load_dataset_builder(str(outline), subset, cache_dir=str(outline.parent / "cache"))
        except ValueError:
            if subset or len(subsets) < 2:
                raise
            raise InputError(f"{repo.name} needs the argument subset, which is one of {listed(subsets)}") from None
    by_split = {str(name): files for name, files in builder.config.data_files.items()}
    if split not in by_split:
        raise InputError(f"{repo.name} has no split {split!r}; it has {listed(by_split)}")
    return builder.name, [Path(file).relative_to(outline).as_posix() for file in by_split[split]]


def _refuse_files_elsewhere(repo: HubRepo, outline: Path) -> None:
    """A card may name any address or any path of this machine, and `datasets` would look there."""
    import yaml
    from huggingface_hub import DatasetCard

    def texts(value: Any) -> Iterator[str]:
        if isinstance(value, list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                yield from texts(item)
        else:
            yield str(value)

    card, settings = (outline / name for name in _CARD_FILES)
    described = DatasetCard.load(card).data.to_dict() if card.exists() else {}
    described |= (yaml.safe_load(settings.read_bytes()) or {}) if settings.exists() else {}
    for config in described.get("configs") or ():
        for path in texts([config.get("data_files"), config.get("data_dir")]):
            if ":" in path or path.startswith(("/", "~")) or ".." in Path(path).parts:
                raise InputError(f"the card of {repo.name} names {path[:100]!r}, which is not a file of the dataset")


def _save_as_parquet(repo: HubRepo, reader: str, files: Sequence[Path], target: Path, scratch: Path) -> None:
    """For the formats that only `datasets` reads, such as Arrow."""
    with _using_datasets(f"cannot read {files[0].name} of {repo.name}", scratch) as datasets:
        rows = datasets.load_dataset(reader, data_files=list(map(str, files)), split="train", cache_dir=str(scratch))
        rows.to_parquet(target)


@contextmanager
def _using_datasets(failure: str, folder: Path) -> Iterator[Any]:
    """The library, kept from counting downloads at its makers' server, and with its many kinds of error as one."""
    import datasets

    log = logging.getLogger("datasets")
    counted, level = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS, log.level
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    log.setLevel(logging.CRITICAL)  # it logs an error before it raises it
    try:
        yield datasets
    except InputError:
        raise
    except Exception as error:
        cause = str(error.__cause__ or error).replace(f"{folder}{os.sep}", "").replace(str(folder), "it")
        first_line = cause.strip().partition("\n")[0][:300]
        raise InputError(f"{failure}: {first_line or repr(error)}") from error
    finally:
        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = counted
        log.setLevel(level)
