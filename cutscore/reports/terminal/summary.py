"""The summary that ends a run in the terminal. The verdict comes last, where the eye is."""

from collections.abc import Iterator, Mapping, Sequence

from cutscore.core.escaping import as_text, one_line, printable, shell_command
from cutscore.core.plurals import counted, first_few
from cutscore.reports import findings, wording
from cutscore.reports.attention import Gates, Group, gates_of, groups_of
from cutscore.reports.causes import causes_of, other_causes
from cutscore.reports.culprits import Culprit, culprits
from cutscore.reports.examples import Example, having
from cutscore.reports.rows import ScoreRow, chief_rows, metric_rows, slice_rows, variant_table
from cutscore.reports.terminal.lines import WIDTH, Line, listing, paragraph, passage, table
from cutscore.reports.texts import texts_of
from cutscore.runs.records import Result, Transcript
from cutscore.runs.run import Run
from cutscore.verdict.summary import BenchmarkSummary, GateResult, Summary

_MOST_CAUSES = 5
_MOST_ASSERTS = 3
_MOST_REASON_LINES = 5
_MOST_DISAGREEMENTS = 10
_SHORT_ANSWERS = 160
_INDENT = " " * 8
_DIFF_TONES: Mapping[str, wording.Tone] = {"-": "bad", "+": "good"}


def terminal_lines(
    summary: Summary,
    run: Run,
    baseline: Run | None,
    examples: Sequence[Example],
    folder: str,
    *,
    verbose: bool,
    own: bool = True,
) -> list[Line]:
    """The scores and the verdict of a run, whose `examples` are ranked.

    `folder` is the run's, as the user would type it. `own` is whether this is the verdict that it holds.
    """
    more = own and not (verbose or run.plan.only)
    accept = findings.accept_command(summary, run, baseline, folder)
    groups = groups_of(summary, run, examples, every=verbose)
    gates = gates_of(summary, every=verbose)
    blamed = {gate.gate: culprits(gate, summary, run, baseline) for gate in gates.shown}
    suspects = [culprit.result for found in blamed.values() for culprit in found]
    for outcome in ("unconfirmed", "broken"):
        suspects[:0] = [each.tries[0] for each in having(outcome, examples)]
    return [
        *_scores(summary, run, groups, verbose),
        *_circumstances(summary, run, baseline, verbose),
        *_errors(run),
        *(() if suspects else _failed_asserts(run, examples)),
        *paragraph("", findings.gain(summary), "good", hanging=2),
        *_headlines(summary, groups),
        *_gates(summary, run, gates, blamed, verbose),
        *_verdict(summary, examples),
        *_next_command(summary, run, suspects or [each.tries[0] for each in having("error", examples)], folder, more),
        *([Line(f"{findings.accept_purpose(summary)}: {accept}")] if accept else []),
    ]


def _scores(summary: Summary, run: Run, groups: Sequence[Group], verbose: bool) -> Iterator[Line]:
    """One table for all benchmarks, so that their columns line up, with each one's remarks under its rows."""
    compared = any(each.delta for each in summary.benchmarks.values())
    paired = ("baseline", "change", "its 95% interval", "worse", "better") if compared else ()
    rows = [["", "reward", "95% interval", "n", *paired]]
    lines: list[Line | wording.Tone] = ["plain"]  # a tone stands for the table's next row

    def add(label: str, row: ScoreRow, tone: wording.Tone = "plain", moves: Sequence[str] = ("", "")) -> None:
        indent = " " * (len(label) - len(label.lstrip()) + 2)
        for name, part in row.parts():
            change = [*part.baseline_cells(), *(moves if part.delta else ("", ""))] if compared else []
            rows.append([indent + name if name else label, *part.cells(), *change])
            lines.append("plain" if name else tone)

    for name, _, reward, examples, benchmark in groups:
        moves = [f"{len(having(outcome, examples)):,}" for outcome in ("worse", "better")]
        add(one_line(name, WIDTH), reward, "heading", moves)
        if not benchmark:
            continue
        chief = chief_rows(benchmark, run.plan.benchmarks[name])
        for row in chief:
            add(f"  {one_line(row.metric, WIDTH)}", row)
        tags = slice_rows(benchmark, 12 if len(summary.benchmarks) < 3 else 9) if verbose else []
        for group in tags:
            for row in group.rows:
                add(f"  {one_line(str(row.slice), WIDTH)}", row)
            if group.left_out:
                lines += paragraph("  ", f"({group.tag}: {group.left_out}; summary.json has all)")
        lines += _remarks(summary, run, name, verbose)
        if verbose:
            lines += _details(summary, name, benchmark, chief)
    aligned = iter(table(rows))
    return (line if isinstance(line, Line) else Line(next(aligned), line) for line in lines)


