"""What a run plans and what it finds. These are the run folder's format: add fields only with defaults."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from typing import Any, Literal, NamedTuple, TypeVar

from cutscore.core.criteria import Criterion, Scale, Versus, YesOrNo
from cutscore.core.finish_reasons import is_cut_off
from cutscore.core.types import Message, Metric, Response, Score, SetMetric, Usage
from cutscore.runs.app_calls import AppCall
from cutscore.runs.codec import decode, digest, fields_of
from cutscore.runs.lines import encode_line
from cutscore.runs.repeats import restore_repeats, stored_once

FORMAT = 1
SCORING = 3
"""Raise it with each correction to our parsers or metrics. Older baselines are then scored again, not refused."""
OWN_CALLS = "the tests' own"
"""Stands for the model in a run of ordinary tests alone."""
MOST_RESPONSE_BYTES = 16 * 2**20
RATES = {
    "unparsed_rate": Metric(binary=True, doc="The share of responses with no answer found in them"),
    "truncated_rate": Metric(binary=True, doc="The share of responses cut off at the token limit"),
    "error_rate": Metric(binary=True, doc="The share of cases that ended in an error, and have no score"),
}
"""The metrics that every benchmark has."""


class CaseKey(NamedTuple):
    benchmark: str
    id: str
    rollout: int

    def __str__(self) -> str:
        return f"{self.benchmark} {self.id}" + (f" (rollout {self.rollout})" if self.rollout else "")


@dataclass(frozen=True, kw_only=True, slots=True)
class Shard:
    index: int
    """From 1."""
    count: int

    def holds(self, position: int) -> bool:
        return position % self.count == self.index - 1

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"


@dataclass(frozen=True, kw_only=True, slots=True)
class ExampleOfTest:
    """What is known of an ordinary test's example besides its id: its function, and its set of parameters."""

    function: str = field(compare=False)
    """The node id without the parameters."""
    body_digest: str = ""
    set_id: str = ""
    """pytest's id without the variant. Empty where a function made it, since that may hang on the set's place."""
    set_digest: str
    """Of the parameters without the variant."""
    variant: str = ""
    """`PARAMETER=VALUE`, as its slice is named."""
    digest_with_folder: str = field(default="", compare=False)
    """What the example's digest would be if the project's folder were left in its texts, where it is in any."""
    unmeasured: Sequence[str] = ()
    """The metrics of its suite that its own marker does not declare."""
    can_recheck: bool = True
    """False with an xfail mark, and for a method of `unittest.TestCase`."""


def is_within(node_id: str, outer: str) -> bool:
    """Whether one of pytest's nodes is that folder, file, class or function, or lies in it."""
    return node_id == outer or node_id.startswith((f"{outer}::", f"{outer}/"))


@dataclass(frozen=True, kw_only=True, slots=True)
class PlannedExample:
    """All that the verdict and reports know of an example."""

    id: str
    tags: Mapping[str, str]
    cluster: str | None
    digest: str
    """Of the example's content: its data, target and images."""
    prompt_digest: str
    """Of its messages and tools."""
    scorer_digest: str = ""
    """Of the user's code that scores it, and of what that reads. Empty where the scorer is one of ours."""
    inputs_digest: str = ""
    """Of its inputs, if the model takes them."""
    cell_digests: str = ""
    """`NAME:CONTENT`, both as digests, for each cell that a template read. One text takes less memory than a dict."""
    criteria: Mapping[str, str] = field(default_factory=dict)
    """The question of each. Its benchmark has their kinds."""
    test: ExampleOfTest | None = None

    def cells_differ(self, other: "PlannedExample") -> bool:
        """Whether a cell that both runs read was edited between them."""
        if self.cell_digests == other.cell_digests:
            return False
        cells = {*self.cell_digests.split(), *other.cell_digests.split()}
        return len({cell.partition(":")[0] for cell in cells}) < len(cells)


