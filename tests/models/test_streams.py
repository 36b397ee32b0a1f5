"""What only a stream can do. `test_endpoint.py` and `test_turns.py` run over streams too."""

import asyncio
import json
from dataclasses import replace

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from cutscore.core.types import Response, ToolCall, Usage
from cutscore.models.completions import read_answer
from cutscore.models.model import AttemptError, BrokenStreamError, NoEndingError, Prompt, TemporaryError
from cutscore.models.responses_format import ResponsesFormat
from cutscore.models.wire_format import WireFormat
from tests.models.attempts import MESSAGES, ask
from tests.models.test_tool_calls import journalled
from tests.support.protocols import (
    ProtocolServer,
    chat_chunks,
    delta,
    encoded,
    event_stream,
    responses_body,
    responses_events,
)
from tests.support.server import ModelServer, completion, tool_call

STOP = delta("stop")
FIRST_TOKENS = {
    "chat-stream": [delta(content="4"), delta(reasoning="Hm"), delta(tool_calls=[tool_call("add", "")])],
    "responses-stream": [
        {"type": "response.output_text.delta", "delta": " "},
        {"type": "response.reasoning_summary_text.delta", "delta": "Hm"},
        {"type": "response.output_item.added", "item": {"type": "function_call"}},
    ],
}
NO_TOKENS = [{"choices": []}, {"choices": [{}]}, delta(role="assistant", content=""), {"type": "response.created"}]
over_both = pytest.mark.parametrize("server", FIRST_TOKENS, indirect=True)


@pytest.fixture
def server(request):
    with ProtocolServer(getattr(request, "param", "chat-stream")) as running:
        yield running


def events_for(server, text):
    body = json.loads(completion(text).body)
    return list(responses_events(responses_body(body)) if server.speaks_responses else chat_chunks(body))


def slowly(*steps):
    """A stream of these events. A number is a pause, and bytes are sent as they are."""

    async def body():
        for step in steps:
            if isinstance(step, float):
                await asyncio.sleep(step)
            else:
                yield step if isinstance(step, bytes) else encoded(step)

    return web.Response(body=body(), content_type="text/event-stream")


def read_in_pieces(wire, events, size):
    return read_bytes(wire, b"".join(map(encoded, events)), size)


def read_bytes(wire, sent, size):
    async def chunks():
        for start in range(0, len(sent), size):
            yield sent[start : start + size]

    body = asyncio.run(wire.joiner().read(chunks()))
    return read_answer(200, {}, wire.as_completion(body, {}), Prompt([]), answered_before=False)


TEXTS = st.text(st.sampled_from('a é字\n\r\u2028\x85"\\{}'), min_size=1, max_size=12)


@given(TEXTS, TEXTS, st.lists(st.dictionaries(TEXTS, TEXTS, max_size=2) | TEXTS, max_size=3), st.integers(1, 99))
def test_a_stream_reads_as_the_plain_response_however_it_is_cut(text, thought, arguments, size):
    calls = [tool_call("add", each, id=f"c{number}") for number, each in enumerate(arguments)]
    body = json.loads(completion(text, reasoning_content=thought, **({"tool_calls": calls} if calls else {})).body)
    plain = read_answer(200, {}, body, Prompt([]), answered_before=False)
    assert read_in_pieces(WireFormat(), chat_chunks(body, size % 7 + 1), size) == plain
    other = read_in_pieces(ResponsesFormat(), responses_events(responses_body(body)), size)
    assert replace(other, messages=(), finish_reason="stop") == replace(plain, messages=())


NAMES = ["content", "reasoning_details", "tool_calls", "function_call", "function", "name", "arguments", "index", "id"]
NAMES += ["type", "text", "thinking", "output", "status", "usage", "phase", "summary"]
VALUES = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from(["", "text", "{}", "message", "function_call", "reasoning"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=4),
    max_leaves=8,
)


