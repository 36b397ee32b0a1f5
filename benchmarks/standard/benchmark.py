"""The base of a benchmark on a published dataset."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from cutscore import Benchmark, Example, InputError
from cutscore.benchmarks.standard.rows import DatasetRow, read_rows
from cutscore.benchmarks.table.columns import Header
from cutscore.benchmarks.table.records import id_from_prompt
from cutscore.benchmarks.table.values import CellError
from cutscore.data.formats.cells import Unreadable, faults_in
from cutscore.data.formats.data_file import LIMITS
from cutscore.data.formats.paths import ABSENT
from cutscore.data.hub import HubRepo
from cutscore.data.hub_datasets import HubSplit, hub_split
from cutscore.data.source import local_path, source_note
from cutscore.data.splits import files_of
from cutscore.metrics.ordering import interleave


class StandardBenchmark(Benchmark):
    """A benchmark with one example for each row of a dataset, from the hub or from a local copy.

    A subclass names its dataset, turns a row into an `example`, and scores a response.
    """

    repo: ClassVar[str]
    subset: ClassVar[str | None] = None
    split: ClassVar[str] = "test"
    columns: ClassVar[Sequence[str]]
    """The columns that must be there. The first holds the question."""
    id_column: ClassVar[str | None] = None
    """The dataset's own column of ids. A column named `id` wins over it."""

    source: str = "hub"
    """hub, or a local file or folder with the dataset's columns."""
    revision: str | None = Field(default=None, min_length=1)
    """A branch, tag or commit; by default the latest. With a full commit, a cached copy needs no connection."""
    seed: int = 42
    """Decides the order of the examples."""

    @abstractmethod
    def example(self, row: DatasetRow) -> Example: ...

    def examples(self) -> Iterable[Example]:
        by_id: dict[str, DatasetRow] = {}
        for row in self._contents[1]:
            if (first := by_id.setdefault(self.id_of(row), row)) is not row:
                column = self._column_of_ids or self.columns[0]
                raise row.fault(column, f"repeats {first.row.place}; give each row its own value in a column `id`")
        # Sorted first, so that the order of the file does not decide which examples come first.
        examples = [self.example(by_id[id_]) for id_ in sorted(by_id)]
        return interleave(examples, lambda example: [example.tags.get(tag, "") for tag in self.tags], self.seed)

    def id_of(self, row: DatasetRow) -> str:
        return row.text(self._column_of_ids) if self._column_of_ids else id_from_prompt(row.text(self.columns[0]))

    def tags_of(self, row: DatasetRow) -> dict[str, str]:
        return {tag: value for tag in self.tags if (value := row.optional(tag))}

    def rows_for_shots(self, split: str) -> list[DatasetRow]:
        """The rows of another split, from which worked examples are taken."""
        if self.source == "hub":
            files = hub_split(self._hub_repo, self.subset, split, LIMITS).files
        else:
            files, has_splits = files_of(self._local_path, split)
            if not has_splits:
                raise InputError(
                    f"{self.name} takes its shots from the split {split}, which {self.source} does not have. "
                    f"Give a folder with files such as {self.split}.jsonl and {split}.jsonl."
                )
        return read_rows(f"{self._location}, split {split}", files, self.columns)[1]

    def logged_responses(self, column: str) -> Mapping[str, str | None]:
        header, rows = self._contents
        with faults_in(self._location):
            column = header.named(column, "the model")
        if column.partition(".")[0] in self.columns:
            raise InputError(f"{column!r} is a column of {self.name} itself; name the one that holds the responses")
        return {self.id_of(row): row.read(column, _logged_text) for row in rows}

    def scoring_settings(self) -> Mapping[str, object]:
        return {}  # the arguments only choose examples and prompts, which a baseline is matched on one by one

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        revision = [f"The dataset's revision was {self._hub_split.commit}."] if self.source == "hub" else []
        return [source_note(self.source, self.repo), *revision]

    @cached_property
    def _contents(self) -> tuple[Header, list[DatasetRow]]:
        files = self._hub_split.files if self.source == "hub" else files_of(self._local_path, self.split)[0]
        return read_rows(self._location, files, self.columns)

    @cached_property
    def _column_of_ids(self) -> str | None:
        return next((name for name in ("id", self.id_column) if name and self._contents[0].has(name)), None)

    @property
    def _location(self) -> str:
        return self.repo if self.source == "hub" else self.source

    @cached_property
    def _hub_repo(self) -> HubRepo:
        return HubRepo(self.repo, self.revision, "Use source=PATH for a local copy.")

    @cached_property
    def _hub_split(self) -> HubSplit:
        return hub_split(self._hub_repo, self.subset, self.split, LIMITS)

    @property
    def _local_path(self) -> Path:
        path = local_path(self.source, others="hub")
        # A clone of the dataset has a folder for each subset.
        return path / self.subset if self.subset and (path / self.subset).is_dir() else path


def _logged_text(cell: Any) -> str | None:
    if cell is None or cell is ABSENT:
        return None
    if not isinstance(cell, str):
        raise CellError(cell.reason if isinstance(cell, Unreadable) else "is not text; name the response's text")
    return str(cell)
