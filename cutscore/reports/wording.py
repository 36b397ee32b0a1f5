"""The numbers and phrases that all reports share, so that they say the same."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import PurePath
from typing import Any, Literal

from cutscore.core.escaping import as_text, one_line
from cutscore.core.plurals import counted, listed
from cutscore.core.types import Usage
from cutscore.runs.records import OWN_CALLS, Plan, Result
from cutscore.runs.run import SUMMARY_FILE, Run
from cutscore.runs.spending import Spending, prices_in_force
from cutscore.stats.intervals import Estimate
from cutscore.verdict.gates import ALL, parse_gate
from cutscore.verdict.summary import BenchmarkSummary, Summary, Totals, Uncounted

Tone = Literal["plain", "heading", "good", "bad", "warning"]

NO_ANSWER = "no answer found"
NAME_LIMIT = 100
SENTENCE_LIMIT = 1000
_MOST_WARNINGS = 10


@dataclass(frozen=True, slots=True)
class Verdict:
    """A run's verdict in a word, and why."""

    word: str
    reason: str
    tone: Tone


def verdict(summary: Summary) -> Verdict:
    gates = len(summary.gates)
    failed = sum(not gate.passed for gate in summary.gates)
    reasons = []
    if summary.shard:
        reasons.append(f"shard {summary.shard} decides no gates; cutscore merge does")
    elif summary.passed is None:
        reasons.append("--eval-only decides no gates")
    elif failed:
        reasons.append(f"{failed:,} of {counted(gates, 'gate')} failed")
    elif gates and summary.passed:
        reasons.append(f"{gates:,} of {counted(gates, 'gate')} passed")
    elif summary.passed:
        reasons.append("no gate applied, so no score could fail the run")
    if summary.problems:
        reasons.append(f"the run has {counted(len(summary.problems), 'problem')}")
    if part := summary.stopped_early:
        reasons.append(f"decided after {part.used:,} of {part.planned:,} examples")
    elif parts := [name for name, benchmark in summary.benchmarks.items() if benchmark.why_part]:
        reasons.append(f"the run is partial: only some of {', '.join(parts)} ran")
    elif not summary.complete:
        reasons.append("it is incomplete" if summary.problems else "the run is incomplete")
    reason = "; ".join([*reasons, *_reservations(summary)])
    if summary.passed is None:
        return Verdict("No verdict", reason, "bad" if summary.problems else "warning")
    if not summary.passed:
        return Verdict("Failed", reason, "bad")
    return Verdict("Passed", reason, "good") if gates else Verdict("Scored", reason, "plain")


def _reservations(summary: Summary) -> Iterator[str]:
    """What the verdict leaves out, or takes from elsewhere."""
    if summary.examples_limit:
        yield f"at most {counted(summary.examples_limit, 'example')} of each benchmark ran"
    if summary.skipped:
        yield f"{counted(summary.skipped, 'example')} skipped"
    if summary.not_applied:
        yield f"{counted(len(summary.not_applied), 'gate')} not applied"
    if summary.tolerated:
        yield f"{counted(summary.tolerated, 'failed request' if asks_model(summary) else 'error')} tolerated"
    if summary.reused:
        yield f"{counted(summary.reused, 'response' if asks_model(summary) else 'result')} reused"


def asks_model(summary: Summary) -> bool:
    """Whether the run has a model of its own, which one of ordinary tests alone has not."""
    return summary.model != OWN_CALLS


def subject(summary: Summary) -> str:
    """What the verdict is on: the model, or else the tests. Where gates failed, only theirs."""
    if asks_model(summary):
        return summary.model
    failed = [parse_gate(gate.gate).benchmark for gate in summary.gates if not gate.passed]
    return listed(dict.fromkeys([name for name in failed if name != ALL] or summary.benchmarks), 3)


def baseline_name(baseline: Run) -> str:
    """Its folder, date and commit."""
    return ", ".join(filter(None, [baseline_folder(baseline), *provenance(baseline.plan)]))


