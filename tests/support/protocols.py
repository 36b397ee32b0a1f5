"""Serves a test's `reply`, which is written for plain chat completions, in each of the protocols that we speak."""

import json

from aiohttp import web

from tests.support.server import ModelServer

PROTOCOLS = ["chat", "chat-stream", "responses", "responses-stream"]
STATUSES = {"stop": "completed", "tool_calls": "completed", "abort": "failed", None: None}


class ProtocolServer(ModelServer):
    """`bodies` and `reply` see each request in the form of chat completions; `sent` has it as it came."""

    def __init__(self, protocol):
        super().__init__()
        self.protocol, self.sent = protocol, []
        self.speaks_responses, self.streams = protocol.startswith("responses"), protocol.endswith("stream")

    def __enter__(self):
        super().__enter__()
        self._runner.server.request_handler = self._route  # in place of the router, which knows one path
        model = "responses:m" if self.speaks_responses else "m"
        self.options = [f"--eval-model={model}", self.options[1], *["--eval-stream"] * self.streams]
        return self

    async def _route(self, request):
        if request.path != ("/v1/responses" if self.speaks_responses else "/v1/chat/completions"):
            return web.Response(status=404)
        self.last_transport = request.transport
        self.sent.append(body := json.loads(await request.content.read()))
        reply = await self._handle(Translated(request, chat_request(body) if self.speaks_responses else body))
        if reply.status != 200 or reply.content_type != "application/json":
            return reply
        answer = responses_body(json.loads(reply.body)) if self.speaks_responses else json.loads(reply.body)
        if not body.get("stream"):
            return web.json_response(answer)
        return event_stream(*(responses_events(answer) if self.speaks_responses else [*chat_chunks(answer), "[DONE]"]))


class Translated:
    def __init__(self, request, body):
        self.headers, self.transport, self._body = request.headers, request.transport, body

    async def json(self):
        return self._body


def encoded(event):
    return f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}\n\n".encode()


def event_stream(*events):
    return web.Response(body=b": waiting\n\n" + b"".join(map(encoded, events)), content_type="text/event-stream")


def delta(finish_reason=None, index=0, **fields):
    return {"choices": [{"index": index, "delta": fields, "finish_reason": finish_reason}]}


def pieces(text, count=3):
    size = len(text) // count + 1
    return [text[start : start + size] for start in range(0, len(text), size)] or [""]


def chat_chunks(completion, count=3):
    if completion.get("error"):
        yield completion
        return
    yield {"choices": []}
    for index, choice in enumerate(completion["choices"]):
        yield delta(role="assistant", index=index)
        for name, value in choice["message"].items():
            if name == "tool_calls":
                for number, call in enumerate(value):
                    opening = call | {"index": number, "function": {"name": call["function"]["name"]}}
                    yield delta(tool_calls=[opening], index=index)
                    for piece in pieces(call["function"]["arguments"], count):
                        yield delta(tool_calls=[{"index": number, "function": {"arguments": piece}}], index=index)
            elif name != "role":
                yield from (
                    delta(index=index, **{name: piece})
                    for piece in (pieces(value, count) if isinstance(value, str) else [value])
                )
        yield delta(choice["finish_reason"], index)
    yield {"choices": [], "model": completion.get("model"), "usage": completion.get("usage")}


def responses_body(completion):
    if completion.get("error"):
        return {"object": "response", "status": "failed", "output": [], "error": completion["error"]}
    message, reason = (completion["choices"][0][key] for key in ("message", "finish_reason"))
    output = []
    if thought := message.get("reasoning_content"):
        summary = [{"type": "summary_text", "text": thought}]
        output.append({"type": "reasoning", "id": "rs", "summary": summary, "encrypted_content": "sealed"})
    parts = [{"type": "output_text", "text": message["content"]}] if message["content"] else []
    parts += [{"type": "refusal", "refusal": message["refusal"]}] if message.get("refusal") else []
    if parts:
        output.append({"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": parts})
    for call in message.get("tool_calls") or ():
        output.append({"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"], **call["function"]})
    status = STATUSES.get(reason, "incomplete")
    details = {"reason": "max_output_tokens" if reason == "length" else reason} if status == "incomplete" else None
    usage = {
        name.replace("prompt", "input").replace("completion", "output"): value
        for name, value in completion.get("usage", {}).items()
    }
    return {
        "object": "response",
        "model": completion.get("model"),
        "status": status,
        "incomplete_details": details,
        "output": output,
        "usage": usage,
        "error": None,
    }


def responses_events(response):
    yield {"type": "response.created", "response": {"status": "in_progress", "output": []}}
    for item in response["output"]:
        yield {"type": "response.output_item.added", "item": {"type": item["type"]}}
        for text in (part.get("text", "") for part in item.get("content", ())):
            yield from ({"type": "response.output_text.delta", "delta": piece} for piece in pieces(text))
        yield {"type": "response.output_item.done", "item": item}
    if response["status"]:
        yield {"type": f"response.{response['status']}", "response": response}


def chat_request(body):
    """As strict as OpenAI about the forms of items, so that a wrong one fails the test."""
    messages = []
    for item in body["input"]:
        if item["type"] == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            function = {"name": item["name"], "arguments": item["arguments"]}
            messages[-1].setdefault("tool_calls", []).append(
                {"id": item["call_id"], "type": "function", "function": function}
            )
        elif item["type"] == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif item["type"] == "message":
            messages.append({"role": item["role"], "content": chat_content(item)})
        else:
            assert item["type"] == "reasoning"
    tools = [
        {"type": "function", "function": {key: value for key, value in tool.items() if key not in ("type", "strict")}}
        for tool in body.get("tools", ())
    ]
    others = {key.replace("max_output", "max"): value for key, value in body.items() if key != "input"}
    return others | {"messages": messages} | ({"tools": tools} if tools else {})


def chat_content(item):
    if isinstance(content := item["content"], str):
        return content
    text_type = "output_text" if item["role"] == "assistant" else "input_text"
    assert {part["type"] for part in content} <= {text_type, "input_image"}
    if all(part["type"] == text_type for part in content):
        return "".join(part["text"] for part in content)
    return [
        {"type": "text", "text": part["text"]}
        if "text" in part
        else {"type": "image_url", "image_url": {"url": part["image_url"]}}
        for part in content
    ]
