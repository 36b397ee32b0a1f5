"""A benchmark from a table."""

import pytest

INSTRUCTION = "Which team should take this ticket? Answer with one word: billing, shipping or technical."


@pytest.mark.cutscore("tickets.csv", reward="label", tag_columns=["channel"], system_prompt=INSTRUCTION)
def test_tickets(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
