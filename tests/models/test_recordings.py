"""Real exchanges with 14 providers, served again on loopback.

What each should amount to is read from it by plain code here, which shares nothing with the product.
"""

import json

import pytest
from aiohttp import web

from cutscore.core.types import Response
from cutscore.models.model import AttemptError, FatalError, Prompt, RefusedError
from cutscore.models.returned import read_returned
from tests.models.attempts import ask
from tests.models.test_tool_calls import journalled
from tests.support.protocols import ProtocolServer

PROVIDERS = {
    "anthropic": 23,
    "chatgpt": 8,
    "copilot": 25,
    "deepseek": 23,
    "doubleword": 22,
    "groq": 22,
    "llamacpp": 24,
    "mistral": 22,
    "mistralrs": 8,
    "openai": 44,
    "openrouter": 24,
    "perplexity": 8,
    "venice": 19,
    "xai": 21,
}
ENDINGS = {
    **dict.fromkeys(["stop", "tool_calls", "completed", "end_turn", "tool_use", "stop_sequence"], "finished"),
    **dict.fromkeys(["length", "max_tokens", "max_output_tokens"], "cut off"),
    **dict.fromkeys(["refusal", "content_filter"], "filtered"),
}
# A wrong key, model or server stops the run, a long prompt is its case's error, and the rest may be either.
REFUSALS = {
    FatalError: ["API Key", "API key", "Forbidden", "does not exist", "not found", "not a valid model", "--jinja"],
    AttemptError: ["exceeds the available context"],
}


def events_in(body):
    return [json.loads(line[5:]) for line in body.split("\n") if line.startswith("data:") and "[DONE]" not in line]


def call(name, arguments):
    try:
        return name, json.loads(arguments or "{}") or {}
    except ValueError:
        return name, None


def text_in(content):
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] in ("text", "output_text"))
    return content or ""


def chat_says(chunks):
    """The text, calls, finish reason, prompt tokens and all tokens of a completion's chunks, or of a whole one."""
    text, calls, reason, usage = "", {}, None, None
    for chunk in chunks:
        usage = chunk.get("usage") or usage
        for choice in chunk.get("choices", ()):
            if choice.get("index"):
                continue
            message = choice["message" if len(chunks) == 1 else "delta"]
            text += text_in(message.get("content")) + text_in(message.get("refusal"))
            if reason != "refusal":
                reason = "refusal" if message.get("refusal") else choice.get("finish_reason") or reason
            for number, piece in enumerate(message.get("tool_calls") or ()):
                joined = calls.setdefault(number if len(chunks) == 1 else piece["index"], {"name": "", "arguments": ""})
                for key in joined:
                    joined[key] += piece["function"].get(key) or ""
    tokens = usage and (usage["prompt_tokens"], usage["total_tokens"])
    return text, [call(**each) for each in calls.values()], reason, tokens


def responses_says(events):
    whole = events[-1].get("response", events[-1])
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"] or whole["output"]
    texts = [
        text_in(item["content"]) for item in items if item["type"] == "message" and item.get("phase") != "commentary"
    ]
    calls = [call(item["name"], item["arguments"]) for item in items if item["type"] == "function_call"]
    reason = (whole.get("incomplete_details") or {}).get("reason") or whole["status"]
    return "\n\n".join(texts), calls, reason, (whole["usage"]["input_tokens"], whole["usage"]["total_tokens"])


def final_message(events):
    """What Anthropic's client makes of a stream, and so what a user's function returns."""
    message, inputs = events[0]["message"], {}
    for event in events:
        if event["type"] == "content_block_start":
            message["content"].append(event["content_block"])
            inputs[event["index"]] = ""
        elif event["type"] == "content_block_delta":
            inputs[event["index"]] += event["delta"].get("partial_json", "")
            for name in {"text", "thinking"} & event["delta"].keys():
                message["content"][-1][name] += event["delta"][name]
        elif event["type"] == "content_block_stop" and inputs[event["index"]]:
            message["content"][-1]["input"] = json.loads(inputs[event["index"]])
        elif event["type"] == "message_delta":
            message |= event["delta"] | {"usage": message["usage"] | event["usage"]}
    return message


def anthropic_says(message):
    calls = [(block["name"], block["input"]) for block in message["content"] if block["type"] == "tool_use"]
    prompt = sum(count for name, count in message["usage"].items() if name.endswith("input_tokens"))
    tokens = (prompt, prompt + message["usage"]["output_tokens"])
    return text_in(message["content"]), calls, message["stop_reason"], tokens


def served_again(exchange, server):
    """What the product makes of the answer, where it has sent the same prompt under the same cap."""
    request = exchange["request"]
    server.speaks_responses, server.streams = exchange["path"].endswith("responses"), bool(request.get("stream"))
    if server.speaks_responses:
        prompt = Prompt(
            [{"role": "user", "content": text} for text in user_texts(request["input"])], request.get("tools") or ()
        )
    else:
        prompt = Prompt(request["messages"], request.get("tools") or ())
    headers = {"Content-Type": exchange["content_type"]} if exchange["content_type"] else {}
    server.verbatim = web.Response(status=exchange["status"], body=exchange["body"].encode(), headers=headers)
    caps = {name: value for name, value in request.items() if name.startswith("max_") and name.endswith("_tokens")}
    return ask(server, "", prompt, sampling=caps)


def user_texts(items):
    if isinstance(items, str):
        return [items]
    contents = [item["content"] for item in items if item.get("role") in ("user", "system")]
    return [each if isinstance(each, str) else " ".join(part.get("text", "") for part in each) for each in contents]


class Replay(ProtocolServer):
    async def _route(self, request):
        await request.content.read()
        return self.verbatim


def read_and_expected(exchange, server):
    body, is_anthropic = exchange["body"], exchange["provider"] == "anthropic"
    if exchange["status"] != 200:
        if is_anthropic:  # its client raises, so only its words could reach us, through a gateway
            exchange = exchange | {"request": {"messages": []}}
        kind = next((kind for kind, words in REFUSALS.items() if any(each in body for each in words)), RefusedError)
        return type(served_again(exchange, server)), FatalError if exchange["status"] == 404 else kind
    events = events_in(body) if exchange["request"].get("stream") else [json.loads(body)]
    if is_anthropic:
        message = final_message(events) if len(events) > 1 else events[0]
        outcome, (text, calls, reason, tokens) = read_returned(message, ()), anthropic_says(message)
    else:
        outcome = served_again(exchange, server)
        text, calls, reason, tokens = (responses_says if server.speaks_responses else chat_says)(events)
    return gist(outcome), (text, calls, ENDINGS.get(reason, reason), tokens)


def gist(outcome):
    if not isinstance(outcome, Response):
        return repr(outcome)
    response = journalled(outcome)
    usage = response.usage
    tokens = usage and (usage.prompt_tokens, usage.prompt_tokens + usage.completion_tokens)
    return response.text, [(each.name, each.arguments) for each in response.tool_calls], response.ending, tokens


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_exchange_is_read_as_it_was_meant(reference_data, provider):
    with (reference_data / "recordings/exchanges.jsonl").open(encoding="utf-8") as file:
        exchanges = [each for each in map(json.loads, file) if each["provider"] == provider]
    assert len(exchanges) == PROVIDERS[provider]
    with Replay("chat") as server:
        pairs = [(exchange["source"], *read_and_expected(exchange, server)) for exchange in exchanges]
    assert [pair for pair in pairs if pair[1] != pair[2]] == []
