"""The markers with which models set their reasoning apart, where a server leaves it in the response."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class _Style:
    opens: str
    closes: str
    answer_from: tuple[str, ...] = ()
    answer_to: tuple[str, ...] = ()
    only_with: tuple[str, ...] = ("",)
    """The markers count only in a text that holds one of these."""


_STYLES = (
    _Style("<think>", "</think>"),  # DeepSeek, Qwen, Kimi K2
    _Style("[THINK]", "[/THINK]"),  # Mistral
    _Style("◁think▷", "◁/think▷"),  # older Kimi
    _Style("<mm:think>", "</mm:think>"),  # MiniMax M3
    _Style("<|channel>thought", "<channel|>"),  # Gemma 4
    _Style("<seed:think>", "</seed:think>"),  # Seed-OSS
    _Style("<thinking>", "</thinking>"),  # Amazon Nova
    _Style("<thought>", "</thought>"),  # EXAONE Deep
    _Style("<reasoning>", "</reasoning>"),  # Bedrock
    _Style(  # Kimi K3
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|>",
        answer_from=("<|open|>response<|sep|>",),
        answer_to=("<|close|>response<|sep|>", "<|close|>message<|sep|>"),
    ),
    _Style(  # Cohere
        "<|START_THINKING|>",
        "<|END_THINKING|>",
        answer_from=("<|START_RESPONSE|>", "<|START_TEXT|>"),
        answer_to=("<|END_RESPONSE|>", "<|END_TEXT|>"),
    ),
    _Style(  # gpt-oss. Without its special tokens a thought opens with `analysis`, which is too common a word to count.
        "<|channel|>analysis<|message|>",
        "<|end|>",
        answer_from=("<|channel|>final<|message|>", "<|channel|>final <|constrain|>json<|message|>", "assistantfinal"),
        answer_to=("<|return|>", "<|start|>", "<|channel|>"),
        only_with=("<|channel|>", "assistantfinal"),
    ),
)
_STYLE_OF = {
    marker: style for style in _STYLES for marker in (style.opens, style.closes, *style.answer_from, *style.answer_to)
}
_MARKER = re.compile("|".join(map(re.escape, sorted(_STYLE_OF, key=len, reverse=True))))
# Prompts ask for this tag too, often after the answer, so what stands before a whole block is kept.
_REASONING_BLOCK = re.compile(r"(?s)<reasoning>(?:(?!</?reasoning>).)*+</reasoning>")


def without_thoughts(text: str, reading: str = "") -> str:
    """What follows the last thought, up to any that is never closed. A style that `reading` names is plain text.

    A chat template may open the thought itself, so a closer counts alone.
    """
    if not _MARKER.search(text):
        return text
    if "reasoning>" not in reading:
        text = _REASONING_BLOCK.sub("", text)
    styles = [
        style
        for style in _STYLES
        if any(sign in text for sign in style.only_with) and style.opens not in reading and style.closes not in reading
    ]
    start, stop = 0, len(text)
    unclosed: list[_Style] = []
    answering = None  # gpt-oss ends an answer with the marker that closes a thought
    for match in _MARKER.finditer(text):
        marker, style = match[0], _STYLE_OF[match[0]]
        if style not in styles:
            continue
        if marker in style.answer_from or (marker == style.closes and style is not answering):
            del unclosed[unclosed.index(style) if style in unclosed else 0 :]
            answering = None if marker == style.closes else style
            if not unclosed:
                start, stop = match.end(), len(text)
        else:
            stop = min(stop, match.start())
            if marker == style.opens and style not in unclosed:
                unclosed.append(style)
                answering = None
    return text[start:stop]