@dataclass(frozen=True, kw_only=True, slots=True)
class PlannedBenchmark:
    """All that the verdict and reports know of a benchmark."""

    name: str
    args: Mapping[str, Any]
    signature: str
    metrics: Mapping[str, Metric]
    """`reward` first."""
    set_metrics: Mapping[str, SetMetric]
    classes: Sequence[str]
    """Empty unless answers are classes."""
    notes: Sequence[str]
    examples: Sequence[PlannedExample]
    criteria: Sequence[str] = ()
    """The metrics that are each one criterion's verdicts. Those in neither `scales` nor `versus` are yes or no."""
    scales: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The criteria that are graded with a whole number, each with its lowest and its highest."""
    versus: Sequence[str] = ()
    """The criteria on which the judge compares a response with the baseline's."""
    judged: Sequence[str] = ()
    """Its other metrics that may rest on any of an example's judgements."""
    context_input: str | None = None
    """Where in each example's `inputs` the context of its response is, as for a table's `context_column`."""
    other_ids: Sequence[str] = ()
    """The baseline's examples that it still has, beyond `--eval-examples`."""
    fingerprint: str | None = None
    """For ordinary tests, that of their files, their conftests and the modules that those import."""
    why_part: str | None = None
    """Why only a part of its tests is among the examples, if that is so."""

    @property
    def is_ordinary_test(self) -> bool:
        return self.fingerprint is not None

    def is_pass(self, case: "Result | BodyOutcome") -> bool:
        """Whether a try of an ordinary test passed: it failed no assert, and a reward of 0 or 1 is 1."""
        metric = self.metrics["reward"]
        return case.reward is not None and not (case.failed_assert or (metric.binary and case.reward < metric.range[1]))

    def criteria_of(self, example: PlannedExample) -> dict[str, Criterion]:
        return {name: self.criterion(name, question) for name, question in example.criteria.items()}

    def criterion(self, name: str, question: str = "") -> Criterion:
        if name in self.scales:
            return Scale(question, *self.scales[name])
        return Versus(question) if name in self.versus else YesOrNo(question)

    def cases(self, rollouts: int, shard: Shard | None) -> Iterator[CaseKey]:
        for position, example in enumerate(self.examples):
            for rollout in range(rollouts):
                if shard is None or shard.holds(position * rollouts + rollout):
                    yield CaseKey(self.name, example.id, rollout)


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """The part of a plan that says where its responses come from. Resuming and merging compare it."""

    model: str
    sampling: Mapping[str, Any] = field(default_factory=dict)
    origin: str | None = None
    """A digest of the server's address."""
    fingerprint: str | None = None
    """Of the code of a `python:` model."""
    stream: bool = False
    max_turns: int | None = None
    """None unless some case is an episode."""
    concurrency: int | None = None


@dataclass(frozen=True, kw_only=True)
class JudgeRecord:
    """The part of a plan that says which judge was asked."""

    judge: str | None = None
    judge_digest: str | None = None
    """Of the judge's name, its sampling, our prompt for it and, for a function, its own text."""
    judge_fingerprint: str | None = None
    """Of the code of a `python:` judge."""

    @property
    def judge_identity(self) -> str | None:
        """A digest of all three. A saved judgement is reused only under the same one."""
        return digest([self.judge_digest, self.judge_fingerprint]) if self.judge_fingerprint else self.judge_digest


@dataclass(frozen=True, kw_only=True)
class GateRecord:
    """The part of a plan that says what the run was held to, so that `report` and `merge` hold it to the same."""

    marker_gates: Sequence[str] = ()
    flag_gates: Sequence[str] = ()
    ini_gates: Sequence[str] = ()
    left_out: Sequence[str] = ()
    """The benchmarks that gates or the baseline named, and the user chose not to run."""
    partial: bool = False
    """Whether `--eval-partial` was given."""
    expects_baseline: bool = False
    """Whether the run was given a baseline, though that may not exist yet."""
    baseline: str | None = None
    """A digest of the baseline of which `baseline.jsonl` is a copy."""
    versus_baseline: str | None = None
    """A digest of the baseline whose responses the judge was shown. `report` and `merge` may be given another."""

    @property
    def gates(self) -> Sequence[str]:
        return (*self.marker_gates, *self.ini_gates, *self.flag_gates)


