"""A response as the conversation that led to it."""

from typing import NamedTuple

from cutscore.core.messages import assistant_message, text_of
from cutscore.core.types import Response


class Turn(NamedTuple):
    role: str
    text: str


def turns_of(response: Response) -> list[Turn]:
    """Nothing for a response that is only its text."""
    if not (response.messages or response.tool_calls):
        return []
    turns, tools = [], {}
    for message in response.messages or [assistant_message(response)]:
        for call in message.get("tool_calls") or ():
            tools[str(call.get("id"))] = (call.get("function") or call).get("name")
        tool = tools.get(str(message.get("tool_call_id", "")))
        turns.append(Turn(f"tool {tool}" if tool else str(message.get("role")), text_of(message).strip()))
    # An app may list only what it retrieved.
    answer = response.text.strip()
    if answer and not any(role == "assistant" and text.startswith(answer) for role, text in turns):
        turns.append(Turn("assistant", answer))
    return [] if turns == [("assistant", answer)] else turns