@given(st.lists(VALUES, max_size=4))
def test_any_events_are_a_response_or_a_failure(values):
    deltas = [
        each for value in values for each in (value, *({name: [value]} for name in NAMES[:3]), {"content": value})
    ]
    streams = [
        (WireFormat(), [{"choices": [{"delta": each}]} for each in deltas] + [STOP]),
        (ResponsesFormat(), [{"type": "response.completed", "response": {"output": values, "usage": values}}]),
    ]
    for wire, events in streams:
        outcome = read_in_pieces(wire, [*map(json.dumps, values), *events], 999)
        assert isinstance(outcome, AttemptError) or journalled(outcome).text == outcome.text


@over_both
@pytest.mark.parametrize("token", range(3), ids=["text", "reasoning", "call"])
def test_the_first_token_is_the_first_text_reasoning_or_call(server, token):
    first = FIRST_TOKENS[server.protocol][token]
    response = ask(server, slowly(b": alive\n\n", *NO_TOKENS, 0.05, first, 0.2, *events_for(server, "4")))
    assert response.ttft >= 0.05
    assert response.latency >= max(0.25, response.ttft + 0.01)


def test_usage_is_asked_for_and_the_last_total_is_kept(server):
    totals = [delta(content="a") | {"usage": {"prompt_tokens": 9, "completion_tokens": count}} for count in (1, 2)]
    response = ask(server, event_stream(*totals, STOP | {"usage": None}, "[DONE]"))
    assert (response.text, response.usage) == ("aa", Usage(prompt_tokens=9, completion_tokens=2))
    assert server.sent[0]["stream_options"] == {"include_usage": True}


SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
ONE, TWO = tool_call("add", {"a": 1}, id="x"), tool_call("add", {"a": 2}, id="y")
PIECES = {
    "interleaved": [
        ONE | {"index": 0, "function": {"name": "add", "arguments": '{"a":'}},
        TWO | {"index": 1},
        {"index": 0, "function": {"arguments": " 1}"}} | SIGNED,
    ],
    "no index": [ONE, SIGNED, TWO],
    "the signature first": [SIGNED, ONE, TWO],
    "one index for all": [ONE | SIGNED | {"index": 0}, TWO | {"index": 0}],
    "one id": [ONE | SIGNED, TWO | {"id": ""}],
    "no ids": [ONE | SIGNED | {"id": ""}, TWO | {"id": ""}],
    "the name repeated": [
        tool_call("add", '{"a"', id="x") | SIGNED | {"index": 0},
        tool_call("add", ": 1}", id="x") | {"index": 0},
        TWO | {"index": 1},
    ],
}


@pytest.mark.parametrize("row", PIECES)
def test_pieces_of_calls_are_joined_and_a_signature_goes_back(server, row):
    response = ask(server, event_stream(*(delta(tool_calls=[piece]) for piece in PIECES[row]), STOP))
    assert [replace(call, id="") for call in response.tool_calls] == [ToolCall("add", {"a": n}) for n in (1, 2)]
    first, second = response.messages[0]["tool_calls"]
    assert (first["extra_content"], second.keys()) == (SIGNED["extra_content"], TWO.keys())


def test_reasoning_details_are_joined_for_the_next_turn(server):
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "a"}
    details = [text | {"text": "H"}, text | {"text": "m"}, text | {"signature": "s"}, sealed, sealed]
    response = ask(server, event_stream(*(delta(reasoning_details=[each]) for each in details), STOP))
    assert response.messages[0]["reasoning_details"] == [text | {"text": "Hm", "signature": "s"}, sealed, sealed]


def test_thinking_parts_and_text_are_joined(server):
    parts = [[{"type": "thinking", "thinking": [{"type": "text", "text": letter}]}] for letter in "Hm"]
    response = ask(server, event_stream(*(delta(content=each) for each in ("", *parts, "4", "2")), STOP))
    assert (response.text, response.reasoning) == ("42", "Hm")


@over_both
@pytest.mark.parametrize("ending", [[], ["[DONE]"], ['{"choices": [']], ids=["closed", "done", "torn"])
def test_a_stream_that_stops_short_is_never_scored(server, ending):
    assert isinstance(ask(server, event_stream(*events_for(server, "4")[:-2], *ending)), BrokenStreamError)


