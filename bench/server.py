"""A loopback endpoint that gives the right answer after a fixed wait. Usage: server.py SECONDS; prints its URL.

A request for a stream gets 200 chunks. The first token comes after a tenth of the wait, and the last at its end.
"""

import asyncio
import json
import math
import sys
from functools import cache

from aiohttp import web

LATENCY = float(sys.argv[1])
TURNS = 4
CHUNKS = 200
FIRST_TOKEN_SHARE = 0.1
ENVELOPE = {"id": "bench", "created": 0, "model": "bench"}
USAGE = {"prompt_tokens": 900, "completion_tokens": 50, "total_tokens": 950}


def answer(body):
    if body["model"] == "judge":
        return {"content": '{"reason": "It is the same.", "verdict": "yes"}'}
    if body.get("tools") and len(body["messages"]) < 2 * TURNS - 1:
        call = {"id": "call", "type": "function", "function": {"name": "echo", "arguments": "{}"}}
        return {"content": None, "tool_calls": [call]}
    content = body["messages"][-1]["content"]
    text = content.partition("\n\n")[2] if isinstance(content, str) else "a page"
    return {"content": f"<answer>{text}</answer>"}


async def complete(request):
    body = json.loads(await request.read())
    message = {"role": "assistant", **answer(body)}
    if body.get("stream"):
        return await stream(request, message)
    await asyncio.sleep(LATENCY)
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return web.json_response(ENVELOPE | {"object": "chat.completion", "choices": [choice], "usage": USAGE})


def event(**fields):
    return f"data: {json.dumps(ENVELOPE | {'object': 'chat.completion.chunk', **fields})}\n\n".encode()


@cache  # the server shares the machine with what it measures
def text_event(piece):
    return event(choices=[{"index": 0, "delta": {"content": piece}, "finish_reason": None}])


async def stream(request, message):
    """Each chunk has its own deadline, so that a late one does not delay the rest."""
    clock = asyncio.get_running_loop().time
    started, text = clock(), message["content"] or ""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(event(choices=[{"index": 0, "delta": message | {"content": ""}}]))
    for number in range(CHUNKS):
        share = FIRST_TOKEN_SHARE + (1 - FIRST_TOKEN_SHARE) * number / (CHUNKS - 1)
        await asyncio.sleep(started + LATENCY * share - clock())
        start, end = (math.ceil(len(text) * each / CHUNKS) for each in (number, number + 1))
        await response.write(text_event(text[start:end]))
    last = event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])
    await response.write_eof(last + event(choices=[], usage=USAGE) + b"data: [DONE]\n\n")
    return response


async def main():
    app = web.Application(client_max_size=2**27)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # ends with the process that started it


asyncio.run(main())
