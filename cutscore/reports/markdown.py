"""`report.md`, for a pull request comment or a job summary.

Each part has its own allowance of characters. Together they stay under the 60,000 that a comment can hold.
"""

from collections.abc import Iterable, Sequence

from cutscore.core.escaping import as_text, one_line
from cutscore.core.plurals import counted
from cutscore.core.redaction import redacted_error, without_where_lines
from cutscore.reports import findings, judging, wording
from cutscore.reports.attention import Gates, Group, gates_of, groups_of
from cutscore.reports.causes import causes_of
from cutscore.reports.diff import first_difference
from cutscore.reports.examples import FATES, Example
from cutscore.reports.markup import code, fenced, prose, table_row
from cutscore.reports.rows import ScoreRow, chief_rows, meaning, metric_rows, row_of, slice_rows, variant_table
from cutscore.reports.texts import repetition, texts_of
from cutscore.reports.turns import turns_of
from cutscore.runs.records import Result, Transcript
from cutscore.runs.run import Run
from cutscore.verdict.summary import BenchmarkSummary, Disagreement, Summary

_MARKS = {"good": "✅", "bad": "❌", "warning": "⚠️", "plain": "⚪"}
_MOST_EXAMPLES = 5
_CASE_TEXT_LIMIT = 400


def render_markdown(summary: Summary, run: Run, baseline: Run | None, ranked: Sequence[Example]) -> str:
    verdict = wording.verdict(summary)
    errors = [
        f"- {cause.heading}: {code(cause.message, 400)} (first: {code(str(cause.results[0].key))})"
        for cause in causes_of(run)
    ]
    groups, gates = groups_of(summary, run, ranked), gates_of(summary)
    compared = [group for group in groups if findings.headline(summary, group)]
    movements = [f"**{code(each.label)}**: {prose(findings.headline_and_fall(summary, each))}" for each in compared]
    stories = [f"- {code(story, 500)}" for gate in gates.shown for story in findings.example_stories(gate)]
    fates = [f"- {prose(said)}" for said in findings.fates(summary, ranked)]
    details = [_details(summary, run, group.label) for group in groups if group.benchmark]
    disagreements = [_disagreement(each, run) for each in summary.disagreements]
    parts = [
        f"## {_MARKS[verdict.tone]} {verdict.word}: {code(wording.subject(summary))}",
        prose(wording.capitalized(verdict.reason) + ".") if verdict.reason else "",
        prose(findings.early_stop(summary)),
        _within(4000, [f"- **Problem:** {prose(problem)}" for problem in summary.problems], "problem"),
        _within(2000, movements, "benchmark", separator="\n\n"),
        _gates(summary, gates),
        _within(3000, [*stories, *fates], "example"),
        _gain(summary, run, baseline),
        _section("Changed since the baseline", _within(4000, _differences(summary), "change", separator="\n\n")),
        _section("Scores", _scores(summary, run, groups)),
        _within(4000, _remarks(summary, run, baseline), "remark"),
        _within(11000, details, "benchmark", separator="\n\n"),
        _section("Errors", _within(3000, errors, "cause")),
        _section("Where the judge and people disagree", _within(2000, disagreements, "label")),
        _examples(run, baseline, ranked, is_open=summary.passed is False),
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


def _gates(summary: Summary, gates: Gates) -> str:
    rows = []
    for gate in sorted(gates.shown, key=lambda gate: gate.passed):
        result = f"{_MARKS[findings.tone_of(gate)]} {'passed' if gate.passed else '**failed**'}"
        why = ". ".join(filter(None, [gate.reason, findings.explanation(gate, summary)]))
        rows.append(table_row([result, code(gate.gate, 200), prose(why)]))
    if gates.failed:
        rows.append(table_row(["❌ **failed**", "", prose(findings.failed_alike(gates.failed))]))
    if gates.passed:
        rows.append(table_row(["✅ passed", counted(len(gates.passed), "gate"), "nothing to report"]))
    rows += [table_row(["not applied", code(gate, 200), prose(text)]) for gate, text in summary.why_not_applied.items()]
    return "| Result | Gate | Why |\n|---|---|---|\n" + _within(7000, rows, "gate") if rows else ""


def _gain(summary: Summary, run: Run, baseline: Run | None) -> str:
    gain, command = findings.gain(summary), findings.accept_command(summary, run, baseline)
    purpose = wording.capitalized(findings.accept_purpose(summary))
    sentences = [gain and prose(wording.capitalized(gain) + "."), command and f"{purpose}:\n\n{fenced(command)}"]
    return " ".join(filter(None, sentences))


def _scores(summary: Summary, run: Run, groups: Sequence[Group]) -> str:
    rows = []
    for name, _, reward, _, benchmark in groups:
        rows.append((code(name), reward))
        if benchmark:
            rows += [(code(f"{name}.{row.metric}"), row) for row in chief_rows(benchmark, run.plan.benchmarks[name])]
    return _figures("Benchmark", "Reward", rows, allowance=5000)


def _figures(subject: str, measure: str, rows: Sequence[tuple[str, ScoreRow]], allowance: int) -> str:
    paired = any(row.delta for _, row in rows)
    header = [subject, measure, "95% interval", "n", *(("Baseline", "Change", "Its 95% interval") if paired else ())]
    table = [header]
    for label, row in rows:
        for name, part in row.parts():
            change = part.baseline_cells() if paired else ()
            table.append([f"{label}, {name}" if name else label, *part.cells(), *change])
    return _table(table, allowance, "row")


def _table(table: Sequence[Sequence[str]], allowance: int, noun: str) -> str:
    """Rows of a label and figures, under the first as their headings. Headings alone give nothing."""
    headings, *rows = map(table_row, table)
    return f"{headings}\n|---{'|--:' * (len(table[0]) - 1)}|\n{_within(allowance, rows, noun)}" if rows else ""


def _remarks(summary: Summary, run: Run, baseline: Run | None) -> list[str]:
    remarks = [f"- **Warning:** {prose(warning)}" for warning in wording.warnings(summary)]
    if baseline and (name := wording.baseline_name(baseline)):
        remarks.append(f"- Baseline: {prose(name)}")
    if sampling := wording.settings(summary.sampling):
        remarks.append(f"- Sampling: {code(', '.join(sampling), 400)}")
    if summary.rollouts > 1:
        remarks.append(f"- Rollouts: {summary.rollouts} for each example; n counts examples")
    remarks += [f"- {label.title()}: {prose(text)}" for label, text in wording.bill(summary, run, baseline).items()]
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
    rows = [[code(name), *figures] for name, *figures in table[1:]]
    return _table([list(map(wording.capitalized, table[0])), *rows], 2000, "variant")


def _examples(run: Run, baseline: Run | None, ranked: Sequence[Example], *, is_open: bool) -> str:
    if not (wanting := [each for each in ranked if {"imperfect", "lost", "flaky"}.intersection(each.outcomes)]):
        return ""
    chosen = sorted(wanting[:_MOST_EXAMPLES], key=lambda example: example.rank)
    blocks = _within(14000, [_example(each, run, baseline) for each in chosen], "example", separator="\n\n")
    extent, rest = f"{counted(len(wanting), 'example')} fell short", ""
    if len(chosen) < len(wanting):
        extent = f"{len(chosen)} of the {len(wanting):,} that fell short"
        rest = "`report.html` has more, and `results.jsonl` has all."
    return _section("The worst examples", _folded(extent, [blocks, rest], is_open=is_open))


def _example(example: Example, run: Run, baseline: Run | None) -> str:
    """Its scores, and its worst try beside the baseline's best."""
    result = next(each for each in example.tries if each.error is None)
    transcript, prompt_title, context, read_as = texts_of(run, result.key)
    facts = [", was ".join(example.scores()), *(each for each in example.outcomes if each in FATES)]
    facts += wording.flags(result)
    if len(example.tries) > 1 or len(example.before) > 1:
        facts[-1] += ". Its worst try" + (", and the baseline's best:" if example.before else ":")
    before = texts_of(baseline, example.before[0].key).transcript if baseline and example.before else None
    target = None if transcript.target is None else as_text(transcript.target)
    said, said_before = (each.response.text if each and each.response else None for each in (transcript, before))
    reason, reason_before = _reason(result, transcript), _reason(example.before[0], before) if before else None
    blocks = [
        _text("Reason", reason),
        _text("Baseline's reason", reason_before if reason_before != reason else None),
        _text(prompt_title, transcript.prompt or None),
        _text("Context", "\n\n".join(context) or None),
        _text("Target", target, beside=said),
        _text("Response", said, beside=said_before if target is None else target),
        "- The response repeats itself." if repetition(transcript) else "",
        _text("Read as", read_as, beside=target),
        "- The baseline's response is the same."
        if said and said == said_before
        else _text("Baseline's response", said_before, beside=said),
        _text("Output", transcript.output[-_CASE_TEXT_LIMIT:].strip() or None),
    ]
    if response := transcript.response:
        if turns := "\n".join(f"[{turn.title}] {turn.text}" for turn in turns_of(response)):
            blocks.append(f"- Conversation:\n{fenced(wording.clipped(turns, 2 * _CASE_TEXT_LIMIT))}")
        planned = example.planned
        verdicts = []
        for criterion, each in response.judgements.items():
            reasons = " ".join(code(line, 200) for line in each.reason.splitlines()[:2])
            verdicts.append(f"- {code(criterion)}: **{judging.verdict_on(planned, criterion, each)[0]}**. {reasons}")
        blocks.append(_within(1000, verdicts, "verdict"))
    return "\n".join(filter(None, [f"**{code(example.title)}**: {', '.join(facts)}", *blocks]))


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
    shown = wording.clipped(text[start:], _CASE_TEXT_LIMIT)
    if shown and shown == one_line(shown, _CASE_TEXT_LIMIT):
        return f"- {title}{where}: {code(shown, _CASE_TEXT_LIMIT)}"
    return f"- {title}{where}:\n{fenced(shown)}"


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
