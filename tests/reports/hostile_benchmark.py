"""A user's test file with markup in every text that reaches a report. The `hostile` fixture runs a copy of it."""

from typing import ClassVar

import pytest

from cutscore import Benchmark, Example, Score

HOSTILE = "</script><img src=x onerror=alert(1)>\"'|```[a](b) @me \x1b[2J<!--"


class Hostile(Benchmark):
    name: ClassVar[str] = "hostile"

    remark: str = HOSTILE
    by_class: bool = False

    def examples(self):
        for word in ("answer", "refuse"):
            messages = [{"role": "user", "content": f"{word} {HOSTILE}"}]
            yield Example(id=word + HOSTILE, messages=messages, target=HOSTILE + "!", tags={"tag": word + HOSTILE})

    def score(self, example, text):
        return Score(reward=0.0, answer=text, labels=[(HOSTILE, "other")] if self.by_class else [])

    def class_names(self):
        return (HOSTILE, "other", *"abcde") if self.by_class else ()

    def report_notes(self, examples):
        return [HOSTILE]


@pytest.mark.cutscore(Hostile, by_class=False)
def test_text(eval_example, eval_response, eval_grade):
    assert eval_grade(eval_example, eval_response).passed


@pytest.mark.cutscore(Hostile, name="hostile-classes", by_class=True)
def test_classes(eval_example, eval_response, eval_grade):
    assert eval_grade(eval_example, eval_response).passed
