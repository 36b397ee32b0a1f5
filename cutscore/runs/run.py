"""A run as the verdict and reports read it."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.key_shapes import masked_bytes
from cutscore.metrics.ordering import drawn_order
from cutscore.runs import older_releases
from cutscore.runs.codec import decode, shared
from cutscore.runs.journal import CALLS_FILE, Journal
from cutscore.runs.lines import LineFile, Scanned
from cutscore.runs.masked_plan import with_masks
from cutscore.runs.records import (
    FORMAT,
    CaseKey,
    EarlyStop,
    Ending,
    Plan,
    PlannedBenchmark,
    Result,
    Transcript,
    unflattened,
)
from cutscore.runs.repeats import restore_call_texts
from cutscore.runs.spending import Spending

PLAN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"
RESPONSES_FILE = "responses.jsonl"
BASELINE_FILE = "baseline.jsonl"
ENDING_FILE = "ending.json"
SUMMARY_FILE = "summary.json"
HTML_FILE = "report.html"
MARKDOWN_FILE = "report.md"
SCORES_FILE = "scores.txt"
PICTURES_FOLDER = "pictures"
VERDICT_FILES = (SUMMARY_FILE, ENDING_FILE, HTML_FILE, MARKDOWN_FILE, SCORES_FILE)
RUN_FILES = (PLAN_FILE, RESPONSES_FILE, RESULTS_FILE, BASELINE_FILE, CALLS_FILE, *VERDICT_FILES)
UNFINISHED = "the run has not finished: it was killed, or is still going"


class Run:
    """A run's plan and its results. The texts of a case stay on disk until `transcript` reads them."""

    def __init__(self, path: Path, plan: Plan, lines: LineFile) -> None:
        self.path = path
        self.plan = plan
        self.results: dict[CaseKey, Result] = {}
        """In no fixed order; `plan.cases()` has the order. A case that did not run is absent."""
        self.faults = [UNFINISHED]
        """What went wrong with the run as a whole, such as an interruption."""
        self.early_stop: EarlyStop | None = None
        self._lines = lines
        self._spans: dict[CaseKey, tuple[int, int]] = {}
        self._texts: Mapping[CaseKey, Mapping[str, Any]] = {}

    @staticmethod
    def open(path: Path) -> "Run":
        run = Run(path, read_plan(path), LineFile(path / RESULTS_FILE))
        run.read_results(run._lines.scan())
        if (file := path / ENDING_FILE).exists():
            ending = decode(Ending, _read_object(file), str(file))
            run.faults, run.early_stop = list(ending.faults), ending.early_stop
        elif (path / SCORES_FILE).exists():  # only a whole run is accepted
            run.faults = []
        return run

    def read_results(self, lines: Scanned) -> None:
        for span, number, line in lines:
            self._note(decode(Result, older_releases.current_result(line), f"{self._lines.path}, line {number}"), span)
        self.plan = older_releases.with_tests(self.plan, self._any_node_id)

    def with_plan(self, plan: Plan) -> "Run":
        """The same results under another plan. Like the next two, it changes neither this run nor its files."""
        other = copy(self)
        other.plan, other.results, other._spans = plan, dict(self.results), dict(self._spans)
        return other

    def with_results(self, results: Iterable[Result], texts: Mapping[CaseKey, Mapping[str, Any]] = {}) -> "Run":
        """The run with other results for some cases. `texts` replaces fields of their transcripts."""
        other = self.with_plan(self.plan)
        other.results |= {result.key: result for result in results}
        other._texts = {**self._texts, **texts}
        return other

    def renamed(self, benchmarks: Mapping[str, PlannedBenchmark], rename: Callable[[CaseKey], CaseKey]) -> "Run":
        """The run with these benchmarks in its plan, and each case under the key that `rename` gives it."""
        skipped = list(map(rename, self.plan.skipped))
        other = self.with_plan(replace(self.plan, benchmarks=benchmarks, skipped=skipped))
        other.results, other._spans = {}, {}
        for key, result in self.results.items():
            new = rename(key)
            other.results[new] = result if new == key else replace(result, **new._asdict())
            other._spans[new] = self._spans[key]
        return other

    def is_cut_short(self, benchmark: str) -> bool:
        """Whether `--eval-stop-early` ended the benchmark before its last example."""
        return bool(self.early_stop and benchmark in self.early_stop.used)

    def cases_of(self, benchmark: str) -> Iterator[CaseKey]:
        """The cases that the run had to score, in the plan's order. After an early stop, only the drawn part."""
        planned = self.plan.benchmarks[benchmark]
        keys = self.plan.cases_of(planned)
        if not (self.early_stop and self.is_cut_short(benchmark)):
            return keys
        order = drawn_order([example.id for example in planned.examples], self.early_stop.seed, benchmark)
        drawn = set(order[: self.early_stop.used[benchmark]])
        return (key for key in keys if key.id in drawn)

    def results_of(self, benchmark: str) -> Iterator[Result]:
        """The results of those cases."""
        return (self.results[key] for key in self.cases_of(benchmark) if key in self.results)

    def failing_examples(self) -> int:
        """How many examples of ordinary tests failed or raised in any try."""
        if self.plan.failing_examples is not None:
            return self.plan.failing_examples
        tests = {name: each for name, each in self.plan.benchmarks.items() if each.is_ordinary_test}
        cases = (each for each in self.results.values() if each.benchmark in tests)
        return len({(each.benchmark, each.id) for each in cases if not tests[each.benchmark].is_pass(each)})

    def spending(self, benchmark: str) -> Spending:
        """What the benchmark's calls to the model took: by the journal, or else as far as the results tell."""
        return self.journal.spending[benchmark] if self.journal else Spending.of(self.results_of(benchmark))

    @cached_property
    def digest(self) -> str:
        """A digest of the results. It is the same for any copy of the folder, whatever git did to its line ends."""
        digest = hashlib.sha256()
        with self._lines.path.open("rb") as file:
            for line in file:
                digest.update(line.strip())
        return digest.hexdigest()[:16]

    @cached_property
    def journal(self) -> Journal | None:
        """The run's replies, or None in a folder that was kept without them."""
        return Journal(self.path / RESPONSES_FILE) if (self.path / RESPONSES_FILE).exists() else None

    def transcript(self, key: CaseKey) -> Transcript:
        line = json.loads(masked_bytes(self._lines.read_bytes(self._spans[key])))  # so that any two runs compare alike
        if self.plan.call_texts:
            restore_call_texts(line, self.plan.call_texts)
        transcript = unflattened(Transcript, line, f"{self._lines.path}, case {key}")
        return replace(transcript, **self._texts[key]) if key in self._texts else transcript

    def picture(self, name: str) -> bytes | None:
        """A JPEG thumbnail, or None if the folder was copied without it."""
        file = self.path / PICTURES_FOLDER / Path(name).name
        return file.read_bytes() if file.is_file() else None

    def _any_node_id(self, benchmark: str) -> str | None:
        return next((self.transcript(key).test for key in self.results if key.benchmark == benchmark), None)

    def _note(self, result: Result, span: tuple[int, int]) -> None:
        # Decoding gives every result its own copy of each name, which adds up over 50,000 cases.
        result = replace(
            result,
            benchmark=sys.intern(result.benchmark),
            metrics=shared(result.metrics),
            labels=tuple(result.labels),
            counts=shared(result.counts),
            served_model=result.served_model and sys.intern(result.served_model),
            finish_reason=result.finish_reason and sys.intern(result.finish_reason),
        )
        key = result.key
        self.results[key], self._spans[key] = result, span


def read_plan(path: Path) -> Plan:
    file = path / PLAN_FILE
    if not file.is_file():
        cause = f"it has no {PLAN_FILE}" if path.is_dir() else "it is a file" if path.exists() else "it does not exist"
        raise InputError(f"{path} is not a run folder: {cause}")
    content = _read_object(file)
    if (written := content.get("format")) != FORMAT:
        raise InputError(f"{path} has format {written}, and this cutscore reads format {FORMAT}. Upgrade cutscore.")
    return decode_plan(content, str(file))


def decode_plan(content: Any, where: str) -> Plan:
    """The plan in a JSON value. `where` is for messages."""
    return with_masks(decode(Plan, older_releases.current_plan(content), where))


def start_of(path: Path, plan: Plan) -> float:
    """When the run in that folder started, as a timestamp. If the plan does not say, its file's time does."""
    try:
        return datetime.fromisoformat(plan.started or "").timestamp()
    except ValueError:
        return (path / PLAN_FILE).stat().st_mtime


def _read_object(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
