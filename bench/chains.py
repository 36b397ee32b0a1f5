"""Cases that take more than one call: judged ones, and episodes."""

from typing import ClassVar

import pytest

from cutscore import Benchmark, Example, Score

TEXT = "the quick brown fox jumps over the lazy dog " * 5


def copies(count, **fields):
    for number in range(count):
        messages = [{"role": "user", "content": f"Copy this.\n\n{number} {TEXT}"}]
        yield Example(id=number, messages=messages, target=f"<answer>{number} {TEXT}</answer>", **fields)


class Judged(Benchmark):
    name: ClassVar[str] = "judged"

    def examples(self):
        return copies(1000, criteria={"same": "Is the response the reference?"})

    def score_response(self, example, response):
        return Score(reward=float(response.judgements["same"].passed), answer=response.text)


class Episodes(Benchmark):
    name: ClassVar[str] = "episodes"

    def examples(self):
        return copies(250, tools=[{"type": "function", "function": {"name": "echo"}}])

    def next_messages(self, example, messages, rollout):
        calls = messages[-1].get("tool_calls", ())
        return [{"role": "tool", "tool_call_id": call["id"], "content": messages[0]["content"]} for call in calls]

    def score_response(self, example, response):
        return Score(reward=float(len(response.tool_calls) == 3 and response.text == example.target), answer="")


@pytest.mark.cutscore(Judged)
def test_judged(eval_example, eval_response, eval_grade):
    eval_grade(eval_example, eval_response)


@pytest.mark.cutscore(Episodes)
def test_episodes(eval_example, eval_response, eval_grade):
    eval_grade(eval_example, eval_response)