def _remarks(summary: Summary, run: Run, name: str, verbose: bool) -> Iterator[Line]:
    """What the benchmark's row would hide."""
    benchmark = summary.benchmarks[name]
    wanting = benchmark.truncated or benchmark.errors or (benchmark.scored < benchmark.cases and not summary.early_stop)
    if verbose or wanting or benchmark.unparsed:
        yield from paragraph(
            f"  {wording.unit(summary.rollouts)}s: ", wording.counts(benchmark), "warning" if wanting else "plain"
        )
    if (pairs := benchmark.pairing) and (verbose or pairs.new or pairs.changed or pairs.removed):
        yield from paragraph("  ", findings.pairing(benchmark))
    if variants := [[one_line(cell, WIDTH) for cell in row] for row in variant_table(benchmark)]:
        yield from (Line(f"  {line}") for line in table(variants))
    for remark in findings.remarks(summary, run, name):
        yield from paragraph("  ", remark)


def _details(summary: Summary, name: str, benchmark: BenchmarkSummary, shown: Sequence[ScoreRow]) -> Iterator[Line]:
    disagreeing = [f"{each.id} ({each.criterion})" for each in summary.disagreements if each.benchmark == name]
    yield from listing("    ", first_few(disagreeing, _MOST_DISAGREEMENTS))
    metrics = [f"{row.metric} {row.cells()[0]}" + _change(row) for row in metric_rows(benchmark) if row not in shown]
    yield from listing("  metrics: ", metrics)
    yield from paragraph("  speed:   ", findings.speed(summary, name))
    yield from listing("  args:    ", wording.settings(benchmark.args))
    for note in benchmark.notes:
        yield from paragraph("  note:    ", note)
    yield Line("")


def _change(row: ScoreRow) -> str:
    part = f" on {row.paired.n:,} paired" if row.paired else ""
    return f" ({row.baseline_cells()[1]}{part})" if row.delta else ""


def _circumstances(summary: Summary, run: Run, baseline: Run | None, verbose: bool) -> Iterator[Line]:
    rollouts = [f"{summary.rollouts} rollouts"] if summary.rollouts > 1 else []
    before = summary.baseline.model if summary.baseline else summary.model
    against = [f"against {before} in the baseline"] if before != summary.model else []
    if wording.asks_model(summary):
        yield from listing("model:    ", [summary.model, *wording.settings(summary.sampling), *rollouts, *against])
    elif rollouts:
        yield Line(f"rollouts: {summary.rollouts} for each example")
    if baseline:
        yield from paragraph("baseline: ", wording.baseline_name(baseline))
    if verbose:
        yield from listing("run:      ", wording.provenance(run.plan))
    for label, text in wording.bill(summary, run, baseline).items():
        yield from paragraph(f"{label}:".ljust(10), text)
    for sentence, diff in wording.differences(summary):
        if not sentence.startswith("model: "):
            yield from paragraph("changed:  ", sentence)
            yield from (Line(f"{_INDENT}  {printable(line)}", _DIFF_TONES.get(line[:1], "plain")) for line in diff)
    yield from paragraph("stopped:  ", findings.early_stop(summary))
    for warning in wording.warnings(summary):
        yield from paragraph("warning:  ", warning, "warning")


def _errors(run: Run) -> Iterator[Line]:
    causes = causes_of(run)
    for cause in causes[:_MOST_CAUSES]:
        yield from paragraph("errors:   ", f"{cause.heading}: {cause.message} (first: {cause.results[0].key})", "bad")
    yield from paragraph("errors:   ", other_causes(causes[_MOST_CAUSES:]), "bad")


