"""What a python: function may return."""

import json
from datetime import date
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionMessage
from openai.types.responses import Response as OpenAIResponse
from openai.types.responses import ResponseOutputMessage
from pydantic import BaseModel

from cutscore import Judgement, Response, ToolCall, Usage
from cutscore.core.messages import transcript_of
from cutscore.models.model import AttemptError, TemporaryError
from cutscore.models.returned import read_returned
from tests.models.test_tool_calls import journalled
from tests.support.server import tool_call

MESSAGE = {"role": "assistant", "content": None, "tool_calls": [tool_call("add", {"a": 1}, id="x")]}
COMPLETION = {
    "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "tool_calls"}],
    "usage": {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5},
}


class Invoice(BaseModel):
    content: str = "é"
    due: date = date(2020, 1, 2)
    note: None = None


class AIMessage(BaseModel):
    type: str = "ai"
    content: str = "4"
    tool_calls: list = []


def as_objects(value):
    return json.loads(json.dumps(value), object_hook=lambda fields: SimpleNamespace(**fields))


@pytest.mark.parametrize("value", [MESSAGE, ChatCompletionMessage(**MESSAGE), as_objects(MESSAGE)], ids=type)
def test_a_message(value):
    assert read_returned(value, ()) == Response(
        text="", tool_calls=[ToolCall("add", {"a": 1}, "x")], messages=[MESSAGE]
    )


@pytest.mark.parametrize(
    "value", [COMPLETION, ChatCompletion.construct(**COMPLETION), as_objects(COMPLETION)], ids=type
)
def test_a_completion(value):
    response = read_returned(value, ())
    assert (response.messages, response.finish_reason) == ([MESSAGE], "tool_calls")
    assert response.usage == Usage(prompt_tokens=3, completion_tokens=2)


@pytest.mark.parametrize(
    "value",
    [
        {"content": "4"},
        {"text": "4"},
        {"name": "Al", "role": "assistant"},
        {"role": "cook", "content": "4"},
        {"choices": ["a"]},
        [],
        {},
    ],
    ids=str,
)
def test_other_data_is_its_json(value):
    response = read_returned(value, ())
    assert (json.loads(response.text), response.is_json) == (value, True)


def test_text_that_happens_to_be_json_is_text():
    assert not read_returned("{}", ()).is_json


SAID = {
    "type": "message",
    "id": "m",
    "role": "assistant",
    "status": "completed",
    "content": [{"type": "output_text", "text": "4"}],
}
RESPONSE = {
    "object": "response",
    "instructions": "Never say 5",
    "status": "incomplete",
    "incomplete_details": {"reason": "max_output_tokens"},
    "output": [SAID, {"type": "function_call", "id": "fc", "call_id": "x", "name": "add", "arguments": '{"a": 1}'}],
    "usage": {"input_tokens": 30, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 20}},
}
ANTHROPIC = {
    "type": "message",
    "role": "assistant",
    "stop_reason": "max_tokens",
    "content": [
        {"type": "thinking", "thinking": "Not 5", "signature": "c2ln"},
        {"type": "text", "text": "4"},
        {"type": "tool_use", "id": "x", "name": "add", "input": {"a": 1}},
    ],
    "usage": {"input_tokens": 3, "cache_creation_input_tokens": 7, "cache_read_input_tokens": 20, "output_tokens": 2},
}


@pytest.mark.parametrize(
    "value", [RESPONSE, OpenAIResponse.construct(**RESPONSE), ANTHROPIC, as_objects(ANTHROPIC)], ids=type
)
def test_a_providers_object_is_read_whole(value):
    response = journalled(read_returned(value, ()))
    assert (response.text, response.ending, response.is_json) == ("4", "cut off", False)
    assert response.tool_calls == [ToolCall("add", {"a": 1}, "x")]
    assert response.usage == Usage(prompt_tokens=30, completion_tokens=2, cached_tokens=20)


