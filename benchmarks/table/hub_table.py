"""The benchmark that `hf:OWNER/NAME` stands for: a table whose rows come from the Hugging Face hub."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from cutscore import Benchmark, Example, InputError
from cutscore.benchmarks.table.benchmark import Table
from cutscore.benchmarks.table.values import gate_name
from cutscore.data.formats.data_file import LIMITS
from cutscore.data.hub import HubRepo
from cutscore.data.hub_datasets import HubSplit, hub_split

_REPO = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


class HubTable(Table):
    """A table whose files are one split of a hub dataset."""

    repo: ClassVar[str]
    has_image_files: ClassVar[bool] = False
    argument_headings: ClassVar[Mapping[str, str]] = {**Table.argument_headings, "subset": "the dataset"}

    subset: str | None = Field(default=None, min_length=1)
    """Which of the dataset's subsets; by default its only or default one."""
    split: str = Field(default="test", pattern=r"^[\w.-]+$")
    """Which split of that subset."""
    revision: str | None = Field(default=None, min_length=1)
    """A branch, tag or commit; by default the latest. With a full commit, a cached copy needs no connection."""

    def files(self) -> Sequence[Path]:
        return self._split.files

    def scoring_settings(self) -> Mapping[str, object]:
        return {**super().scoring_settings(), "source": "hub"}

    def report_notes(self, examples: Sequence[Example]) -> Sequence[str]:
        subset = f" of the subset {self.subset}" if self.subset else ""
        source, *others = super().report_notes(examples)
        return [source, f"They are the split {self.split}{subset}, at the revision {self._split.commit}.", *others]

    @cached_property
    def _split(self) -> HubSplit:
        repo = HubRepo(self.repo, self.revision, "A local copy of its file can be run in its place.")
        return hub_split(repo, self.subset, self.split, LIMITS)


@cache
def hub_benchmark(dataset: str, project: Path) -> type[Benchmark]:
    """The benchmark of this hub dataset, named after it. Files that its arguments name are in `project`."""
    if not _REPO.fullmatch(dataset):
        raise InputError(f"hf:{dataset} must have the form hf:OWNER/NAME; subset, split and revision are arguments")

    class NamedHubTable(HubTable):
        __doc__ = f"The prompts and targets in {dataset}, on the Hugging Face hub."
        name: ClassVar[str] = gate_name(dataset.partition("/")[2])
        repo: ClassVar[str] = dataset
        title: ClassVar[str] = f"hf:{dataset}"
        location: ClassVar[str] = title
        folder: ClassVar[Path] = project
        root: ClassVar[Path] = project

    return NamedHubTable
