"""Tool calls as providers are documented or reported to send them."""

import asyncio
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.core.messages import transcript_of
from cutscore.core.types import Response, ToolCall
from cutscore.models.address import Address, Answer
from cutscore.models.endpoint import Endpoint
from cutscore.models.model import Prompt, TemporaryError
from cutscore.models.wire import read_answer, request_body
from cutscore.runs.lines import encode_line
from cutscore.runs.records import Reply, flattened, unflattened
from tests.support.server import completion, tool_call

QUESTION = {"role": "user", "content": "Hello"}
TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]


def read(finish_reason="tool_calls", conversation=(), **message):
    choice = {"message": {"role": "assistant", "content": None, **message}, "finish_reason": finish_reason}
    answer = Answer(status=200, headers={}, body=json.dumps({"choices": [choice]}).encode(), whole=True, seconds=0)
    return read_answer(answer, conversation, answered_before=False)


def journalled(response):
    line = encode_line(flattened(Reply(benchmark="b", id="1", rollout=0, response=response)))
    return unflattened(Reply, json.loads(line), "the journal").response


def test_tools_are_sent_only_where_there_are_any():
    assert json.loads(request_body({}, Prompt([QUESTION]))) == {"messages": [QUESTION]}
    assert json.loads(request_body({}, Prompt([QUESTION], TOOLS))) == {"messages": [QUESTION], "tools": TOOLS}


@pytest.mark.parametrize("reason", ["tool_calls", "stop", None])
def test_the_list_decides_whatever_the_finish_reason(reason):
    response = read(reason, tool_calls=[tool_call("add", {"a": 1}, id="x"), tool_call("now", {}, id="y")])
    assert (response.text, response.tool_calls) == ("", [ToolCall("add", {"a": 1}, "x"), ToolCall("now", {}, "y")])


@pytest.mark.parametrize("raw", ['{"a": ', "", '{"a": NaN}', '{"a": 1e999}', "[" * 99 + "]" * 99, "[" * 10**5], ids=len)
def test_arguments_that_are_not_json_stay_raw(raw):
    response = journalled(read(tool_calls=[tool_call("add", raw, id="x")]))
    assert response.tool_calls == [ToolCall("add", None, "x")]
    assert response.messages[0]["tool_calls"][0]["function"]["arguments"] == raw


def test_only_empty_ids_are_filled_and_none_twice_in_a_conversation():
    calls = [tool_call("a", {}, id=""), tool_call("b", {}, id="b:0"), {"function": {"name": "c", "arguments": "{}"}}]
    first = read(tool_calls=calls)
    second = read(tool_calls=calls, conversation=[QUESTION, *first.messages])
    ids = [call.id for call in (*first.tool_calls, *second.tool_calls)]
    assert ids == [call["id"] for each in (first, second) for call in each.messages[0]["tool_calls"]]
    assert ids[1] == ids[4] == "b:0"
    assert len({each for each in ids if re.fullmatch("[A-Za-z0-9]{9}", each)}) == 4
    assert read(tool_calls=calls) == first


CALL = tool_call("add", '{ "a":1 }', id="x")
KEPT = {
    "Gemini": {"tool_calls": [CALL | {"extra_content": {"google": {"thought_signature": "c2ln"}}}], "refusal": None},
    "DeepSeek": {"tool_calls": [CALL], "reasoning_content": ""},
    "DeepSeek, no call": {"content": "4", "reasoning_content": ""},
    "OpenRouter": {"content": "4", "reasoning_details": [{"index": 1, "data": "b"}, {"index": 0, "data": "a"}]},
    "Mistral": {"content": [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "4"}]},
}


@pytest.mark.parametrize("row", KEPT)
def test_a_message_goes_back_as_it_came(server, row):
    message = {"role": "assistant", "content": None} | KEPT[row]
    server.reply = lambda body: completion(**message)

    async def two_turns():
        endpoint = Endpoint("m", Address(url=server.url), {}, 1)
        first = journalled(await endpoint.respond(Prompt([QUESTION], TOOLS)))
        await endpoint.respond(Prompt([QUESTION, *first.messages], TOOLS))
        await endpoint.close()

    asyncio.run(two_turns())
    assert server.bodies[1] == {"model": "m", "messages": [QUESTION, message], "tools": TOOLS}


def test_a_message_that_is_only_text_is_not_kept_twice():
    response = read("stop", content="4", refusal=None, annotations=[], tool_calls=None, reasoning_content=None)
    assert (response.text, response.messages, response.tool_calls) == ("4", (), ())


@pytest.mark.parametrize("extra", [float("-inf"), json.loads("[" * 99 + "]" * 99)], ids=["infinite", "deep"])
def test_a_message_that_the_journal_cannot_hold_is_left_out(extra):
    response = journalled(read(content="4", tool_calls=[CALL], extra=extra))
    assert (response.text, response.tool_calls, response.messages) == ("4", [ToolCall("add", {"a": 1}, "x")], [])


def test_calls_in_no_known_form_are_a_failure_and_not_an_empty_answer():
    assert isinstance(read(tool_calls=["add"]), TemporaryError)


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["", "{}", "text", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "function", "name", "arguments", "type", "text"]), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(VALUES, VALUES, VALUES)
def test_whatever_is_read_can_be_journalled_and_shown(call, arguments, extra):
    for calls in (call, [call], [{"id": extra, "function": {"name": call, "arguments": arguments}}]):
        if isinstance(response := read(tool_calls=calls, extra=extra), Response):
            again = journalled(response)
            assert list(again.tool_calls) == list(response.tool_calls)
            assert transcript_of(again.messages) == transcript_of(response.messages)