def baseline_folder(baseline: Run) -> str | None:
    """Its name. For a run's own copy of the baseline, the summary beside that has it, if there is one."""
    if baseline.path.is_dir():
        return baseline.path.resolve().name
    try:
        name = json.loads(baseline.path.with_name(SUMMARY_FILE).read_bytes())["baseline"]["folder"]
    except (OSError, ValueError, TypeError, KeyError):
        return None
    return name if isinstance(name, str) else None


def differences(summary: Summary) -> Iterator[tuple[str, list[str]]]:
    """Each thing that differs from the baseline, with the lines of its diff if it has one."""
    if not summary.baseline:
        return
    for difference in summary.baseline.differences:
        sentence, *diff = difference.split("\n")
        yield (sentence, diff) if all(line.startswith(("+", "-", " ")) for line in diff) else (difference, [])


def warnings(summary: Summary) -> list[str]:
    rest = len(summary.warnings) - _MOST_WARNINGS
    notice = [f"summary.json has {counted(rest, 'more warning')}"] if rest > 0 else []
    return [*summary.warnings[:_MOST_WARNINGS], *notice]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


@lru_cache(maxsize=256)
def number(value: float, *, signed: bool = False) -> str:
    """Three decimals, or more where three would pass a score off as perfect, or a change as none."""
    if not math.isfinite(value):
        return "n/a"
    digits = 3
    while digits < 6 and round(value, digits) in (0, 1) and abs(value - round(value)) >= 5e-7:
        digits += 1
    return f"{value:{'+' if signed else ''}z.{digits}f}"


def interval(estimate: Estimate, *, signed: bool = False) -> str:
    if not (math.isfinite(estimate.low) and math.isfinite(estimate.high)):
        return ""
    form = "+z.3f" if signed else "z.3f"
    return f"{estimate.low:{form}} to {estimate.high:{form}}"


def is_partial(benchmark: BenchmarkSummary) -> bool:
    """Whether an early stop cut it short, which is the only time that a reward has no interval."""
    reward = benchmark.metrics.get("reward")
    return reward is not None and math.isfinite(reward.value) and not reward.has_interval


def counts(benchmark: BenchmarkSummary) -> str:
    not_run = benchmark.cases - benchmark.scored - benchmark.errors
    others = {
        "error" if benchmark.errors == 1 else "errors": benchmark.errors,
        "truncated": benchmark.truncated,
        f"with {NO_ANSWER}": benchmark.unparsed,
        "failed": benchmark.failed,
        "not needed" if is_partial(benchmark) else "not run": not_run,
    }
    scored = f"{benchmark.scored:,} of {benchmark.cases:,} scored"
    return ", ".join([scored, *(f"{count:,} {what}" for what, count in others.items() if count)])


def unit(rollouts: int) -> str:
    """What one result is called. An example has several cases only where it has several rollouts."""
    return "case" if rollouts > 1 else "example"


def flags(result: Result) -> list[str]:
    return [word for word, holds in ((NO_ANSWER, result.unparsed), ("truncated", result.truncated)) if holds]


def provenance(plan: Plan) -> list[str]:
    return [*filter(None, [moment(plan.started), plan.commit and f"commit {plan.commit[:10]}"])]


def moment(iso: str | None) -> str:
    """The time to the minute, in the time zone of the machine that ran it."""
    try:
        return datetime.fromisoformat(iso or "").strftime("%Y-%m-%d %H:%M %Z").strip()
    except ValueError:
        return ""


def bill(summary: Summary, run: Run, baseline: Run | None) -> dict[str, str]:
    """What the run used, under the labels `usage`, `judge` and `cost`. A label with nothing to say is left out."""
    judge = summary.judge or ""
    if summary.usage.judge and summary.judge_uncounted:
        judge += f", {_usage(summary.usage.judge, summary.judge_uncounted)}"
    texts = {"usage": usage(summary), "judge": judge, "cost": _cost(summary, run, baseline)}
    return {label: text for label, text in texts.items() if text}


def usage(summary: Summary) -> str:
    """The tokens, retries and cost. Ordinary tests have none unless they recorded tokens, or their calls were seen."""
    known = asks_model(summary) or summary.usage.calls or summary.usage.prompt_tokens or summary.usage.completion_tokens
    return _usage(summary.usage, summary.uncounted) if known else ""