@over_both
def test_an_error_in_mid_stream_is_a_failure_whatever_follows(server):
    events = events_for(server, "4")
    error = ask(server, event_stream(*events[:3], {"error": {"message": "the cause"}}, *events[3:], "[DONE]"))
    assert (type(error), str(error).endswith("the cause")) == (TemporaryError, True)


def test_a_malformed_call_that_is_reported_in_mid_stream_is_a_wrong_answer(server):
    response = ask(server, event_stream(delta(content="a"), {"error": {"code": "tool_use_failed", "message": "no"}}))
    assert [call.arguments for call in response.tool_calls] == [None]


@over_both
def test_a_stream_that_breaks_off_is_retried_and_is_of_unknown_cost(project, server):
    async def torn():
        yield b"".join(map(encoded, events_for(server, "0")[:3]))
        server.last_transport.abort()

    server.reply = lambda body: "0" if server.bodies[1:] else web.Response(body=torn())
    run = project.run("--eval-examples=1")
    assert (run.code, run.results[0]["response"], run.results[0]["retries"]) == (0, "0", 1)
    assert "attempt of unknown cost" in " ".join(run.text.split())


@over_both
def test_the_timeout_is_for_the_whole_stream(project, server):
    server.reply = lambda body: slowly(*[FIRST_TOKENS[server.protocol][0], 0.05] * 999)
    run = project.run("--eval-examples=1", "--eval-timeout=0.5", "--eval-retries=0")
    assert run.results[0]["error"].startswith(f"timed out: no response within 0.5 s [{server.url}/")


@over_both
@pytest.mark.parametrize("lines", [True, False], ids=["many lines", "one line"])
def test_an_endless_stream_is_left_at_the_limit(server, lines):
    sent, text = [], "x" * 2**20
    event = delta(content=text) if server.protocol == "chat-stream" else {"delta": text}

    async def megabytes():
        while len(sent) < 200:
            sent.append(1)
            yield encoded(event) if lines else text.encode()

    assert "limit of 16 MiB" in str(ask(server, web.Response(body=megabytes())))
    assert len(sent) < 60


def test_a_server_that_answers_whole_has_its_first_token_at_the_end():
    with ModelServer() as plain:
        plain.streams = True
        response = ask(plain, "4")
    assert isinstance(response, Response)
    assert (response.text, response.ttft) == ("4", response.latency)


@pytest.mark.parametrize(
    ("reasons", "ending"),
    [
        (["length", "stop"], "cut off"),
        (["stop", "length"], "cut off"),
        (["MAX_TOKENS", "", "tool_calls"], "cut off"),
        (["content_filter", "stop"], "filtered"),
        (["", "null", "stop", "", None], "finished"),
    ],
)
def test_a_later_finish_reason_undoes_no_graver_one(server, reasons, ending):
    assert ask(server, event_stream(delta(content="4"), *map(delta, reasons), "[DONE]")).ending == ending


@pytest.mark.parametrize("reason", ["abort", "tired"])
def test_a_later_stop_does_not_make_a_doubtful_response_whole(server, reason):
    assert reason in str(ask(server, event_stream(delta(reason, content="4"), STOP, "[DONE]")).args)


@pytest.mark.parametrize(("reason", "kind"), [("", AttemptError), (None, NoEndingError)])
def test_a_stream_that_is_done_with_no_finish_reason_is_scored_only_on_trust(server, reason, kind):
    events = [delta(reason, content="4"), "[DONE]"]
    assert type(ask(server, event_stream(*events))) is kind
    assert ask(server, event_stream(*events), trusts_server=True).text == "4"
    assert type(ask(server, event_stream(events[0]), trusts_server=True)) is BrokenStreamError


@over_both
@pytest.mark.parametrize("after", ["torn", "open", "more"])
def test_nothing_after_the_end_of_a_stream_counts(server, after):
    async def body():
        yield b"".join(map(encoded, [*events_for(server, "4"), "[DONE]"]))
        await asyncio.sleep(0.01)
        if after == "torn":
            server.last_transport.abort()
        elif after == "open":
            await asyncio.Event().wait()
        yield encoded(delta(content="2")) + b"data: {oops\n\n"

    assert ask(server, web.Response(body=body(), content_type="text/event-stream")).text == "4"


