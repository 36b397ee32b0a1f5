"""Where a run's responses come from. The command line gives exactly one of these."""

from abc import ABC, abstractmethod
from pathlib import Path

from cutscore.core.errors import InputError
from cutscore.models.choices import ModelChoice
from cutscore.plugin.benchmark_code import BenchmarkCode
from cutscore.runs.codec import part_of
from cutscore.runs.records import OWN_CALLS, ModelRecord, Plan
from cutscore.runs.resuming import check_same_model
from cutscore.runs.run import PLAN_FILE, RESPONSES_FILE, RESULTS_FILE, read_plan
from cutscore.runs.saved import SavedResponses, from_column, from_file, from_run


class Source(ABC):
    """Where a run's responses come from: a model, an earlier run, a file, a column, or the tests themselves."""

    model: ModelChoice | None = None
    """The model that is asked, if one is."""
    folder: Path | None = None
    """The run folder whose responses are reused, if there is one."""
    earlier: Plan | None = None
    """That folder's plan."""
    is_saved = False
    """Whether `--eval-responses` is given."""
    is_file = False
    """Whether the responses are in a file of the user's, which records no seed and may hold any of the examples."""

    @abstractmethod
    def describe(self) -> str:
        """For the header."""

    @abstractmethod
    def provenance(self) -> ModelRecord:
        """What the plan records of it. Call this after any model's `check`."""

    def depends_on_inputs(self) -> bool:
        """Whether a response answers `Example.inputs` as well as the messages."""
        return False

    def open_saved(self, plan: Plan, code: BenchmarkCode) -> SavedResponses | None:
        """The responses that need no request. Raises `InputError` if they do not fit the plan."""
        return None


class NoModel(Source):
    """`--cutscore` alone. Ordinary tests make their own calls, and benchmarks are skipped."""

    def describe(self) -> str:
        return "no model"

    def provenance(self) -> ModelRecord:
        return ModelRecord(model=OWN_CALLS)


class AskModel(Source):
    """`--eval-model`."""

    model: ModelChoice

    def __init__(self, model: ModelChoice, max_turns: int) -> None:
        self.model, self._max_turns = model, max_turns

    def describe(self) -> str:
        return f"model {self.model.options.name}"

    def provenance(self) -> ModelRecord:
        model = self.model
        return ModelRecord(
            model=model.options.name,
            sampling=model.options.sampling,
            origin=model.origin,
            fingerprint=model.fingerprint,
            stream=model.options.stream,
            max_turns=self._max_turns,
            concurrency=model.concurrency,
        )

    def depends_on_inputs(self) -> bool:
        return self.model.takes_inputs


class RefreshRun(AskModel):
    """`--eval-model` with `--eval-responses=RUN`: the model is asked only for what that run does not answer."""

    is_saved = True
    folder: Path
    earlier: Plan

    def __init__(self, model: ModelChoice, max_turns: int, folder: Path) -> None:
        super().__init__(model, max_turns)
        self.folder, self.earlier = folder, read_plan(folder)

    def describe(self) -> str:
        return f"{super().describe()}; saved responses from {self.folder}"

    def open_saved(self, plan: Plan, code: BenchmarkCode) -> SavedResponses:
        saved = from_run(self.folder, self.earlier, plan, refreshing=True)
        check_same_model(plan, self.earlier, self.folder)
        return saved


class RescoreRun(Source):
    """`--eval-responses=RUN` alone."""

    is_saved = True
    folder: Path
    earlier: Plan

    def __init__(self, folder: Path) -> None:
        self.folder, self.earlier = folder, read_plan(folder)

    def describe(self) -> str:
        return f"saved responses from {self.folder}"

    def provenance(self) -> ModelRecord:
        return part_of(self.earlier, ModelRecord)

    def depends_on_inputs(self) -> bool:
        return any(example.inputs_digest for each in self.earlier.benchmarks.values() for example in each.examples)

    def open_saved(self, plan: Plan, code: BenchmarkCode) -> SavedResponses:
        return from_run(self.folder, self.earlier, plan, refreshing=False)


class ReadFile(Source):
    """`--eval-responses=FILE`."""

    is_saved = is_file = True

    def __init__(self, path: Path, *, trusts_server: bool) -> None:
        if not path.exists():
            raise InputError(f"--eval-responses: {path} does not exist")
        if path.name in (RESPONSES_FILE, RESULTS_FILE) and path.with_name(PLAN_FILE).exists():
            raise InputError(
                f"{path} is part of a run folder, which alone says what prompts it answers. "
                f"Give --eval-responses={path.parent}"
            )
        self._path, self._trusts_server = path, trusts_server

    def describe(self) -> str:
        return f"saved responses from {self._path}"

    def provenance(self) -> ModelRecord:
        return ModelRecord(model=f"responses:{self._path.name}")

    def open_saved(self, plan: Plan, code: BenchmarkCode) -> SavedResponses:
        return from_file(self._path, plan, code.unplanned_ids(list(plan.benchmarks)), trusts_server=self._trusts_server)


class ReadColumn(Source):
    """`--eval-model=column:NAME`."""

    PREFIX = "column:"

    def __init__(self, column: str) -> None:
        if not column:
            raise InputError(f"--eval-model={self.PREFIX} names no column")
        self._column = column

    def describe(self) -> str:
        return f"model {self.PREFIX}{self._column}"

    def provenance(self) -> ModelRecord:
        return ModelRecord(model=self.PREFIX + self._column)

    def open_saved(self, plan: Plan, code: BenchmarkCode) -> SavedResponses:
        return from_column(self._column, code.column(list(plan.benchmarks), self._column))
