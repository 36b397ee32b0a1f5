"""`report.md`, for a pull request comment or a job summary.

Each part has its own allowance of characters. Together they stay under the 60,000 that a comment can hold.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from cutscore.core.plurals import counted
from cutscore.core.redaction import redacted_error, without_where_lines
from cutscore.reports import findings, judging, wording
from cutscore.reports.causes import causes_of
from cutscore.reports.diff import first_difference
from cutscore.reports.markup import code, fenced, prose, table_row
from cutscore.reports.ranking import RankedCase
from cutscore.reports.rows import ScoreRow, chief_rows, meaning, metric_rows, row_of, slice_rows, variant_table
from cutscore.reports.texts import repetition, texts_of
from cutscore.reports.turns import turns_of
from cutscore.runs.records import Result, Transcript
from cutscore.runs.run import Run
from cutscore.verdict.summary import BenchmarkSummary, Disagreement, GateResult, Summary

_MARKS = {"good": "✅", "bad": "❌", "warning": "⚠️", "plain": "⚪"}
_MOST_CASES = 8
_CASE_TEXT_LIMIT = 400


def render_markdown(summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[RankedCase]) -> str:
    verdict = wording.verdict(summary)
    errors = [
        f"- {cause.heading}: {code(cause.message, 400)} (first: {code(str(cause.results[0].key))})"
        for cause in causes_of(run)
    ]
    moved = {name: findings.movement_and_fall(summary, run, name, ranked) for name in summary.benchmarks}
    movements = [f"**{code(name)}**: {prose(said)}" for name, said in moved.items() if said]
    details = [_details(summary, run, name) for name in summary.benchmarks]
    disagreements = [_disagreement(each, run) for each in summary.disagreements]
    parts = [
        f"## {_MARKS[verdict.tone]} {verdict.word}: {code(wording.subject(summary))}",
        prose(wording.capitalized(verdict.reason) + ".") if verdict.reason else "",
        prose(findings.early_stop(summary)),
        _within(4000, [f"- **Problem:** {prose(problem)}" for problem in summary.problems], "problem"),
        _within(2000, movements, "benchmark", separator="\n\n"),
        _gates(summary),
        _within(
            3000,
            [f"- {code(story, 500)}" for gate in summary.gates for story in findings.example_stories(gate)],
            "example",
        ),
        _gain(summary, run, baseline),
        _section("Changed since the baseline", _within(4000, _differences(summary), "change", separator="\n\n")),
        _section("Scores", _scores(summary, run)),
        _within(4000, _remarks(summary, run, baseline), "remark"),
        _within(11000, details, "benchmark", separator="\n\n"),
        _section("Errors", _within(3000, errors, "cause")),
        _section("Where the judge and people disagree", _within(2000, disagreements, "label")),
        _cases(run, baseline, ranked, is_open=summary.passed is False),
    ]
    return _joined(parts) + "\n"


def _differences(summary: Summary) -> list[str]:
    return [
        _joined([f"- {prose(sentence)}", fenced(wording.clipped("\n".join(diff), 2500), "diff") if diff else ""])
        for sentence, diff in wording.differences(summary)
    ]


def _disagreement(label: Disagreement, run: Run) -> str:
    planned = run.plan.benchmarks[label.benchmark]
    judge, people = (judging.answer_to(planned, label.criterion, each) for each in (label.judge, label.people))
    return (
        f"- {code(label.benchmark)} {code(label.id)}, {code(label.criterion)}: the judge said {judge}, people {people}"
    )


def _gates(summary: Summary) -> str:
    def why(gate: GateResult) -> str:
        return ". ".join(filter(None, [gate.reason, findings.explanation(gate, summary)]))

    rows = [
        table_row(["✅ passed" if gate.passed else "❌ **failed**", code(gate.gate, 200), prose(why(gate))])
        for gate in sorted(summary.gates, key=lambda gate: gate.passed)
    ]
    rows += [table_row(["not applied", code(gate, 200), prose(text)]) for gate, text in summary.why_not_applied.items()]
    return "| Result | Gate | Why |\n|---|---|---|\n" + _within(7000, rows, "gate") if rows else ""


def _gain(summary: Summary, run: Run, baseline: Run | None) -> str:
    gain, command = findings.gain(summary), findings.accept_command(summary, run, baseline)
    purpose = wording.capitalized(findings.accept_purpose(summary))
    sentences = [gain and prose(wording.capitalized(gain) + "."), command and f"{purpose}:\n\n{fenced(command)}"]
    return " ".join(filter(None, sentences))


def _scores(summary: Summary, run: Run) -> str:
    rows = []
    for name, benchmark in summary.benchmarks.items():
        rows.append((code(name), row_of(benchmark)))
        rows += [(code(f"{name}.{row.metric}"), row) for row in chief_rows(benchmark, run.plan.benchmarks[name])]
    return _figures("Benchmark", "Reward", rows, allowance=5000)


def _figures(subject: str, measure: str, rows: Sequence[tuple[str, ScoreRow]], allowance: int) -> str:
    if not rows:
        return ""
    paired = any(row.delta for _, row in rows)
    header = [subject, measure, "95% interval", "n", *(("Baseline", "Change", "Its 95% interval") if paired else ())]
    lines = [
        table_row([f"{label}, {name}" if name else label, *part.cells(), *(part.baseline_cells() if paired else ())])
        for label, row in rows
        for name, part in row.parts()
    ]
    return f"{table_row(header)}\n|---{'|--:' * (len(header) - 1)}|\n{_within(allowance, lines, 'row')}"


def _remarks(summary: Summary, run: Run, baseline: Run | None) -> list[str]:
    remarks = [f"- **Warning:** {prose(warning)}" for warning in wording.warnings(summary)]
    if baseline and (name := wording.baseline_name(baseline)):
        remarks.append(f"- Baseline: {prose(name)}")
    if sampling := wording.settings(summary.sampling):
        remarks.append(f"- Sampling: {code(', '.join(sampling), 400)}")
    if summary.rollouts > 1:
        remarks.append(f"- Rollouts: {summary.rollouts} for each example; n counts examples")
    if usage := wording.usage(summary):
        remarks.append(f"- Usage: {usage}")
    if summary.judge:
        remarks.append(f"- Judge: {prose(wording.judge_usage(summary))}")
    return [*remarks, f"- Run: {prose(', '.join([run.path.resolve().name, *wording.provenance(run.plan)]))}"]


def _details(summary: Summary, run: Run, name: str) -> str:
    benchmark = summary.benchmarks[name]
    groups = slice_rows(benchmark, most=12)
    slices = [(code(row.slice or ""), row) for group in groups for row in group.rows]
    facts = [f"- {code(group.tag)}: {group.left_out}" for group in groups if group.left_out]
    if arguments := wording.settings(benchmark.args):
        facts.append(f"- Arguments: {code(', '.join(arguments), 600)}")
    planned = run.plan.benchmarks[name]
    meanings = {row.metric: meaning(planned, row.metric) for row in (row_of(benchmark), *metric_rows(benchmark))}
    facts += [f"- {code(metric)}: {prose(text)}" for metric, text in meanings.items() if text]
    if speed := findings.speed(summary, name):
        facts.insert(0, f"- Speed: {prose(speed)}")
    folded = [
        _figures("Slice", "Reward", slices, allowance=3000),
        _figures("Metric", "Value", [(code(row.metric), row) for row in metric_rows(benchmark)], allowance=2000),
        _within(2500, facts, "remark"),
    ]
    # Notes stay in sight: they say when a score cannot be compared with a published one.
    notes = _within(2500, [f"- Note: {prose(note)}" for note in benchmark.notes], "note")
    counts = f"{wording.unit(summary.rollouts)}s: {wording.counts(benchmark)}"
    said = [counts, findings.pairing(benchmark), *findings.remarks(summary, run, name)]
    in_sight = "\n".join([*(f"- {prose(wording.capitalized(text))}" for text in said if text), notes]).strip()
    return _joined([f"#### {code(name)}", in_sight, _variants(benchmark), _folded("Slices and metrics", folded)])


def _variants(benchmark: BenchmarkSummary) -> str:
    if not (table := variant_table(benchmark)):
        return ""
    rows = [table_row([code(name), *figures]) for name, *figures in table[1:]]
    headings = table_row(list(map(wording.capitalized, table[0])))
    return f"{headings}\n|---{'|--:' * (len(table[0]) - 1)}|\n{_within(2000, rows, 'variant')}"


def _cases(run: Run, baseline: Run | None, ranked: Sequence[RankedCase], *, is_open: bool) -> str:
    wanting = [case for case in ranked if case.imperfect or case.is_worse or case.lost]
    if not wanting:
        return ""
    unit = wording.unit(run.plan.rollouts)
    chosen = sorted(islice(wanting, _MOST_CASES), key=lambda case: case.rank)
    blocks = _within(14000, [_case(case, run, baseline) for case in chosen], unit, separator="\n\n")
    extent, rest = f"{counted(len(wanting), unit)} fell short", ""
    if len(chosen) < len(wanting):
        extent = f"{len(chosen)} of the {len(wanting):,} that fell short"
        rest = "`report.html` has more, and `results.jsonl` has all."
    return _section(f"The worst {unit}s", _folded(extent, [blocks, rest], is_open=is_open))


def _case(case: RankedCase, run: Run, baseline: Run | None) -> str:
    result = case.result
    transcript, prompt_title, context, read_as = texts_of(run, result.key)
    facts = [f"reward {wording.number(result.reward or 0.0)}", *wording.flags(result)]
    if case.before:
        facts.append(f"the baseline had {wording.number(case.before.reward or 0.0)}")
    before = texts_of(baseline, case.before.key).transcript if baseline and case.before else None
    target = None if transcript.target is None else wording.as_text(transcript.target)
    said, said_before = (each.response.text if each and each.response else None for each in (transcript, before))
    reason, reason_before = (
        _reason(result, transcript),
        _reason(case.before, before) if case.before and before else None,
    )
    blocks = [
        _text("Reason", reason),
        _text("Baseline's reason", reason_before if reason_before != reason else None),
        _text(prompt_title, transcript.prompt or None),
        _text("Context", "\n\n".join(context) or None),
        _text("Target", target, beside=said),
        _text("Response", said, beside=said_before if target is None else target),
        "The response repeats itself." if repetition(transcript) else "",
        _text("Read as", read_as, beside=target),
        "The baseline's response is the same."
        if said and said == said_before
        else _text("Baseline's response", said_before, beside=said),
        _text("Output", transcript.output[-_CASE_TEXT_LIMIT:].strip() or None),
    ]
    if response := transcript.response:
        if turns := "\n".join(f"[{turn.title}] {turn.text}" for turn in turns_of(response)):
            blocks.append(f"Conversation:\n{fenced(wording.clipped(turns, 2 * _CASE_TEXT_LIMIT))}")
        planned = run.plan.benchmarks[result.benchmark]
        verdicts = [
            f"- {code(criterion)}: **{judging.verdict_on(planned, criterion, each)[0]}**. {code(each.reason, 200)}"
            for criterion, each in response.judgements.items()
        ]
        blocks.append(_within(1000, verdicts, "verdict"))
    return _joined([f"**{code(str(result.key))}**: {', '.join(facts)}", *blocks])


def _reason(result: Result, transcript: Transcript) -> str | None:
    """The case's reason as it may be posted, though it come from a baseline of an earlier release."""
    if result.failed_assert and transcript.reason:
        return redacted_error(without_where_lines(transcript.reason))
    return transcript.reason


def _text(title: str, text: str | None, beside: str | None = None) -> str:
    """A text under its title. A long one that starts like the one beside it is shown from where they part."""
    if text is None:
        return ""
    start = max(first_difference(text, beside) - 60, 0) if beside and len(text) > _CASE_TEXT_LIMIT else 0
    where = f", from character {start + 1:,}" if start else ""
    return f"{title}{where}:\n{fenced(wording.clipped(text[start:], _CASE_TEXT_LIMIT))}"


def _within(allowance: int, items: Sequence[str], noun: str, separator: str = "\n") -> str:
    """The items that fit, and how many did not."""
    kept = []
    for item in items:
        if len(item) + len(separator) <= allowance:
            allowance -= len(item) + len(separator)
            kept.append(item)
    left_out = len(items) - len(kept)
    notice = f"*Left out for length: {counted(left_out, noun)}. See `report.html`.*" if left_out else ""
    return _joined([separator.join(kept), notice])


def _section(title: str, body: str) -> str:
    return f"### {title}\n\n{body}" if body else ""


def _folded(title: str, parts: Iterable[str], *, is_open: bool = False) -> str:
    return _joined([f"<{'details open' if is_open else 'details'}><summary>{title}</summary>", *parts, "</details>"])


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
