import pytest

from cutscore.benchmarks.market_mood.benchmark import MarketMood


@pytest.mark.cutscore(MarketMood)
def test_market_mood(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