@dataclass(frozen=True, kw_only=True)
class Plan(GateRecord, JudgeRecord, ModelRecord):
    """`run.json`: what a run will do. A shard's plan lists the examples of the whole run."""

    benchmarks: Mapping[str, PlannedBenchmark]
    rollouts: int
    examples: int | None = None
    """The value of `--eval-examples`."""
    shard: Shard | None = None
    only: bool = False
    """Whether `--eval-only` chose the examples, so that there is no verdict."""
    stop_seed: int | None = None
    """Of the order in which `--eval-stop-early` asks."""
    scoring: int = 0
    """The value of `SCORING` under which the results were scored."""
    case_min: float | None = None
    hides_calls: bool = False
    timeout: float | None = None
    price: tuple[float, ...] | None = None
    model_prices: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    judge_price: tuple[float, ...] | None = None
    reused: int = 0
    """Responses that an earlier attempt or run had asked for."""
    skipped: Sequence[CaseKey] = ()
    """The cases whose test called `pytest.skip`. They are known, and written, when the run ends."""
    skipped_by_mark: Sequence[str] = ()
    """For each example that a mark keeps out of the plan, its function's node id. A file that skipped counts as one."""
    makes_rechecks: bool = True
    """Whether a test that fell is tried again. If not, no default gate can ask for that."""
    failing_examples: int | None = None
    """In a run's copy of a part of its baseline, `Run.failing_examples` of the whole."""
    call_texts: Sequence[Any] = ()
    """In a baseline, each distinct system prompt, list of tools and reply. Its calls hold their places here."""
    warnings: Sequence[str] = ()
    started: str | None = None
    """In ISO 8601, with the time zone."""
    commit: str | None = None
    """Of the user's project."""

    @property
    def has_ordinary_tests(self) -> bool:
        return any(benchmark.is_ordinary_test for benchmark in self.benchmarks.values())

    def cases(self) -> Iterator[CaseKey]:
        """The cases that this run must score, in order."""
        for benchmark in self.benchmarks.values():
            yield from self.cases_of(benchmark)

    def cases_of(self, benchmark: PlannedBenchmark) -> Iterator[CaseKey]:
        return filterfalse(self._skipped.__contains__, benchmark.cases(self.rollouts, self.shard))

    @cached_property
    def _skipped(self) -> frozenset[CaseKey]:
        return frozenset(self.skipped)


@dataclass(frozen=True, kw_only=True, slots=True)
class EarlyStop:
    """How a run under `--eval-stop-early` ended before its last example. `ending.json` holds it."""

    risk: float
    seed: int
    used: Mapping[str, int]
    """For each benchmark that was cut short, how many examples of its drawn order were scored."""
    decisions: Mapping[str, bool | None]
    """For each gate of those: whether it passes, or None where another's failure had ended the run."""


STOPPED_PREFIX = "the run stopped: "
"""Leads the fault of a run that could not go on asking."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Ending:
    """`ending.json`."""

    faults: Sequence[str]
    early_stop: EarlyStop | None = None


ErrorKind = Literal["request", "scorer"]
Recheck = Literal["passed", "failed", "error"]


@dataclass(frozen=True, kw_only=True, slots=True)
class Result:
    """The small half of a line of `results.jsonl`, which is kept in memory. It has a reward or an error."""

    benchmark: str
    id: str
    rollout: int
    reward: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    labels: Sequence[tuple[str, str | None]] = ()
    counts: Mapping[str, float] = field(default_factory=dict)
    unparsed: bool = False
    error: str | None = None
    """The cause on the first line; a traceback may follow."""
    error_kind: ErrorKind | None = None
    failed_assert: bool = False
    """Whether an ordinary test's body failed an assert."""
    expected_failure: bool = False
    """Whether the user's xfail mark excuses that."""
    failed_otherwise: bool = False
    """Whether the case was scored and its test fails whatever the gates, as under `--eval-case-min`."""
    failed: bool = False
    """Whether its test fails. `with_failure` works this out from those three and the gates."""
    finish_reason: str | None = None
    usage: Usage | None = None
    latency: float | None = None
    ttft: float | None = None
    served_model: str | None = None
    retries: int = 0
    retried_tool_failure: bool = False
    """As in `Response`."""
    warning: str | None = None
    rechecks: Sequence[Recheck] = ()
    """How each further try of its example ended."""
    call_count: int | None = None
    """How many calls an ordinary test's app made. None where that is unknown."""
    usage_by_model: Sequence[tuple[str, Usage | None]] = ()
    """Of those calls."""

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.benchmark, self.id, self.rollout)

    @property
    def truncated(self) -> bool:
        return is_cut_off(self.finish_reason)


def score_fields(score: Score) -> dict[str, Any]:
    """The fields of a `Result` that a score decides."""
    return {
        "reward": score.reward,
        "metrics": score.metrics,
        "labels": score.labels,
        "counts": score.counts,
        "unparsed": score.answer is None,
    }