@pytest.mark.parametrize("tail", [b"", b"\r\n", b"\r\n5\r\nab"], ids=len)
@pytest.mark.parametrize("pause", [0, 0.01])
def test_a_socket_that_closes_in_the_same_instant_loses_no_event(server, tail, pause):
    async def reply(body):
        events = b"".join(map(encoded, [*events_for(server, "4"), "[DONE]"]))
        server.last_transport.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        if pause:
            await asyncio.sleep(pause)
        server.last_transport.write(b"%x\r\n" % len(events) + events + tail)

    assert ask(server, reply).text == "4"


@given(st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from([None, 0, 2]), st.booleans(), st.integers(1, 40))
def test_every_framing_that_the_standard_allows_is_read(newline, indent, marked, size):
    lines = []
    for event in (delta(content="a\nb"), delta("stop", content=" c")):
        first, *others = (f"data:{line}" for line in json.dumps(event, indent=indent).split("\n"))
        lines += [first, ": a comment", "event: chunk", *others, "id: 1", "", "data:", ""]
    sent = newline.join([*lines, "data: [DONE]", "", ""]).encode("utf-8-sig" if marked else "utf-8")
    assert read_bytes(WireFormat(), sent, size).text == "a\nb c"


def test_events_need_no_blank_line_between_them():
    assert read_bytes(WireFormat(), encoded(delta(content="4"))[:-1] + encoded(STOP)[:-2], 9).text == "4"


def test_only_what_belongs_to_a_message_goes_back(server):
    about_chunks = {"channel": "analysis", "token_id": 7, "token_ids": [7], "logprobs": {"a": 1}, "index": 0}
    first = ask(server, event_stream(delta(reasoning="Hm", **about_chunks), delta(content="4", **SIGNED), STOP))
    ask(server, "", Prompt([*MESSAGES, *first.messages]))
    assert server.sent[1]["messages"][1] == {"role": "assistant", "content": "4", "reasoning": "Hm", **SIGNED}


def test_a_blank_call_in_each_chunk_is_no_call(server):
    blank = {"function_call": {"name": "", "arguments": ""}}
    response = ask(server, event_stream(delta(content="4", **blank), delta("stop", **blank)))
    assert (response.text, response.tool_calls, response.messages) == ("4", (), ())


def call_in(pieces, *, named):
    opening = tool_call("add", "", id="x") | {"index": 0}
    name = {"name": "add"} if named else {}
    further = [{"index": 0, "function": {"arguments": piece, **name}} for piece in pieces]
    return event_stream(*(delta(tool_calls=[each]) for each in (opening, *further)), delta("tool_calls"), "[DONE]")


RESENT = {
    "twice whole": ['{"a": 1}', '{"a": 1}'],
    "thrice whole": ['{"a": 1}'] * 3,
    "in pieces and then whole": ['{"a"', ": 1}", '{"a":1}'],
    "twice in pieces": ['{"a"', ": 1}"] * 2,
    "cumulative": ['{"a"', '{"a": {"b"', '{"a": {"b": 1}}'],
    "cumulative, and once more": ['{"a"', '{"a": 1}', '{"a": 1}'],
    "after an empty object": ["{}", '{"a"', ": 1}"],
}


@pytest.mark.parametrize("row", RESENT)
def test_arguments_that_are_sent_again_are_the_servers_fault(server, row):
    for named in (False, True):
        error = ask(server, call_in(RESENT[row], named=named))
        assert (type(error), "the server's stream contradicts itself" in str(error)) == (AttemptError, True)


@pytest.mark.parametrize(
    ("pieces", "arguments"),
    [(['{"a": ', '{"a": 1}', "}"], {"a": {"a": 1}}), (['{"a": ', '{"b": 1}'], None), (['{"a": 1}', "}"], None)],
)
def test_arguments_that_only_look_repeated_are_the_models_own(server, pieces, arguments):
    assert ask(server, call_in(pieces, named=False)).tool_calls == [ToolCall("add", arguments, "x")]
