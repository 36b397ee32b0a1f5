import pytest

from cutscore.benchmarks.fox.benchmark import Fox


@pytest.mark.cutscore(Fox)
def test_fox(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