def _failed_asserts(run: Run, examples: Sequence[Example]) -> Iterator[Line]:
    """A few examples that failed an assert, the worst first. pytest prints none that a gate covers."""
    failed = sorted((each for each in examples if each.tries[0].failed_assert), key=lambda each: each.rank)
    for example in failed[:_MOST_ASSERTS]:
        said = f"{example.title}: {run.transcript(example.tries[0].key).reason or ''}"
        yield from passage("asserts:  ", said, _MOST_REASON_LINES)
    if rest := failed[_MOST_ASSERTS:]:
        yield Line(f"{_INDENT}  and {counted(len(rest), 'more example')} with a failed assert")


def _headlines(summary: Summary, groups: Sequence[Group]) -> Iterator[Line]:
    """How each group moved, where the table's counts do not say it all."""
    for group in groups:
        if having("worse", group.examples) or any(summary.benchmarks[name].versus for name in group.names):
            yield from paragraph("", f"{group.label}: {findings.headline_and_fall(summary, group)}", hanging=2)


def _gates(
    summary: Summary, run: Run, gates: Gates, blamed: Mapping[str, Sequence[Culprit]], verbose: bool
) -> Iterator[Line]:
    if gates.passed:
        yield Line(f"PASS  {counted(len(gates.passed), 'gate')} with nothing to report", "good")
    for gate in sorted(gates.shown, key=lambda gate: not gate.passed):
        yield from _gate(gate, verbose)
        yield from paragraph(_INDENT, findings.explanation(gate, summary))
        for story in findings.example_stories(gate):
            yield from paragraph(_INDENT, story, hanging=len(_INDENT) + 2)
        yield from listing(f"{_INDENT}worst: ", [case.label for case in blamed[gate.gate]])
        for culprit in blamed[gate.gate]:
            if reason := _why_blamed(texts_of(run, culprit.result.key).transcript):
                yield from passage(f"{_INDENT}  ", f"{one_line(culprit.result.id, 60)}: {reason}", _MOST_REASON_LINES)
    yield from paragraph("FAIL  ", findings.failed_alike(gates.failed), "bad", hanging=len(_INDENT))


def _verdict(summary: Summary, examples: Sequence[Example]) -> Iterator[Line]:
    for said in findings.fates(summary, examples):
        yield from paragraph(" " * 6, said, hanging=len(_INDENT))
    for expression, reason in summary.why_not_applied.items():
        yield from paragraph("----  ", f"{expression}: not applied; {reason}", "warning")
    for problem in summary.problems:
        yield from paragraph("FAIL  ", problem, "bad")
    verdict = wording.verdict(summary)
    yield from paragraph(f"{verdict.word.upper()}: ", verdict.reason or "see above", verdict.tone)


def _why_blamed(transcript: Transcript) -> str:
    """The case's own reason, or else its answer beside the target where both are short enough to compare by eye."""
    if transcript.reason or transcript.answer is None or transcript.target is None:
        return transcript.reason or ""
    answer, target = as_text(transcript.answer), as_text(transcript.target)
    return f"answered {answer!r}, and the target is {target!r}" if len(answer + target) <= _SHORT_ANSWERS else ""


def _gate(gate: GateResult, verbose: bool) -> list[Line]:
    reason = gate.reason
    # A test that passed without a reservation needs only its finding: the table has the change.
    if gate.passed and gate.p_value is not None and not verbose and "; " not in reason:
        reason = reason.partition(": ")[0]
    lead = "PASS  " if gate.passed else "FAIL  "
    return paragraph(lead, f"{gate.gate}: {reason}", findings.tone_of(gate), hanging=len(_INDENT))


def _next_command(summary: Summary, run: Run, suspects: Sequence[Result], folder: str, more: bool) -> Iterator[Line]:
    if suspects:
        name, id_, _ = suspects[0].key
        shared = sum(any(example.id == id_ for example in each.examples) for each in run.plan.benchmarks.values()) > 1
        example = f"{name}:{id_}" if shared or id_.startswith("-") else id_
        yield Line(f"next: {shell_command(['cutscore', 'show', folder, example])}")
    elif more:
        notes = sum(len(each.notes) for each in summary.benchmarks.values())
        adds = f"slices, metrics and {counted(notes, 'note')}" if notes else "slices and metrics"
        yield Line(f"for {adds}: {shell_command(['cutscore', 'show', folder, '-v'])}")
