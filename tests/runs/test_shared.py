from dataclasses import replace
from enum import StrEnum

from cutscore.runs.run import Run
from tests.runs.test_formats import FORMATS


class Name(StrEnum):
    HITS = "hits"


def test_a_result_scored_again_may_name_its_figures_with_an_enum():
    run = Run.open(FORMATS / "1-calls")
    result = next(iter(run.results.values()))
    run.amend(replace(result, metrics={Name.HITS: 0.125}, counts={Name.HITS: 7.25}), None, {})
    amended = run.results[result.key]
    assert (amended.metrics, amended.counts) == ({"hits": 0.125}, {"hits": 7.25})