@dataclass(frozen=True, kw_only=True, slots=True)
class Transcript:
    """The large half of a line of `results.jsonl`, which is read from disk when needed."""

    tags: Mapping[str, str]
    target: Any
    prompt: str
    response: Response | None = None
    judge_requests: Mapping[str, str] = field(default_factory=dict)
    """For each judgement, a digest of the judge's whole request."""
    answer: Any = None
    reason: str | None = None
    """The score's, or the message of a failed assert."""
    output: str = ""
    """The end of what an ordinary test printed and logged."""
    pictures: Sequence[str] = ()
    """Names of thumbnails in the folder's `pictures/`."""
    test: str = ""
    """The pytest node id, so that `merge` writes the same junit."""
    failure: str | None = None
    """Why a scored case's test failed."""
    calls: Sequence[AppCall] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class BodyOutcome:
    """How the body of an ordinary test ended, and what it recorded besides its response."""

    reward: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    reason: str | None = None
    failed_assert: bool = False
    expected_failure: bool = False
    failure: str | None = None
    """Why its test fails whatever the gates, as where a strict xfail mark passed."""
    is_mistake: bool = False
    """Whether its error is a misuse of `eval_record`, which no allowance tolerates."""
    has_response: bool = False
    prompt: Sequence[Message] = ()
    """As recorded, or else the parameters."""
    target: Any = None
    output: str = ""
    calls: Sequence[AppCall] | None = None
    """None where nothing watched for them."""
    may_lack_calls: bool = False
    """Whether a call was made meanwhile that could not be traced to its case."""
    is_restated: bool = False
    """Whether an earlier line of the journal has this same try, and so its usage."""


@dataclass(frozen=True, kw_only=True, slots=True)
class EarlierScore:
    """What a response scored before it was saved with a mask in it."""

    score: Score
    stands: bool
    """Whether its target and its scorer are the same today."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Reply:
    """A line of `responses.jsonl`: what the model answered, or why it did not."""

    benchmark: str
    id: str
    rollout: int
    call: str = ""
    """The name of a further call of the case, such as a turn or a judge's. Those are lines of `calls.jsonl`."""
    response: Response | None = None
    error: str | None = None
    retries: int = 0
    wasted: Sequence[Usage] = ()
    """What the attempts that failed were billed for."""
    timeouts: int = 0
    """Attempts that we gave up on, which the server may have billed."""
    met_tool_failure: bool = False
    """Whether an attempt failed as a malformed tool call can. A later run's response then counts as retried too."""
    outcome: BodyOutcome | None = None
    """Only for an ordinary test."""
    judge_requests: Mapping[str, str] = field(default_factory=dict)
    """Once the response is judged: for each judgement, a digest of the judge's whole request."""
    earlier_score: EarlierScore | None = None
    """Only on its way to the test."""

    @property
    def key(self) -> CaseKey:
        return CaseKey(self.benchmark, self.id, self.rollout)


_LONGEST_REPEATED = 100_000
"""A shorter response stands in each field that holds it, for programs that read a run's lines."""
_NO_RESPONSE = fields_of(Response(text="")) | {"text": None}
Record = TypeVar("Record", Reply, Transcript)


def flattened(record: Reply | Transcript) -> dict[str, Any]:
    """The record as a line holds it: the fields of its response stand beside its own, and the text is `response`."""
    line = fields_of(record) | (fields_of(record.response) if record.response else _NO_RESPONSE)
    line["response"] = line.pop("text")
    return stored_once(line) if len(line["response"] or "") > _LONGEST_REPEATED else line


def result_line(result: Result, transcript: Transcript) -> bytes:
    """A line of `results.jsonl`."""
    own = fields_of(result)
    failure = (transcript.failure or transcript.reason) if result.failed and result.error is None else None
    return encode_line(own | flattened(transcript) | own | {"failure": failure})


def unflattened(kind: type[Record], line: Any, where: str) -> Record:
    if isinstance(line, dict):
        restore_repeats(line, where)
        answered = line.get("response") is not None or (kind is Reply and line.get("error") is None)
        text = decode(str, "" if line.get("response") is None else line["response"], f"{where}: response")
        line = line | {"response": decode(Response, line | {"text": text}, where) if answered else None}
    return decode(kind, line, where)
