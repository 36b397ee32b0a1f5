import pytest

from cutscore.benchmarks.verbatim_copy.benchmark import VerbatimCopy


@pytest.mark.cutscore(VerbatimCopy)
def test_verbatim_copy(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
