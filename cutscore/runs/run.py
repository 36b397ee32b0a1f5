"""A run as the verdict and reports read it."""

import hashlib
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from cutscore.core.errors import InputError
from cutscore.core.types import Judgement
from cutscore.runs.codec import decode, shared
from cutscore.runs.journal import Journal
from cutscore.runs.lines import LineFile, Scanned
from cutscore.runs.records import FORMAT, CaseKey, EarlyStop, Ending, Plan, Result, Transcript, unflattened
from cutscore.runs.spending import Spending
from cutscore.stats.order import drawn_order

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
        self._amended: dict[CaseKey, tuple[Any, Mapping[str, Judgement]]] = {}

    @staticmethod
    def open(path: Path) -> "Run":
        run = Run(path, read_plan(path), LineFile(path / RESULTS_FILE))
        run.read_results(run._lines.scan())
        ending = read_ending(path)
        run.faults, run.early_stop = list(ending.faults), ending.early_stop
        return run

    def read_results(self, lines: Scanned) -> None:
        for span, number, line in lines:
            self._note(decode(Result, line, f"{self._lines.path}, line {number}"), span)

    def amend(self, result: Result, answer: Any, judgements: Mapping[str, Judgement]) -> None:
        """Give a case another score, in memory alone."""
        self._note(result, self._spans[result.key])
        self._amended[result.key] = answer, judgements

    def rename(self, benchmark: str, ids: Mapping[str, str]) -> None:
        """Give some of a benchmark's examples other ids, in memory alone."""
        planned = self.plan.benchmarks[benchmark]
        examples = [replace(example, id=ids.get(example.id, example.id)) for example in planned.examples]
        self.plan = replace(
            self.plan, benchmarks={**self.plan.benchmarks, benchmark: replace(planned, examples=examples)}
        )
        keys = [key for key in self.results if key.benchmark == benchmark and key.id in ids]
        for result, span in [(self.results.pop(key), self._spans.pop(key)) for key in keys]:
            self._note(replace(result, id=ids[result.id]), span)

    def results_of(self, benchmark: str) -> Iterator[Result]:
        """In the plan's order. After an early stop, only the drawn part: an earlier attempt may have left more."""
        planned = self.plan.benchmarks[benchmark]
        keys = self.plan.cases_of(planned)
        if (stop := self.early_stop) and benchmark in stop.used:
            order = drawn_order([example.id for example in planned.examples], stop.seed, benchmark)
            drawn = set(order[: stop.used[benchmark]])
            keys = (key for key in keys if key.id in drawn)
        return (self.results[key] for key in keys if key in self.results)

    def spending(self, benchmark: str) -> Spending:
        if self.journal:
            return self.journal.spending[benchmark]
        total = Spending()
        for result in self.results_of(benchmark):
            total.add(result)
        return total

    def judge_spending(self, benchmark: str) -> Spending:
        return self.journal.judge_spending[benchmark] if self.journal else Spending()

    @cached_property
    def digest(self) -> str:
        """Of the results. It is the same for any copy of the folder, whatever git did to its line ends."""
        digest = hashlib.sha256()
        with self._lines.path.open("rb") as file:
            for line in file:
                digest.update(line.strip())
        return digest.hexdigest()[:16]

    @cached_property
    def journal(self) -> Journal | None:
        """None in a folder that was kept without it."""
        return Journal(self.path / RESPONSES_FILE) if (self.path / RESPONSES_FILE).exists() else None

    def transcript(self, key: CaseKey) -> Transcript:
        transcript = unflattened(Transcript, self._lines.read(self._spans[key]), f"{self._lines.path}, case {key}")
        if key not in self._amended:
            return transcript
        answer, judgements = self._amended[key]
        response = transcript.response and replace(transcript.response, judgements=judgements)
        return replace(transcript, answer=answer, response=response)

    def picture(self, name: str) -> bytes | None:
        """A JPEG thumbnail, or None if the folder was copied without it."""
        file = self.path / PICTURES_FOLDER / Path(name).name
        return file.read_bytes() if file.is_file() else None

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
    """The plan in a JSON value that this release or an earlier one wrote."""
    if isinstance(content, dict) and "ini_gates" not in content:
        content = _upgraded(content)
    return decode(Plan, content, where)


def _upgraded(plan: dict[str, Any]) -> dict[str, Any]:
    """Earlier releases kept all gates in one list, and the digest of a function's file as its `origin`."""
    gates = plan.get("gates") or []
    flags = gates if plan.get("flag_gates") is None else plan["flag_gates"]
    # A baseline brought its `no_drop` to each benchmark with no other paired gate, and will bring it again.
    paired = Counter(re.split(r"[.\[]", gate)[0] for gate in gates if re.search(r"\.(delta|no_)", gate))
    brought = [f"{name}.reward.no_drop" for name in plan.get("benchmarks", ()) if paired[name] == 1]
    ini = [gate for gate in gates if gate not in flags and not (plan.get("baseline") and gate in brought)]
    plan = plan | {"flag_gates": flags, "ini_gates": ini}
    if str(plan.get("model")).startswith("python:"):
        # That digest equals no fingerprint, so the run is not resumed; its shards still merge if they agree on it.
        plan |= {"origin": None, "fingerprint": plan.get("origin")}
    return plan


def read_ending(path: Path) -> Ending:
    file = path / ENDING_FILE
    if file.exists():
        return decode(Ending, _read_object(file), str(file))
    return Ending(faults=[] if (path / SCORES_FILE).exists() else [UNFINISHED])  # only a whole run is accepted


def start_of(path: Path, plan: Plan) -> float:
    """When the run in that folder started, as a timestamp. The first release did not record it."""
    try:
        return datetime.fromisoformat(plan.started or "").timestamp()
    except ValueError:
        return (path / PLAN_FILE).stat().st_mtime


def _read_object(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
