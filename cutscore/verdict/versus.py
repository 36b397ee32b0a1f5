"""How a `versus` criterion is measured: its value is already a comparison, so the baseline's own is always a tie."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutscore.core.criteria import EVEN
from cutscore.runs.records import PlannedBenchmark, Result
from cutscore.runs.run import Run
from cutscore.verdict.measures import Measure, Rows
from cutscore.verdict.summary import VersusTally

Measures = Mapping[str, Measure]


def run_measures(benchmark: PlannedBenchmark, measures: Measures, paired_rows: Callable[[str], Rows]) -> Measures:
    """A run's measures of these criteria. A case that pairs and was not compared counts as a failed one."""
    cases = measures["error_rate"].scored
    return {
        name: replace(measures[name], failed=cases - measures[name].scored).only(
            np.intersect1d(paired_rows(name), _rows_with(benchmark, name))
        )
        for name in benchmark.versus
    }


def baseline_measures(benchmark: PlannedBenchmark, measures: Measures) -> Measures:
    """The baseline's measures of these criteria, whatever it scored against its own baseline."""
    once = np.ones(len(benchmark.examples))
    ties = EVEN * once[:, np.newaxis]
    return {
        name: replace(measures[name], sums=ties, squares=None, scored=once, failed=0 * once).only(
            _rows_with(benchmark, name)
        )
        for name in benchmark.versus
    }


def tallies(
    run: Run, benchmark: PlannedBenchmark, results: Sequence[Result], measures: Measures
) -> dict[str, VersusTally]:
    """The wins, ties and losses of each criterion, over the cases that its measure covers."""
    found = {}
    for name in benchmark.versus:
        ids = {benchmark.examples[row].id for row in np.flatnonzero(measures[name].scored).tolist()}
        values = {each.key: each.metrics[name] for each in results if each.id in ids and name in each.metrics}
        tied = (run.transcript(key).response for key, value in values.items() if value == EVEN)
        by_order = sum(each.judgements[name].order_decided for each in tied if each and name in each.judgements)
        if counts := Counter(values.values()):
            found[name] = VersusTally(wins=counts[1], ties=counts[EVEN], losses=counts[0], order_decided=by_order)
    return found


def _rows_with(benchmark: PlannedBenchmark, criterion: str) -> Rows:
    return np.flatnonzero([criterion in example.criteria for example in benchmark.examples])
