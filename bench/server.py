"""A loopback endpoint that copies each prompt's text after a fixed wait. Usage: server.py SECONDS; prints its URL."""

import asyncio
import json
import sys

from aiohttp import web


async def complete(request):
    content = json.loads(await request.read())["messages"][-1]["content"]
    await asyncio.sleep(float(sys.argv[1]))
    text = content.partition("\n\n")[2] if isinstance(content, str) else "a page"
    message = {"role": "assistant", "content": f"<answer>{text}</answer>"}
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
