"""Notices a response that is not the model's answer to the whole prompt."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cutscore.core.finish_reasons import ending_of, why_unscorable
from cutscore.core.images import Image
from cutscore.core.messages import parts_of
from cutscore.core.types import Example, Message, Usage

FEWEST_IMAGE_TOKENS = 48

# Tokenizers split at least at words, so their count is a floor under the number of tokens.
_WORD = re.compile(r"\w+")
_SAFE_SHARE = 0.75
# Below these a count is a placeholder, or leaves out what was cached. No server has so small a context.
_FEWEST_BELIEVED = 25
_SMALLEST_CONTEXT = 500
# The tersest way to show a tool is as a type: `type f = (_: {` `name?: string,` `}) => any;`
_TOKENS_AROUND_A_TOOL = 6
_TOKENS_AROUND_A_PARAMETER = 2


def server_warning(
    example: Example, usage: Usage | None, finish_reason: str | None, *, from_server: bool = False
) -> str | None:
    """What to say beside a scored case. An endpoint's response has passed these checks already, or it is an error."""
    if ending_of(finish_reason) == "filtered":
        return "the response was refused or ended by a content filter, and is scored as it came"
    if from_server:
        return None
    # A function or a file may have sent another prompt than the example's, so a low count proves nothing.
    return why_unscorable(finish_reason) or missing_part(example.messages, example.tools, usage)


def missing_part(
    messages: Sequence[Message],
    tools: Sequence[Mapping[str, Any]],
    usage: Usage | None,
    fewest_tokens_of: Callable[[Any], int] = lambda image: FEWEST_IMAGE_TOKENS,
) -> str | None:
    """What the server must have left out of the prompt, going by its own count of the tokens."""
    if usage is None or usage.prompt_tokens < _FEWEST_BELIEVED:
        return None
    counted = usage.prompt_tokens + usage.cached_tokens  # some leave those out of the count
    # A chat template may rightly leave out the reasoning in the assistant's earlier turns.
    parts = [part for message in messages if message.get("role") != "assistant" for part in parts_of(message)]
    images = [part for part in parts if isinstance(part, Image) or part.get("type") == "image_url"]
    words = sum(_words(part.get("text")) for part in parts if isinstance(part, Mapping))
    lead = "prompt_tokens is too low"
    if counted < _SAFE_SHARE * words:
        cut = f"{lead} for the prompt: the server has cut it to fit its context, which must be made larger"
        return cut if counted >= _SMALLEST_CONTEXT else None
    if images and counted < words + sum(map(fewest_tokens_of, images)):
        return f"{lead} to include the image: the server has dropped it, as some do for a model that reads only text"
    if tools and counted < words + sum(map(_fewest_tool_tokens, tools)):
        return f"{lead} to include the tools: the server has dropped them, as some do where the chat template has none"
    return None


def _fewest_tool_tokens(tool: Mapping[str, Any]) -> int:
    function = _members(tool.get("function"))
    parameters = _members(_members(function.get("parameters")).get("properties"))
    described = _words(function.get("name")) + _words(function.get("description")) + _words(" ".join(parameters))
    return described + _TOKENS_AROUND_A_TOOL + _TOKENS_AROUND_A_PARAMETER * len(parameters) if function else 0


def _members(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def _words(text: Any) -> int:
    return len(_WORD.findall(text)) if isinstance(text, str) else 0
