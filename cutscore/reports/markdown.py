"""`report.md`, for a pull request comment or a job summary.

Each part has its own allowance of characters. Together they stay under the 60,000 that a comment can hold.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from cutscore.core.plurals import counted
from cutscore.reports import findings, wording
from cutscore.reports.causes import causes_of
from cutscore.reports.diff import first_difference
from cutscore.reports.markup import code, fenced, prose, table_row
from cutscore.reports.ranking import RankedCase
from cutscore.reports.rows import ScoreRow, chief_rows, metric_rows, row_of, slice_rows
from cutscore.reports.turns import turns_of
from cutscore.runs.run import Run
from cutscore.verdict.summary import GateResult, Summary

_MARKS = {"good": "✅", "bad": "❌", "warning": "⚠️", "plain": "⚪"}
_MOST_CASES = 8
_CASE_TEXT_LIMIT = 400


def render_markdown(summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[RankedCase]) -> str:
    verdict = wording.verdict(summary)
    errors = [
        f"- {cause.heading}: {code(cause.message, 400)} (first: {code(str(cause.results[0].key))})"
        for cause in causes_of(run)
    ]
    details = [_details(summary, run, name) for name in summary.benchmarks]
    disputes = [
        f"- {code(each.benchmark)} {code(each.id)}, {code(each.criterion)}: "
        + ("the judge said yes, people no" if each.judge else "the judge said no, people yes")
        for each in summary.disagreements
    ]
    parts = [
        f"## {_MARKS[verdict.tone]} {verdict.word}: {code(summary.model)}",
        prose(wording.capitalized(verdict.reason) + ".") if verdict.reason else "",
        prose(findings.early_stop(summary)),
        _within(4000, [f"- **Problem:** {prose(problem)}" for problem in summary.problems], "problem"),
        _gates(summary),
        _gain(summary, run),
        _section("Scores", _scores(summary, run)),
        _within(4000, _remarks(summary, run), "remark"),
        _within(12000, details, "benchmark", separator="\n\n"),
        _section("Errors", _within(3000, errors, "cause")),
        _section("Where the judge and people disagree", _within(2000, disputes, "label")),
        _cases(run, baseline, ranked),
    ]
    return _joined(parts) + "\n"


def _gates(summary: Summary) -> str:
    def why(gate: GateResult) -> str:
        return ". ".join(filter(None, [gate.reason, findings.explanation(gate, summary)]))

    rows = [
        table_row(["✅ passed" if gate.passed else "❌ **failed**", code(gate.gate, 200), prose(why(gate))])
        for gate in sorted(summary.gates, key=lambda gate: gate.passed)
    ]
    rows += [table_row(["not applied", code(gate, 200), prose(text)]) for gate, text in summary.why_not_applied.items()]
    return "| Result | Gate | Why |\n|---|---|---|\n" + _within(10000, rows, "gate") if rows else ""


def _gain(summary: Summary, run: Run) -> str:
    command = findings.accept_command(summary, run)
    if not (gain := findings.gain(summary)):
        return command and f"To make this run the baseline:\n\n{fenced(command)}"
    said = prose(wording.capitalized(gain) + ".")
    return f"{said} To keep the gain:\n\n{fenced(command)}" if command else said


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
    header = [subject, measure, "95% interval", "n", *(("Baseline", "Change", "95% interval") if paired else ())]
    lines = [
        table_row([f"{label}, {name}" if name else label, *part.cells(), *(part.baseline_cells() if paired else ())])
        for label, row in rows
        for name, part in row.parts()
    ]
    return f"{table_row(header)}\n|---{'|--:' * (len(header) - 1)}|\n{_within(allowance, lines, 'row')}"


def _remarks(summary: Summary, run: Run) -> list[str]:
    remarks = [f"- **Warning:** {prose(warning)}" for warning in wording.warnings(summary)]
    if summary.baseline:
        remarks.append(f"- Baseline: {code(summary.baseline.model)}")
        remarks += [f"- Changed since the baseline: {prose(text)}" for text in summary.baseline.differences]
    if sampling := wording.settings(summary.sampling):
        remarks.append(f"- Sampling: {code(', '.join(sampling), 400)}")
    if summary.rollouts > 1:
        remarks.append(f"- Rollouts: {summary.rollouts} for each example; n counts examples")
    remarks.append(f"- Usage: {wording.usage(summary)}")
    if summary.judge:
        remarks.append(f"- Judge: {prose(wording.judge_usage(summary))}")
    return [*remarks, f"- Run: {prose(', '.join([run.path.resolve().name, *wording.provenance(run.plan)]))}"]


def _details(summary: Summary, run: Run, name: str) -> str:
    benchmark = summary.benchmarks[name]
    groups = slice_rows(benchmark, most=12)
    slices = [(code(row.slice or ""), row) for group in groups for row in group.rows]
    facts = [f"- {code(group.tag)}: {group.left_out}" for group in groups if group.left_out]
    facts += [f"- Arguments: {code(', '.join(wording.settings(benchmark.args)) or 'none', 600)}"]
    if speed := findings.speed(summary, name):
        facts.insert(0, f"- Speed: {prose(speed)}")
    folded = [
        _figures("Slice", "Reward", slices, allowance=3000),
        _figures("Metric", "Value", [(code(row.metric), row) for row in metric_rows(benchmark)], allowance=2000),
        _within(1500, facts, "remark"),
    ]
    # Notes stay in sight: they say when a score cannot be compared with a published one.
    notes = _within(2500, [f"- Note: {prose(note)}" for note in benchmark.notes], "note")
    said = [
        f"cases: {wording.counts(benchmark)}",
        ": ".join(filter(None, [findings.pairing(benchmark), findings.flips(benchmark)])),
        findings.unstable(summary, run, name),
        findings.weakest_fields(benchmark),
        findings.disagreements(summary, name),
    ]
    in_sight = "\n".join([*(f"- {prose(wording.capitalized(text))}" for text in said if text), notes]).strip()
    return _joined([f"#### {code(name)}", in_sight, _folded("Slices and metrics", folded)])


def _cases(run: Run, baseline: Run | None, ranked: Sequence[RankedCase]) -> str:
    wanting = [case for case in ranked if case.imperfect or case.regressed]
    if not wanting:
        return ""
    chosen = sorted(islice(wanting, _MOST_CASES), key=lambda case: case.rank)
    title = "Most regressed and worst cases" if baseline else "Worst cases"
    blocks = _within(14000, [_case(case, run, baseline) for case in chosen], "case", separator="\n\n")
    extent = f"{len(chosen)} of the {len(wanting):,} that lost marks"
    return _section(title, _folded(extent, [blocks, "`report.html` has more, and `results.jsonl` has all."]))


def _case(case: RankedCase, run: Run, baseline: Run | None) -> str:
    result, transcript = case.result, run.transcript(case.result.key)
    facts = [f"reward {wording.number(result.reward or 0.0)}"]
    if case.change is not None:
        facts.append(f"{wording.number(case.change, signed=True)} from the baseline")
    target = wording.as_text(transcript.target)
    if transcript.answer is None:
        texts = {"Target": target, "Response": transcript.response.text if transcript.response else ""}
    else:
        texts = {"Target": target, "Answer": wording.as_text(transcript.answer)}
    # Long texts that start alike are shown from where they part.
    long = max(map(len, texts.values())) > _CASE_TEXT_LIMIT
    start = max(first_difference(*texts.values()) - 60, 0) if long else 0
    if baseline and case.before and case.regressed:
        before = baseline.transcript(case.before.key)
        if before.answer is None:
            texts["Baseline's response"] = before.response.text if before.response else ""
        elif before.answer == transcript.target:
            facts.append("whose answer equals the target")
        else:
            texts["Baseline's answer"] = wording.as_text(before.answer)
    if transcript.target is None:
        del texts["Target"]
    facts += [word for word, holds in (("unparsed", result.unparsed), ("truncated", result.truncated)) if holds]
    where = f", from character {start + 1:,}" if start else ""
    blocks = [
        f"{title}{where}:\n{fenced(wording.clipped(text[start:], _CASE_TEXT_LIMIT))}" for title, text in texts.items()
    ]
    if response := transcript.response:
        if turns := "\n".join(f"[{role}] {text}" for role, text in turns_of(response)):
            blocks.append(f"Conversation:\n{fenced(wording.clipped(turns, 2 * _CASE_TEXT_LIMIT))}")
        verdicts = [
            f"- {code(criterion)}: {'yes' if each.passed else '**no**'}. {code(each.reason, 200)}"
            for criterion, each in response.judgements.items()
        ]
        blocks.append(_within(1000, verdicts, "verdict"))
    return _joined([f"**{code(str(result.key))}**: {', '.join(facts)}", *blocks])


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


def _folded(title: str, parts: Iterable[str]) -> str:
    return _joined([f"<details><summary>{title}</summary>", *parts, "</details>"])


def _joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))
