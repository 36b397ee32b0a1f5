"""An OpenAI-compatible server on loopback whose behaviour a test sets."""

import asyncio
import inspect
import json
import threading

from aiohttp import web


def completion(content, *, finish_reason="stop", prompt_tokens=5000, **message):
    return web.json_response(
        {
            "choices": [
                {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
            ],
            "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 7},
        }
    )


def tool_call(name, arguments, *, id="call"):
    """For a completion's `tool_calls`. Arguments that are text are sent as they are."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def refusal(status, message, *, headers=None, **details):
    return web.json_response({"error": {"message": message, **details}}, status=status, headers=headers)


def last_text(body):
    content = body["messages"][-1]["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def perfect_copy(body):
    """The right answer to a verbatim-copy prompt, whose text follows its first blank line."""
    return "<answer>" + last_text(body).partition("\n\n")[2] + "</answer>"


class ModelServer:
    """`reply(body)`, sync or async, gives the response's text, an aiohttp response, or None to drop the connection."""

    def __init__(self):
        self.reply = perfect_copy
        self.latency = 0
        self.bodies = []
        self.headers = []
        self.in_flight = self.most_in_flight = 0

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._handle)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        self.options = ["--eval-model=m", f"--eval-base-url={self.url}"]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def options_beside(self, args):
        """A run takes one model, so ours is left out where `args` name another."""
        names_model = any(str(word).startswith("--eval-model") for word in args)
        return self.options[names_model:]

    async def _handle(self, request):
        body = await request.json()
        self.bodies.append(body)
        self.headers.append(request.headers)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.latency)
            reply = self.reply(body)
            if inspect.isawaitable(reply):
                reply = await reply
        finally:
            self.in_flight -= 1
        if reply is None:
            request.transport.abort()
            return web.Response()
        return completion(reply) if isinstance(reply, str) else reply
