from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from cutscore.runs.run import Run


class Name(StrEnum):
    HITS = "hits"


def test_a_result_scored_again_may_name_its_figures_with_an_enum():
    run = Run.open(Path(__file__).parent / "formats/1-calls")
    result = next(iter(run.results.values()))
    run.amend(replace(result, metrics={Name.HITS: 0.125}, counts={Name.HITS: 7.25}), None)
    amended = run.results[result.key]
    assert (amended.metrics, amended.counts) == ({"hits": 0.125}, {"hits": 7.25})
