"""How an episode's turns become one response."""

from dataclasses import fields

from cutscore import Judgement, Response, ToolCall, Usage
from cutscore.fetching.chains import join_turns

MESSAGES = [{"role": "assistant", "content": "All of it."}]
FIRST_LAST_JOINED = {
    "served_model": ("a", "b", "b"),
    "context": (["p", "q"], ["q", "r"], ["p", "q", "r"]),
    "text": ("One moment.", "Done.", "Done."),
    "reasoning": ("Look.", "Tell.", "Tell."),
    "finish_reason": ("length", "stop", "length"),
    "usage": (Usage(prompt_tokens=1), Usage(prompt_tokens=2), Usage(prompt_tokens=3)),
    "latency": (1.0, 2.0, 3.0),
    "ttft": (0.25, 0.5, 0.25),
    "tool_calls": ([ToolCall("a", {})], [ToolCall("b", {})], [ToolCall("a", {}), ToolCall("b", {})]),
    "messages": ([], [], MESSAGES),
    "judgements": ({}, {"c": Judgement(True)}, {"c": Judgement(True)}),
    "retried_tool_failure": (True, False, True),
    "is_json": (False, True, True),
}


def test_each_field_of_a_response_has_its_rule():
    assert FIRST_LAST_JOINED.keys() == {field.name for field in fields(Response)}, "say how turns join a new field"
    first, last, joined = (Response(**{name: row[n] for name, row in FIRST_LAST_JOINED.items()}) for n in range(3))
    assert join_turns([first, last], MESSAGES, wants_more=False) == joined
