"""A loopback server that an app can ask through chat completions, Responses or Anthropic's messages."""

import json

from aiohttp import web

from tests.support.protocols import chat_chunks, encoded, pieces, responses_body, responses_events
from tests.support.server import ModelServer, tool_call

TOKENS = {"prompt_tokens": 1000, "completion_tokens": 10}


class ApiServer(ModelServer):
    """Calls the first tool that a conversation of one message offers, and else says `Hello there`.

    The model `busy` is refused, `garbled` gives no JSON, and `cut` ends its stream halfway.
    """

    def __enter__(self):
        super().__enter__()
        self._runner.server.request_handler = self._answer_and_close
        return self

    async def _answer_and_close(self, request):
        response = await self._route(request)
        response.force_close()  # so that an app which never closes its client leaves no socket open
        return response

    async def _route(self, request):
        body = json.loads(await request.content.read())
        self.bodies.append(body)
        if body.get("model") == "busy":
            return web.json_response({"error": {"message": f"cannot serve {body}"}}, status=429)
        if body.get("model") in ("garbled", None):
            return web.Response(text="<html>")
        answer, events = _answer(request.path, body)
        if body.get("stream"):
            chunks = [_named(event) + encoded(event) for event in events]
            sent = chunks[:3] if body["model"] == "cut" else chunks
            response = web.Response(body=b"".join(sent), content_type="text/event-stream")
        else:
            response = web.json_response(answer)
        response.enable_compression()
        return response


def _named(event):
    return f"event: {event['type']}\n".encode() if isinstance(event, dict) and "type" in event else b""


def _answer(path, body):
    asked = [each for each in body.get("messages") or body["input"] if "system" not in str(each)[:20]]
    tools = [tool.get("function", tool)["name"] for tool in body.get("tools", ())] if len(asked) == 1 else []
    if path.endswith("messages"):
        return _anthropic(tools)
    said = {"content": None, "tool_calls": [tool_call(tools[0], {"n": 7})]} if tools else {"content": "Hello there"}
    choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": "tool_calls" if tools else "stop"}
    completion = {"id": "1", "object": "chat.completion", "created": 1, "model": "served", "choices": [choice]}
    completion["usage"] = TOKENS | {"total_tokens": 1010}
    if path.endswith("responses"):
        return responses_body(completion), responses_events(responses_body(completion))
    return completion, [*chat_chunks(completion), "[DONE]"]


def _anthropic(tools):
    if tools:
        block, empty = {"type": "tool_use", "id": "call", "name": tools[0], "input": {"n": 7}}, {"input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces('{"n": 7}')]
    else:
        block, empty = {"type": "text", "text": "Hello there"}, {"text": ""}
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces("Hello there")]
    usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 1}
    opening = {"type": "message", "role": "assistant", "model": "served", "content": [], "usage": usage}
    ending = {"stop_reason": "tool_use" if tools else "end_turn"}
    return opening | ending | {"content": [block], "usage": usage | {"output_tokens": 10}}, [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 10, "input_tokens": None}},
        {"type": "message_stop"},
    ]
