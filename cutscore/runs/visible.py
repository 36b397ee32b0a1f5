"""What a judge is shown of a response, and so what the people who check it are shown."""

from dataclasses import replace

from cutscore.core.messages import assistant_message, parts_of, text_of
from cutscore.core.types import Message, Response
from cutscore.metrics.parsers import final_text


def visible_messages(response: Response) -> list[Message]:
    """All that followed the example's messages, without reasoning. The last is the response itself."""
    messages = [_without_reasoning(message) for message in response.messages]
    text = (final_text(response.text) or "").strip()
    if messages and messages[-1].get("role") == "assistant" and messages[-1]["content"] == text:
        return messages
    shown_calls = sum(len(message.get("tool_calls") or ()) for message in messages)
    return [*messages, assistant_message(replace(response, text=text, tool_calls=response.tool_calls[shown_calls:]))]


def is_empty(response: Response) -> bool:
    """Whether the judge would be shown no text and no tool call as the response."""
    text = text_of(visible_messages(response)[-1])
    return not (response.tool_calls or any(each.isprintable() and each != " " for each in text))


def visible_context(response: Response) -> str:
    """The texts that the answer should rest on, numbered if there are several."""
    texts = [text.strip() for text in response.context]
    if len(texts) > 1 and any(texts):
        return "\n\n".join(f"[{number}] {text}" for number, text in enumerate(texts, 1))
    return "".join(texts)


def _without_reasoning(message: Message) -> Message:
    if message.get("role") != "assistant":
        return message
    text = "".join(str(part.get("text")) for part in parts_of(message) if part.get("type") == "text")
    return {**message, "content": (final_text(text) or "").strip()}