def _cost(summary: Summary, run: Run, baseline: Run | None) -> str:
    """The bill of model and judge together, and what the baseline's responses to the same examples cost."""
    own, judge, parts = summary.usage.cost, summary.usage.judge, []
    if own is not None and judge and judge.cost is not None:
        parts.append(f"{money(own + judge.cost)} with the judge")
    if baseline and own is not None:
        ids = {(name, each.id) for name, benchmark in run.plan.benchmarks.items() for each in benchmark.examples}
        cases = [result for key, result in baseline.results.items() if key[:2] in ids]
        spending = Spending.of(cases)
        before = spending.cost(prices_in_force(baseline.plan, {}, spending.bills))
        models = {model for name in run.plan.benchmarks for model in run.spending(name).bills}
        if before is None and (baseline.plan.model, set(spending.bills)) == (summary.model, models):
            before = spending.cost(prices_in_force(run.plan, {}, models))
        if before:
            rechecks = sum(each.rechecks for each in summary.benchmarks.values())
            tries = counted(len(run.results), "case") + (f" and {counted(rechecks, 'recheck')}" if rechecks else "")
            parts.append(f"{money(own)} for {tries}, against {money(before)} for the baseline's {len(cases):,}")
    return "; the model alone, ".join(parts)


def _usage(totals: Totals, uncounted: Uncounted) -> str:
    tokens = totals.prompt_tokens or totals.completion_tokens
    parts = [token_counts(totals) if tokens else "no tokens reported"]
    if totals.calls:
        parts[0] += f" in the {counted(totals.calls, 'call')} that {'was' if totals.calls == 1 else 'were'} seen"
    if totals.retries or not totals.calls:  # an app's own retries are calls
        parts.append("1 retry" if totals.retries == 1 else f"{totals.retries:,} retries")
    if totals.cost is not None:
        parts.append(f"cost {money(totals.cost)}")
    elif uncounted.known_cost is not None:
        parts.append("cost unknown" + (f" (at least {money(uncounted.known_cost)})" if uncounted.known_cost else ""))
    if uncounted.responses and tokens:
        parts.append(f"{counted(uncounted.responses, 'response')} of unknown cost")
    if uncounted.unpriced and uncounted.known_cost is not None:
        parts.append(f"no --eval-price=MODEL=IN,OUT for {one_line(', '.join(uncounted.unpriced), 200)}")
    if uncounted.timeouts:
        parts.append(f"{counted(uncounted.timeouts, 'timed-out attempt')} of unknown cost")
    return ", ".join(parts)


def effort(result: Result) -> list[str]:
    """What one case took, as far as it was recorded."""
    parts = [] if result.latency is None else [seconds(result.latency)]
    return [*parts, token_counts(result.usage)] if result.usage else parts


def token_counts(usage: Usage | Totals) -> str:
    return f"{usage.prompt_tokens:,} prompt and {usage.completion_tokens:,} completion tokens"


def seconds(value: float) -> str:
    return f"{value:,.{1 if value >= 10 else 2 if value >= 0.1 else 3}f} s"


def money(amount: float) -> str:
    """The amount, with enough decimals that something never reads as nothing."""
    digits = 2 if amount >= 1 else 4
    while amount and not round(amount, digits):
        digits += 1
    return f"{amount:,.{digits}f}"


def settings(values: Mapping[str, Any]) -> list[str]:
    """`KEY=VALUE` for each argument or sampling setting that has a value."""
    given = {key: value for key, value in values.items() if value not in (None, (), [], {})}
    return [one_line(f"{key}={setting(value)}", NAME_LIMIT) for key, value in given.items()]


def setting(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(setting, value))
    # Reports are passed around, and the folders of the machine that made one are no business of its readers.
    if isinstance(value, str) and PurePath(value).is_absolute():
        return f".../{PurePath(value).name}"
    return as_text(value)


def clipped(text: str, limit: int) -> str:
    """The start and the end of a long text: the end is where a response has its answer."""
    if len(text) <= limit:
        return text
    head, tail = limit // 2, limit // 3
    return f"{text[:head]}[... {len(text) - head - tail:,} characters left out ...]{text[-tail:]}"
