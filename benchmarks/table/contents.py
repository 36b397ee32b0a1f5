"""What a table holds: its examples, classes and tag values."""

from collections.abc import Sequence
from functools import cached_property

from cutscore import Example, Image, InputError
from cutscore.benchmarks.table.arguments import TableArguments
from cutscore.benchmarks.table.limits import MOST_CLASSES
from cutscore.benchmarks.table.numeric_targets import with_numeric_targets
from cutscore.benchmarks.table.reading import Record, Source, read_records
from cutscore.benchmarks.table.spellings import Classes, Spellings
from cutscore.metrics.ordering import interleave


class Contents:
    """Reads the file once, when it is first needed."""

    def __init__(self, arguments: TableArguments) -> None:
        self._arguments = arguments

    def examples(self) -> list[Example]:
        def strata(example: Example) -> list[str]:
            classes = [example.target] if self._arguments.reward == "label" else []
            return classes + [example.tags.get(tag, "") for tag in self._arguments.tag_columns]

        # Sorted first, so that sorting the table does not change which examples come first.
        examples = sorted(map(self._example, self._records), key=lambda example: example.id)
        return interleave(examples, strata, self._arguments.seed)

    def notes(self, examples: Sequence[Example]) -> Sequence[str]:
        notes = [f"Source: the {len(self._records):,} rows of {self._arguments.path.name}."]
        classes = {"the targets": self.classes} if self._arguments.reward == "label" else {}
        for subject, spellings in (classes | {f"the tag {tag}": s for tag, s in self._tag_values.items()}).items():
            if pairs := [f"{label!r} as {name!r}" for label, name in spellings.merged.items()]:
                notes.append(f"Read in {subject}: {', '.join(pairs[:10])}{' and more' * (len(pairs) > 10)}.")
        for tag in self._arguments.tag_columns:
            if untagged := sum(tag not in example.tags for example in examples):
                notes.append(f"Examples with an empty {tag} cell, which are in none of its slices: {untagged:,}.")
        return notes

    @cached_property
    def classes(self) -> Spellings:
        classes = Classes((record.target for record in self._records), ignore_case=self._arguments.ignores_case)
        if len(classes.names) > MOST_CLASSES:
            raise InputError(
                f"{self._arguments.path}: its targets are {len(classes.names):,} classes, over the limit of "
                f"{MOST_CLASSES} for reward=label; use reward=exact"
            )
        return classes

    @cached_property
    def _targets(self) -> Spellings:
        targets = (record.target for record in self._records if self.classes)
        return Spellings(targets, ignore_case=self._arguments.ignores_case)

    def _example(self, record: Record) -> Example:
        content: str | list[object] = record.prompt
        if record.image:
            content = [Image(path=record.image), *([{"type": "text", "text": record.prompt}] if record.prompt else [])]
        system_prompt = self._arguments.system_prompt
        system = [{"role": "system", "content": system_prompt}] if system_prompt else []
        return Example(
            id=record.id,
            messages=[*system, {"role": "user", "content": content}],
            target=self._targets[record.target] if self._arguments.reward == "label" else str(record.target),
            tags={tag: self._tag_values[tag][value] for tag, value in record.tags.items()},
            data=record.prompt,
        )

    @cached_property
    def _records(self) -> list[Record]:
        arguments = self._arguments
        source = Source(
            path=arguments.path,
            columns=arguments.columns,
            sheet=arguments.sheet,
            delimiter=arguments.delimiter,
            encoding=arguments.encoding,
        )
        try:
            records = read_records(source)
            return with_numeric_targets(records, arguments.decimal_mark) if arguments.reward == "numeric" else records
        except InputError as error:
            raise InputError(f"{arguments.path}: {error}") from None

    @cached_property
    def _tag_values(self) -> dict[str, Spellings]:
        return {
            tag: Spellings(
                (r.tags[tag] for r in self._records if tag in r.tags),
                ignore_case=self._arguments.ignore_case is not False,
            )
            for tag in self._arguments.tag_columns
        }
