"""Finds benchmarks by name, alias, data file or hub dataset."""

from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points
from os import PathLike
from pathlib import Path
from typing import Any

from cutscore.core.arguments import build, draw_seed
from cutscore.core.benchmark import Benchmark, overrides
from cutscore.core.errors import InputError, suggest

GROUP = "cutscore.benchmarks"


def load(benchmark: str | PathLike[str], /, **args: Any) -> Benchmark:
    """A benchmark by its name or its data file, with no pytest run. Its `score` can serve as a reward function."""
    return build(find(benchmark, Path.cwd()), args, draw_seed())


def find(reference: object, *folders: Path) -> type[Benchmark]:
    """The class that a class, name, alias, data file or `hf:OWNER/NAME` stands for.

    A relative path is tried in each folder. The last folder is the project's root.
    """
    if isinstance(reference, type) and issubclass(reference, Benchmark):
        return _checked(reference)
    if not isinstance(reference, str | PathLike):
        raise InputError(f"expected a Benchmark class, a benchmark's name or a data file, but got {reference!r}")
    if isinstance(reference, str) and reference.startswith("hf:"):
        from cutscore.benchmarks.table.hub_table import hub_benchmark

        return hub_benchmark(reference.removeprefix("hf:"), folders[-1].absolute())
    if isinstance(reference, PathLike) or Path(reference).suffix:
        return _table(Path(reference).expanduser(), folders)
    entries = registered()
    if (name := registered_name(reference)) is None:
        raise InputError(f"there is no benchmark {reference!r}. {suggest(reference, entries)}")
    return _load_entry(entries[name])


def registered_name(name_or_alias: str) -> str | None:
    entries = registered()
    if name_or_alias in entries:
        return name_or_alias
    return next((name for name, entry in entries.items() if name_or_alias in _load_entry(entry).aliases), None)


def registered() -> dict[str, EntryPoint]:
    """The entry points by name. Another package's wins over ours, so that a new built-in takes nobody's place."""
    entries = sorted(entry_points(group=GROUP), key=lambda entry: (entry.name, not entry.value.startswith("cutscore.")))
    return {entry.name: entry for entry in entries}


def tables_in(folders: Iterable[Path]) -> set[str]:
    """The names that the data files directly in these folders would have as benchmarks."""
    from cutscore.benchmarks.table.benchmark import table_name
    from cutscore.data.formats.reading import is_readable

    return {table_name(file) for folder in folders for file in folder.iterdir() if is_readable(file)}


def _table(path: Path, folders: tuple[Path, ...]) -> type[Benchmark]:
    from cutscore.benchmarks.table.benchmark import table_benchmark

    for folder in folders:
        if (folder / path).is_file():
            return table_benchmark((folder / path).absolute(), folders[-1].absolute())
    raise InputError(f"there is no data file {path} in {' or '.join(dict.fromkeys(map(str, folders)))}")


def _load_entry(entry: EntryPoint) -> type[Benchmark]:
    try:
        kind = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"the benchmark {entry.name!r} ({entry.value}) cannot be imported: {error}") from None
    if not (isinstance(kind, type) and issubclass(kind, Benchmark)):
        raise InputError(f"the entry point {entry.name!r} ({entry.value}) is not a cutscore.Benchmark class")
    return _checked(kind)


def _checked(kind: type[Benchmark]) -> type[Benchmark]:
    if not isinstance(getattr(kind, "name", None), str):
        raise InputError(f'{kind.__name__} needs a name: add `name: ClassVar[str] = "..."` to the class')
    missing = sorted(kind.__abstractmethods__)
    if not (overrides(kind, "score") or overrides(kind, "score_response")):
        missing.append("score")
    if missing:
        raise InputError(f"{kind.__name__} must define {' and '.join(missing)}")
    return kind
