"""A response says whether an earlier attempt failed as servers do when they cannot parse the model's call."""

import asyncio

import pytest
from aiohttp import web

from cutscore.fetching.retrying import Effort, Retrier
from cutscore.fetching.stop_token import StopToken
from cutscore.models.model import Prompt
from tests.models.attempts import MESSAGES, endpoint_at
from tests.models.test_tool_calls import TOOLS
from tests.plugin.test_episodes import three_calls, turn_of, write_agent
from tests.support.protocols import ProtocolServer, delta, event_stream
from tests.support.server import completion, refusal

HALF = delta(content="Let me")
FAILURES = {
    "500": ("chat", lambda: refusal(500, "words that we do not know"), True),
    "500 to a stream": ("chat-stream", lambda: refusal(500, "words"), True),
    "500 of Responses": ("responses", lambda: refusal(500, "words"), True),
    "500 in a 200": ("chat", lambda: refusal(200, "words", code=500), True),
    "closed": ("chat-stream", lambda: event_stream(HALF), True),
    "closed at once": ("chat-stream", event_stream, True),
    "done too soon": ("chat-stream", lambda: event_stream(HALF, "[DONE]"), True),
    "an error for an ending": ("chat-stream", lambda: event_stream(HALF, {"error": "words"}), True),
    "no last event": ("responses-stream", lambda: event_stream({"type": "response.created"}), True),
    "502": ("chat", lambda: refusal(502, "words"), False),
    "503 in a stream": ("chat-stream", lambda: event_stream(HALF, {"error": {"code": 503}}), False),
    "504": ("chat-stream", lambda: refusal(504, "words"), False),
    "429": ("chat", lambda: refusal(429, "words"), False),
    "dropped": ("chat-stream", lambda: None, False),
    "a page": ("chat", lambda: web.Response(text="<html>"), False),
    "no finish reason, whole": ("chat", lambda: completion("4", finish_reason=None), False),
}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("cutscore.fetching.retrying._FIRST_WAIT", 0.001)


def retried(row, tools=TOOLS):
    protocol, failure, _ = FAILURES[row]

    async def ask():
        retrier = Retrier(endpoint_at(server), concurrency=1, timeout=60, retries=1)
        response = await retrier.ask(Prompt(MESSAGES, tools), StopToken(), Effort())
        await retrier.model.close()
        return response

    with ProtocolServer(protocol) as server:
        server.reply = lambda body: "4" if server.bodies[1:] else failure()
        response = asyncio.run(ask())
    assert (response.text, len(server.bodies)) == ("4", 2)
    return response


@pytest.mark.parametrize("row", FAILURES)
def test_only_a_500_or_a_stream_with_no_ending_is_noted(row):
    assert retried(row).retried_tool_failure is FAILURES[row][2]


@pytest.mark.parametrize("row", ["500", "closed"])
def test_nothing_is_noted_without_tools(row):
    assert not retried(row, tools=()).retried_tool_failure


@pytest.mark.parametrize("options", [[], ["--eval-trust-server"]], ids=["default", "trusted"])
def test_an_episode_keeps_the_note_of_an_early_turn(project, server, options):
    write_agent(project, server)
    server.reply = lambda body: three_calls(body) if server.bodies[1:] else refusal(500, "words")
    run = project.run("--eval-examples=1", *options)
    assert [turn_of(body) for body in server.bodies] == [0, 0, 1, 2, 3]
    assert run.results[0]["retried_tool_failure"] is not bool(options)
