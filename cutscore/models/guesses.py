"""Refuses a response that may not be the model's whole answer to the whole prompt, unless the server is trusted."""

import base64
import io
import string
from collections.abc import Mapping
from typing import Any

from cutscore.core.finish_reasons import MAY_BE_UNFINISHED, WAY_PAST_A_GUESS, why_unscorable
from cutscore.core.messages import parts_of
from cutscore.core.types import Response, Usage
from cutscore.models.json_paths import at
from cutscore.models.model import AttemptError, NoEndingError, Prompt

# Tokenizers split at spaces and punctuation. In many scripts a word holds marks and joiners, which are no letters.
_PUNCTUATION = bytes(set(string.punctuation.encode()) - set(b"_'"))
_AS_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_SAFE_SHARE = 0.75
# Below these a count is a placeholder, or leaves out what was cached. No server has so small a context.
_FEWEST_BELIEVED = 25
_SMALLEST_CONTEXT = 500
_FEWEST_IMAGE_TOKENS = 48
_MOST_PIXELS_IN_A_TOKEN = 64 * 64
# The tersest way to show a tool is as a type: `type f = (_: {` `name?: string,` `}) => any;`
_TOKENS_AROUND_A_TOOL = 6
_TOKENS_AROUND_A_PARAMETER = 2


def check_ending(response: Response, *, trusts_server: bool) -> None:
    """Raise `AttemptError` if the finish reason is absent or unknown. An empty one is a habit, and is not retried."""
    if cause := why_unscorable(response.finish_reason, trusts_server=trusts_server):
        raise AttemptError(cause, usage=response.usage)
    if not response.finish_reason and not trusts_server:
        kind = NoEndingError if response.finish_reason is None else AttemptError
        raise kind(f"there is no finish reason, {MAY_BE_UNFINISHED}", usage=response.usage)


def check_prompt_size(prompt: Prompt, usage: Usage | None) -> None:
    """Raise `AttemptError` if the server's count of tokens shows that it left out a part of the prompt."""
    if usage and usage.prompt_tokens >= _FEWEST_BELIEVED and (loss := _loss(prompt, usage)):
        raise AttemptError(f"prompt_tokens is too low {loss}", advice=WAY_PAST_A_GUESS, usage=usage)


def _loss(prompt: Prompt, usage: Usage) -> str | None:
    """The words for what the server has left out, or None if it has counted enough."""
    counted = usage.prompt_tokens + usage.cached_tokens  # some leave those out of the count
    # A chat template may rightly leave out the reasoning in the assistant's earlier turns.
    parts = [part for message in prompt.messages if message.get("role") != "assistant" for part in parts_of(message)]
    images = [part for part in parts if part.get("type") == "image_url"]
    words = sum(_words(part.get("text")) for part in parts)
    if counted < _SAFE_SHARE * words:
        cut = "for the prompt: the server has cut it to fit its context, which must be made larger"
        return cut if counted >= _SMALLEST_CONTEXT else None
    spare = counted - words
    if images and spare < _FEWEST_IMAGE_TOKENS * len(images) and spare < sum(map(_fewest_image_tokens, images)):
        return "to include the image: the server has dropped it, as some do for a model that reads only text"
    if prompt.tools and spare < sum(map(_fewest_tool_tokens, prompt.tools)):
        return "to include the tools: the server has dropped them, as some do where the chat template has none"
    return None


def _fewest_image_tokens(part: Any) -> int:
    """The floor for one image, which has to be opened: some models spend only a few tokens on a small one."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(base64.b64decode(str(at(part, "image_url", "url")).partition(",")[2]))) as image:
            return min(image.width * image.height // _MOST_PIXELS_IN_A_TOKEN, _FEWEST_IMAGE_TOKENS)
    except (OSError, ValueError, Image.DecompressionBombError):  # such as a link, whose size we cannot know
        return 0


def _fewest_tool_tokens(tool: Mapping[str, Any]) -> int:
    if not isinstance(function := tool.get("function"), dict):
        return 0
    parameters = at(function, "parameters", "properties")
    names = list(parameters) if isinstance(parameters, dict) else []
    described = sum(map(_words, [function.get("name"), function.get("description"), *names]))
    return described + _TOKENS_AROUND_A_TOOL + _TOKENS_AROUND_A_PARAMETER * len(names)


def _words(text: Any) -> int:
    if not isinstance(text, str):
        return 0
    spaced = text.replace("\N{FULLWIDTH COMMA}", " ").replace("\N{IDEOGRAPHIC FULL STOP}", " ")
    return len(spaced.encode(errors="replace").translate(_AS_SPACES).split())
