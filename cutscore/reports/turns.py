"""A conversation, turn by turn: the one that led to a response, or the calls that an app made."""

import json
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cutscore.core.escaping import as_text
from cutscore.core.messages import assistant_message, text_of
from cutscore.core.types import Message, Response
from cutscore.reports.wording import seconds, token_counts
from cutscore.runs.app_calls import AppCall, with_prompts

# The chat format has no field for a tool's failure, so it is known by how its text starts.
_TOOL_ERROR = re.compile(r'(?:\w*(?:error|exception):|traceback \(|\{\s*"error":(?!\s*(?:null|false|"")))', re.I)


class Turn(NamedTuple):
    """One message, or one call to a tool."""

    kind: Literal["assistant", "other", "call", "result", "error"]
    name: str
    """The message's role, or for the last three kinds the tool."""
    text: str

    @property
    def title(self) -> str:
        return {"call": "call to ", "result": "result of ", "error": "error from "}.get(self.kind, "") + self.name


def turns_of(response: Response) -> list[Turn]:
    """The response's turns, with one for each call to a tool. A response that is only its text has none."""
    if not (response.messages or response.tool_calls):
        return []
    turns: list[Turn] = []
    tools: dict[str, str] = {}
    for message in response.messages or [assistant_message(response)]:
        role, calls = str(message.get("role")), message.get("tool_calls") or ()
        text = text_of({"content": message.get("content")}).strip()
        if role == "tool":
            tool = tools.get(str(message.get("tool_call_id"))) or str(message.get("name") or "a tool")
            turns.append(Turn("error" if message.get("is_error") or _TOOL_ERROR.match(text) else "result", tool, text))
        elif text or not calls:
            turns.append(Turn("assistant" if role == "assistant" else "other", role, text))
        for call in calls:
            function = call.get("function") or call
            tools[str(call.get("id"))] = tool = str(function.get("name"))
            turns.append(Turn("call", tool, as_text(function.get("arguments"))))
    # An app may list only what it retrieved.
    answer = Turn("assistant", "assistant", response.text.strip())
    if answer.text and not any(turn.kind == "assistant" and turn.text.startswith(answer.text) for turn in turns):
        turns.append(answer)
    return [] if turns == [answer] else turns


def turns_of_calls(calls: Sequence[AppCall]) -> list[Turn]:
    """An app's calls as one conversation: each call's heading, the messages that it added, and its reply."""
    messages: list[Message] = []
    shown: dict[str, str] = {"system": "", "tools": ""}
    for number, call in enumerate(with_prompts(calls), 1):
        messages.append({"role": f"call {number}: {_heading(call)}"})
        if request := call.request:
            tools = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in request.tools or ())
            for role, text in {"system": request.system or "", "tools": tools}.items():
                if text != shown[role]:
                    messages.append({"role": role, "content": text or "(none)"})
                    shown[role] = text
            messages += request.messages
        if call.reply:
            messages.append(call.reply)
    return turns_of(Response(text="", messages=messages))


def _heading(call: AppCall) -> str:
    parts = [call.model, seconds(call.seconds)]
    if call.error:
        parts.append(f"no reply: {call.error}")
    elif call.usage:
        parts.append(token_counts(call.usage))
    if call.finish_reason:
        parts.append(f"ended with {call.finish_reason}")
    if call.request and call.request.repeats:
        parts.append(f"goes on from call {(call.request.follows or 0) + 1}")
    return ", ".join(filter(None, parts))
