"""Tool calls as providers are documented or reported to send them."""

import asyncio
import json
import re

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from cutscore.core.messages import read_tool_call, transcript_of
from cutscore.core.types import Response, ToolCall
from cutscore.models.completions import read_answer
from cutscore.models.model import AttemptError, BrokenCallSentBackError, Prompt, RefusedError, TemporaryError
from cutscore.models.wire_format import WireFormat
from cutscore.runs.lines import encode_line
from cutscore.runs.records import Reply, flattened, unflattened
from tests.models.attempts import ask, endpoint_at
from tests.support.server import completion, refusal, tool_call

QUESTION = {"role": "user", "content": "Hello"}
TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]


def read(finish_reason="tool_calls", conversation=(), **message):
    choice = {"message": {"role": "assistant", "content": None, **message}, "finish_reason": finish_reason}
    return read_answer(200, {}, {"choices": [choice]}, Prompt(conversation), answered_before=False)


def journalled(response):
    line = encode_line(flattened(Reply(benchmark="b", id="1", rollout=0, response=response)))
    return unflattened(Reply, json.loads(line), "the journal").response


def test_tools_are_sent_only_where_there_are_any():
    assert WireFormat().request({}, Prompt([QUESTION])) == {"messages": [QUESTION]}
    assert WireFormat().request({}, Prompt([QUESTION], TOOLS)) == {"messages": [QUESTION], "tools": TOOLS}


@pytest.mark.parametrize("reason", ["tool_calls", "stop"])
def test_the_list_decides_whatever_the_finish_reason(reason):
    response = read(reason, tool_calls=[tool_call("add", {"a": 1}, id="x"), tool_call("now", {}, id="y")])
    assert (response.text, response.tool_calls) == ("", [ToolCall("add", {"a": 1}, "x"), ToolCall("now", {}, "y")])


@pytest.mark.parametrize("raw", ['{"a": ', '{"a": NaN}', '{"a": 1e999}', "[" * 99 + "]" * 99, "[" * 10**5], ids=len)
def test_arguments_that_are_not_json_stay_raw(raw):
    response = journalled(read(tool_calls=[tool_call("add", raw, id="x")]))
    assert response.tool_calls == [ToolCall("add", None, "x")]
    assert response.messages[0]["tool_calls"][0]["function"]["arguments"] == raw


@pytest.mark.parametrize("given", [{"arguments": ""}, {"arguments": "null"}, {"arguments": None}, {}], ids=str)
def test_no_arguments_are_an_empty_object_and_go_back_as_one(given):
    call = {"id": "x", "function": {"name": "now", **given}}
    response = read(tool_calls=[call])
    assert response.tool_calls == [read_tool_call(call)] == [ToolCall("now", {}, "x")]
    assert response.messages[0]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_malformed_arguments_stay_so_in_our_own_results():
    assert read_tool_call({"name": "now", "arguments": None}).arguments is None


def test_calls_are_read_from_a_further_choice_and_from_the_older_field():
    call = tool_call("add", {"a": 1}, id="call00001")
    choices = [{"message": {"content": "Wait."}, "finish_reason": "stop"}, {"message": {"tool_calls": [call]}}]
    apart = read_answer(200, {}, {"choices": choices}, Prompt([]), answered_before=False)
    for response in (apart, read("function_call", content="Wait.", function_call=call["function"])):
        assert response.tool_calls == [ToolCall("add", {"a": 1}, "call00001")]
        assert response.messages == [{"role": "assistant", "content": "Wait.", "tool_calls": [call]}]


def in_choice(**choice):
    return web.json_response({"choices": [choice]})


PEG = "The model produced output that does not match the expected peg-{} format"
MALFORMED = {
    "Ollama": lambda: refusal(500, "error parsing tool call: raw='{oops', err=invalid character"),
    "llama.cpp": lambda: refusal(500, "Failed to parse input at pos 184: <tool_call>{"),
    "Ollama, Qwen": lambda: refusal(500, "XML syntax error on line 3: unexpected EOF"),
    "Ollama, JSON": lambda: web.json_response({"error": "failed to parse JSON: unexpected end"}, status=500),
    "Ollama, GLM": lambda: refusal(500, "failed to parse XML: EOF"),
    "llama.cpp, PEG": lambda: refusal(500, PEG.format("native")),
    "llama.cpp, another PEG": lambda: refusal(500, PEG.format("gemma4")),
    "OpenRouter": lambda: in_choice(
        message={"content": ""}, finish_reason="error", native_finish_reason="MALFORMED_FUNCTION_CALL"
    ),
    "Gemini": lambda: in_choice(finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL"),
    "Groq": lambda: refusal(400, "Failed to call a function.", code="tool_use_failed", failed_generation="{}"),
}


@pytest.mark.parametrize("row", MALFORMED)
def test_a_report_of_a_malformed_call_is_a_call_that_matches_nothing(server, row):
    response = ask(server, MALFORMED[row](), Prompt([QUESTION], TOOLS))
    assert [(call.name, call.arguments) for call in response.tool_calls] == [("", None)]


def test_common_words_about_parsing_blame_the_model_only_where_it_had_tools(server):
    assert type(ask(server, MALFORMED["Ollama, JSON"]())) is TemporaryError


BLANK = {"name": "", "arguments": ""}


@pytest.mark.parametrize("blank", [{"function_call": BLANK}, {"tool_calls": [{"id": "", "function": BLANK}]}], ids=str)
def test_a_blank_call_is_no_call_and_does_not_go_back(blank):
    response = read("stop", content="4", **blank)
    assert (response.text, response.tool_calls, response.messages) == ("4", (), ())


def test_a_blank_call_beside_a_real_one_does_not_go_back():
    (message,) = read(function_call=BLANK, tool_calls=[CALL]).messages
    assert message == {"role": "assistant", "content": None, "tool_calls": [CALL]}


def test_a_malformed_call_is_asked_once_and_is_wrong_even_where_no_call_is_wanted(project, server):
    rows = [{"prompt": "Hi", "tools": TOOLS, "answer": target} for target in ([], [{"name": "add", "arguments": {}}])]
    (project.path / "calls.jsonl").write_text("\n".join(json.dumps(row | {"id": n}) for n, row in enumerate(rows)))
    server.reply = lambda body: MALFORMED["llama.cpp, PEG"]()
    run = project.command(
        "run", "calls.jsonl", "-a", '{"reward": "tool_call", "tools_column": "tools"}', *server.options
    )
    assert (run.code, len(server.bodies), [line["reward"] for line in run.results]) == (0, 2, [0, 0])
    assert [call["arguments"] for call in run.results[0]["tool_calls"]] == [None]


@pytest.mark.parametrize(
    ("status", "words", "after_a_broken_call", "after_a_whole_one"),
    [
        (400, "Expecting value: line 1 column 7 (char 6)", BrokenCallSentBackError, RefusedError),
        (500, "[json.exception.parse_error.101] parse error at line 1", BrokenCallSentBackError, TemporaryError),
        (500, "out of memory", TemporaryError, TemporaryError),
        (400, "prompt is too long", AttemptError, AttemptError),
    ],
)
def test_a_refusal_is_blamed_on_a_broken_call_only_where_one_was_sent_back(
    server, status, words, after_a_broken_call, after_a_whole_one
):
    for arguments, kind in (('{"a": ', after_a_broken_call), ("{}", after_a_whole_one)):
        prompt = Prompt([QUESTION, {"role": "assistant", "tool_calls": [tool_call("add", arguments)]}])
        assert type(ask(server, refusal(status, words), prompt)) is kind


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
        endpoint = endpoint_at(server)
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
