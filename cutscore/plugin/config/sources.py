"""Where a run's responses come from."""

from dataclasses import dataclass
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.models.choices import ModelChoice
from cutscore.plugin.benchmark_code import BenchmarkCode
from cutscore.plugin.config.option_values import OptionValues
from cutscore.runs.codec import part_of
from cutscore.runs.records import OWN_CALLS, ModelRecord, Plan
from cutscore.runs.resuming import check_same_model
from cutscore.runs.run import PLAN_FILE, RESPONSES_FILE, RESULTS_FILE, read_plan
from cutscore.runs.saved import SavedResponses, from_column, from_file, from_run

COLUMN_PREFIX = "column:"


@dataclass(frozen=True, kw_only=True)
class Source:
    """A model, an earlier run, a file or a column. With none, only ordinary tests run, which make their own calls.

    A model may go with an earlier run, and is then asked only for what that run does not answer.
    """

    model: ModelChoice | None = None
    folder: Path | None = None
    """The run folder whose responses are reused."""
    earlier: Plan | None = None
    """That folder's plan."""
    file: Path | None = None
    """A file of the user's, which records no seed and may hold any of the examples."""
    column: str | None = None

    def provenance(self, options: OptionValues) -> ModelRecord:
        """What the plan records of it. Call this after any model's `check`."""
        if model := self.model:
            return ModelRecord(
                model=model.options.name,
                sampling=model.options.sampling,
                origin=model.origin,
                fingerprint=model.fingerprint,
                stream=model.options.stream,
                max_turns=options.max_turns,
                concurrency=model.concurrency,
            )
        if self.earlier:
            return part_of(self.earlier, ModelRecord)
        return ModelRecord(model=f"responses:{self.file.name}" if self.file else options.model or OWN_CALLS)

    def depends_on_inputs(self) -> bool:
        """Whether a response answers `Example.inputs` as well as the messages."""
        if self.model:
            return self.model.takes_inputs
        benchmarks = self.earlier.benchmarks.values() if self.earlier else ()
        return any(example.inputs_digest for each in benchmarks for example in each.examples)

    def open_saved(self, plan: Plan, code: BenchmarkCode, *, trusts_server: bool) -> SavedResponses | None:
        """The responses that need no request. Raises `InputError` if they do not fit the plan."""
        names = list(plan.benchmarks)
        if self.column:
            return from_column(self.column, code.column(names, self.column))
        if self.file:
            return from_file(self.file, plan, code.unplanned_ids(names), trusts_server=trusts_server)
        if not (self.folder and self.earlier):
            return None
        saved = from_run(self.folder, self.earlier, plan, refreshing=bool(self.model))
        if self.model:
            check_same_model(plan, self.earlier, self.folder)
        return saved


def read_source(options: OptionValues, model: ModelChoice | None) -> Source:
    """The source that the options name. `model` is that of `--eval-model`, unless it names a column."""
    name, saved = options.model, options.responses
    if name and saved and not (model and saved.is_dir()):
        raise InputError("give either --eval-model or --eval-responses, not both, unless to refresh a run folder")
    if name and not model:
        if options.rollouts > 1:
            raise InputError("a column holds one response for each row, so --eval-rollouts must be 1")
        if name == COLUMN_PREFIX:
            raise InputError(f"--eval-model={name} names no column")
        return Source(column=name.removeprefix(COLUMN_PREFIX))
    if not saved:
        return Source(model=model)
    if saved.is_dir():
        return Source(model=model, folder=saved, earlier=read_plan(saved))
    if not saved.exists():
        raise InputError(f"--eval-responses: {saved} does not exist")
    if saved.name in (RESPONSES_FILE, RESULTS_FILE) and saved.with_name(PLAN_FILE).exists():
        raise InputError(
            f"{saved} is part of a run folder, which alone says what prompts it answers. "
            f"Give --eval-responses={saved.parent}"
        )
    return Source(file=saved)
