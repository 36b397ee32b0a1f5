"""Notices a 200 that is not the model's answer to the whole prompt."""

import re

from cutscore.core.messages import images_in, parts_of
from cutscore.core.types import Example, Usage

# Tokenizers split at least at words, so their count is a floor under the number of tokens.
_WORD = re.compile(r"\w+")
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]+")
_SAFE_SHARE = 0.75
_FEWEST_IMAGE_TOKENS = 48


def server_warning(example: Example, usage: Usage | None, finish_reason: str | None) -> str | None:
    if finish_reason == "content_filter":
        return "the server's content filter ended the response, which is scored as it came"
    if usage is None or not usage.prompt_tokens:
        return None
    text = " ".join(p.get("text", "") for message in example.messages for p in parts_of(message) if isinstance(p, dict))
    images = sum(1 for _ in images_in(example.messages))
    if images and usage.prompt_tokens < len(_WORD_OR_MARK.findall(text)) + _FEWEST_IMAGE_TOKENS * images:
        return "prompt_tokens is too low to include the image: the server may have dropped it"
    if usage.prompt_tokens < _SAFE_SHARE * len(_WORD.findall(text)):
        return "prompt_tokens is too low for the prompt: the server may have cut it to fit its context"
    return None
