"""Notices a 200 that is not the model's answer to the whole prompt."""

import json
import re

from cutscore.core.escaping import one_line
from cutscore.core.finish_reasons import ending_of
from cutscore.core.messages import images_in, parts_of
from cutscore.core.types import Example, Usage

# Tokenizers split at least at words, so their count is a floor under the number of tokens.
_WORD = re.compile(r"\w+")
_WORD_OR_MARK = re.compile(r"\w+|[^\w\s]+")
_SAFE_SHARE = 0.75
_FEWEST_IMAGE_TOKENS = 48


def server_warning(
    example: Example, usage: Usage | None, finish_reason: str | None, *, from_server: bool = False
) -> str | None:
    # A function or a file owes no finish reason, unless its usage shows that it passes on a server's reply.
    warnings = (_ending_warning(finish_reason, owed=from_server or bool(usage)), _prompt_warning(example, usage))
    return "; ".join(filter(None, warnings)) or None


def _ending_warning(reason: str | None, *, owed: bool) -> str | None:
    if not reason:
        return "there is no finish reason, so the response may be unfinished" if owed else None
    if ending_of(reason) == "filtered":
        return "the server's content filter ended the response, which is scored as it came"
    if ending_of(reason) is None:
        return f"the finish reason is the unknown '{one_line(reason, 60)}', and the response is scored as it came"
    return None


def _prompt_warning(example: Example, usage: Usage | None) -> str | None:
    if usage is None or not usage.prompt_tokens:
        return None
    text = " ".join(p.get("text", "") for message in example.messages for p in parts_of(message) if isinstance(p, dict))
    images = sum(1 for _ in images_in(example.messages))
    if images and usage.prompt_tokens < len(_WORD_OR_MARK.findall(text)) + _FEWEST_IMAGE_TOKENS * images:
        return "prompt_tokens is too low to include the image: the server may have dropped it"
    if usage.prompt_tokens < _SAFE_SHARE * len(_WORD.findall(text)):
        return "prompt_tokens is too low for the prompt: the server may have cut it to fit its context"
    # llama.cpp leaves them out, without a word, where the chat template has no place for them.
    tool_words = len(_WORD.findall(json.dumps(example.tools, ensure_ascii=False)))
    if example.tools and usage.prompt_tokens < len(_WORD.findall(text)) + _SAFE_SHARE * tool_words:
        return "prompt_tokens is too low to include the tools: the server may have dropped them"
    return None
