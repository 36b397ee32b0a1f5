"""The summary that ends a run in the terminal. The verdict comes last, where the eye is."""

from collections.abc import Iterator

from cutscore.core.escaping import one_line
from cutscore.reports import wording
from cutscore.reports.causes import causes_of, tally
from cutscore.reports.lines import WIDTH, Line, listing, paragraph, table
from cutscore.reports.rows import Row, TagRows, metric_rows, row_of, slice_rows
from cutscore.runs.run import Run
from cutscore.verdict.summary import BenchmarkSummary, GateResult, Summary

__all__ = ["Line", "terminal_lines"]

_MOST_CAUSES = 5
_ARGUMENTS_WIDTH = 76


def terminal_lines(summary: Summary, run: Run) -> list[Line]:
    return [*_scores(summary), *_circumstances(summary), *_errors(run), Line(""), *_judgement(summary)]


def _scores(summary: Summary) -> Iterator[Line]:
    def cells(label: str, row: Row) -> list[str]:
        return [label, *row.cells(), *(row.baseline_cells() if summary.baseline else ())]

    most = 12 if len(summary.benchmarks) < 3 else 9
    slices = {name: _telling_slices(benchmark, most) for name, benchmark in summary.benchmarks.items()}
    rows = [["", "reward", "95% interval", "n", *(("baseline", "change", "95% interval") if summary.baseline else ())]]
    for name, benchmark in summary.benchmarks.items():
        rows.append(cells(one_line(name, WIDTH), row_of(benchmark)))
        rows += [cells(f"  {one_line(row.slice or '', WIDTH)}", row) for group in slices[name] for row in group.rows]

    # One table for all benchmarks, so that their columns line up.
    aligned = iter(table(rows))
    yield Line(next(aligned))
    for name, benchmark in summary.benchmarks.items():
        yield Line(next(aligned), "heading")
        for group in slices[name]:
            yield from (Line(next(aligned)) for _ in group.rows)
            if group.left_out:
                yield from paragraph("  ", f"({group.tag}: {group.left_out}; summary.json has all)")
        yield from _details(benchmark)
        yield Line("")


def _telling_slices(benchmark: BenchmarkSummary, most: int) -> list[TagRows]:
    """Without a tag's only value where it repeats the benchmark's own row."""
    whole = row_of(benchmark).estimate
    return [group for group in slice_rows(benchmark, most) if [row.estimate for row in group.rows] != [whole]]


def _details(benchmark: BenchmarkSummary) -> Iterator[Line]:
    metrics = [
        f"{row.metric} {row.cells()[0]}" + (f" ({row.baseline_cells()[1]})" if row.delta else "")
        for row in metric_rows(benchmark)
    ]
    yield from listing("  metrics: ", metrics)
    whole = benchmark.scored == benchmark.cases and not benchmark.truncated
    yield from paragraph("  cases:   ", wording.counts(benchmark), "plain" if whole else "warning")
    yield from listing("  args:    ", _chief_arguments(benchmark))
    for note in benchmark.notes:
        yield from paragraph("  note:    ", note)


def _chief_arguments(benchmark: BenchmarkSummary) -> list[str]:
    """One line's worth. The seed comes first, since a drawn one is needed to repeat the run."""
    arguments = sorted(wording.settings(benchmark.args), key=lambda argument: not argument.startswith("seed="))
    shown: list[str] = []
    for argument in arguments:
        if len(", ".join([*shown, argument])) <= _ARGUMENTS_WIDTH:
            shown.append(argument)
    return shown if shown == arguments else [*shown, f"and {len(arguments) - len(shown)} more"]


def _circumstances(summary: Summary) -> Iterator[Line]:
    rollouts = [f"{summary.rollouts} rollouts"] if summary.rollouts > 1 else []
    yield from listing("model:    ", [summary.model, *wording.settings(summary.sampling), *rollouts])
    yield from paragraph("usage:    ", wording.usage(summary))
    if summary.baseline:
        yield from paragraph("baseline: ", summary.baseline.model)
        for difference in summary.baseline.differences:
            yield from paragraph("changed:  ", difference)
    for warning in wording.warnings(summary):
        yield from paragraph("warning:  ", warning, "warning")


def _errors(run: Run) -> Iterator[Line]:
    causes = causes_of(run)
    for cause in causes[:_MOST_CAUSES]:
        yield from paragraph("errors:   ", f"{cause.heading}: {cause.message} (first: {cause.results[0].key})", "bad")
    yield from paragraph("errors:   ", tally(causes[_MOST_CAUSES:]), "bad")


def _judgement(summary: Summary) -> Iterator[Line]:
    for gate in summary.gates:
        yield from _gate("PASS  ", gate, "good") if gate.passed else _gate("FAIL  ", gate, "bad")
    for expression, reason in summary.why_not_applied.items():
        yield from paragraph("----  ", f"{expression}: not applied; {reason}", "warning")
    for problem in summary.problems:
        yield from paragraph("FAIL  ", problem, "bad")
    verdict = wording.verdict(summary)
    yield from paragraph(f"{verdict.word.upper()}: ", verdict.reason or "see above", verdict.tone)


def _gate(lead: str, gate: GateResult, tone: wording.Tone) -> list[Line]:
    """A long reason starts its own line."""
    lines = paragraph(lead, f"{gate.gate}: {gate.reason}", tone)
    if len(lines) == 1:
        return lines
    return paragraph(lead, f"{gate.gate}:", tone) + paragraph(" " * (len(lead) + 2), gate.reason, tone)
