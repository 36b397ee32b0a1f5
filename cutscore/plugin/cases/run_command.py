"""The test that `cutscore run` collects. Its marker stands for the benchmarks on that command's line."""

from collections.abc import Callable

import pytest

from cutscore import Example, Grade, Response


@pytest.mark.cutscore(...)
def test_benchmark(
    eval_example: Example, eval_response: Response, eval_grade: Callable[[Example, Response], Grade]
) -> None:
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()


test_benchmark.__test__ = True  # type: ignore[attr-defined]  # whatever the ini's python_functions says