@pytest.mark.parametrize(
    "value",
    [ANTHROPIC | {"stop_reason": "refusal", "content": []}, {"role": "assistant", "content": None, "refusal": "No."}],
)
def test_a_refusal_is_filtered(value):
    assert read_returned(value, ()).ending == "filtered"


def test_a_pydantic_model_is_its_json():
    assert read_returned([Invoice()], ()).text == '[{"content": "é", "due": "2020-01-02", "note": null}]'
    assert json.loads(read_returned(Invoice(), ()).text) == json.loads(Invoice().model_dump_json())


def test_a_response_is_copied_and_cannot_judge_itself():
    arguments = {"a": [1]}
    given = Response(text="4", tool_calls=[ToolCall("add", arguments)], judgements={"good": Judgement(True)})
    response = read_returned(given, ())
    arguments["a"].clear()
    assert (response.judgements, response.tool_calls) == ({}, [ToolCall("add", {"a": [1]}, "call00001")])


BAD = {
    "number": (4, "must return text"),
    "NaN": ({"a": float("nan")}, "cannot be saved"),
    "set": ([{1}], "type set"),
    "no text": (Response(text=None), "Response: text"),
    "latency": (Response(text="", latency=-1), "negative"),
    "broken off": (Response(text="4", finish_reason="abort"), "broke off"),
    "cost": (Response(text="", usage=Usage(cost=float("inf"))), "cannot be saved"),
    "no role": (Response(text="", messages=[{"content": "4"}]), "not a chat message"),
    "deep": (Response(text="", tool_calls=[ToolCall("a", json.loads("[" * 99 + "]" * 99))]), "nested"),
    "no choice": ({"object": "chat.completion", "choices": []}, "no completion"),
    "aborted": ({"choices": [{"message": {"content": "4"}, "finish_reason": "abort"}]}, "abort"),
    "Anthropic's call": ({"role": "assistant", "content": [{"type": "tool_use", "name": "add"}]}, "tool_use"),
    "unknown reason": (Response(text="4", finish_reason="tired"), "unknown 'tired'"),
    "no reason": ({"choices": [{"message": {"content": "4"}}]}, "no finish reason"),
    "paused": (ANTHROPIC | {"stop_reason": "pause_turn"}, "may be unfinished"),
    "queued": (RESPONSE | {"status": "queued", "incomplete_details": None}, "may be unfinished"),
    "failed": (RESPONSE | {"status": "failed", "error": {"message": "the cause"}}, "the cause"),
    "items": ([ResponseOutputMessage.construct(**SAID)], "not read"),
    "Gemini": ({"candidates": [], "usageMetadata": {}}, "not read"),
    "Ollama": ({"model": "m", "message": {"content": "4"}, "done": True}, "not read"),
    "LangChain": (AIMessage(), "LangChain"),
}


@pytest.mark.parametrize("row", BAD)
def test_what_cannot_be_scored_is_that_cases_error(row):
    value, words = BAD[row]
    with pytest.raises(AttemptError, match=words) as raised:
        read_returned(value, ())
    assert not isinstance(raised.value, TemporaryError)


@pytest.mark.parametrize("row", ["unknown reason", "no reason", "paused"])
def test_a_trusted_server_needs_no_known_finish_reason(row):
    assert read_returned(BAD[row][0], (), trusts_server=True).text == "4"


NAMES = st.sampled_from(["role", "content", "choices", "message", "tool_calls", "function", "name", "arguments"])
VALUES = st.recursive(
    st.none() | st.floats() | st.binary(max_size=1) | st.sampled_from(["", "assistant", "{}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, VALUES)
def test_anything_is_an_error_or_can_be_journalled_and_shown(first, second):
    message = {"role": "assistant", "content": first, "tool_calls": second}
    for value in (first, message, Response(text="", messages=[message]), Response(text="", tool_calls=first)):
        try:
            response = read_returned(value, ())
        except AttemptError:
            continue
        again = journalled(response)
        assert (again.text, transcript_of(again.messages)) == (response.text, transcript_of(response.messages))
