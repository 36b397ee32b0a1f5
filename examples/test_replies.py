"""A table with no right answers, which a judge scores."""

import pytest

INSTRUCTION = "Reply to this ticket in one or two sentences."
CRITERIA = {"polite": "Is the response polite?", "next_step": "Does the response say what will happen next?"}


@pytest.mark.cutscore("replies.csv", reward="judge", criteria=CRITERIA, system_prompt=INSTRUCTION)
def test_replies(eval_example, eval_response, eval_grade):
    grade = eval_grade(eval_example, eval_response)
    assert grade.passed, grade.explain()
