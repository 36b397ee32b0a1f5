"""A loopback endpoint that gives the right answer after a fixed wait. Usage: server.py SECONDS; prints its URL."""

import asyncio
import json
import sys

from aiohttp import web

TURNS = 4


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
    message = {"role": "assistant", **answer(json.loads(await request.read()))}
    await asyncio.sleep(float(sys.argv[1]))
    return web.json_response(
        {
            "id": "bench",
            "object": "chat.completion",
            "created": 0,
            "model": "bench",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 900, "completion_tokens": 50, "total_tokens": 950},
        }
    )


async def main():
    app = web.Application(client_max_size=2**27)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # ends with the process that started it


asyncio.run(main())
