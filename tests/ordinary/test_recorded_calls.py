"""Real exchanges with 14 providers, served again on loopback to an app under test."""

import json

import pytest
from aiohttp import web

from cutscore.core.finish_reasons import ending_of
from tests.models.test_recordings import (
    ENDINGS,
    anthropic_says,
    call,
    chat_says,
    events_in,
    final_message,
    responses_says,
)
from tests.support.server import ModelServer

TESTS = """
    import json, openai
    client = openai.DefaultHttpxClient()
    exchanges = [json.loads(line) for line in pathlib.Path(os.environ["EXCHANGES"]).read_bytes().splitlines()]

    @pytest.mark.cutscore
    @pytest.mark.parametrize("n", range(len(exchanges)))
    def test_echo(n):
        exchange = exchanges[n]
        url = f"{os.environ['SERVER']}{exchange['path']}?n={n}"
        request = client.build_request("POST", url, json=exchange["request"])
        response = client.send(request, stream=bool(exchange["request"].get("stream")))
        assert response.status_code == exchange["status"]
        assert b"".join(response.iter_bytes(99)) == exchange["body"].encode()
"""


class Replay(ModelServer):
    async def answer(self, request):
        exchange = self.exchanges[int(request.query["n"])]
        assert json.loads(await request.content.read()) == exchange["request"]
        headers = {"Content-Type": exchange["content_type"]} if exchange["content_type"] else {}
        response = web.Response(status=exchange["status"], body=exchange["body"].encode(), headers=headers)
        response.enable_compression()
        response.force_close()
        return response


def expected(exchange):
    if exchange["status"] != 200:
        return f"HTTP {exchange['status']}"
    events = events_in(exchange["body"]) if exchange["request"].get("stream") else [json.loads(exchange["body"])]
    if exchange["provider"] == "anthropic":
        text, calls, reason, tokens = anthropic_says(final_message(events) if len(events) > 1 else events[0])
    else:
        text, calls, reason, tokens = (responses_says if exchange["path"].endswith("responses") else chat_says)(events)
    return text, calls, ENDINGS.get(reason, reason), tokens


def gist(seen):
    assert seen["request"]["messages"] or seen["error"]
    if seen["error"]:
        return seen["error"]
    usage, reply = seen["usage"], seen["reply"]
    tokens = usage and (usage["prompt_tokens"], usage["prompt_tokens"] + usage["completion_tokens"])
    calls = [call(**each["function"]) for each in reply.get("tool_calls", ())]
    return reply["content"], calls, ending_of(seen["finish_reason"]), tokens


@pytest.mark.slow
def test_each_is_read_as_it_was_meant_and_the_app_gets_the_same_bytes(suite, reference_data, monkeypatch):
    file = reference_data / "recordings/exchanges.jsonl"
    suite.write(TESTS)
    with Replay() as server:
        server.exchanges = list(map(json.loads, file.read_bytes().splitlines()))
        server._runner.server.request_handler = server.answer
        monkeypatch.setenv("EXCHANGES", str(file))
        monkeypatch.setenv("SERVER", server.url.removesuffix("/v1"))
        run = suite.run()
    assert run.code == 0
    for exchange, line in zip(server.exchanges, run.results, strict=True):
        assert list(map(gist, line["calls"])) == [expected(exchange)], exchange["source"]
