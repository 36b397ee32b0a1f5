"""The calls that a case's app made, as one conversation."""

import json
from collections.abc import Sequence

from cutscore.core.types import Message, Response
from cutscore.reports.turns import Turn, turns_of
from cutscore.reports.wording import seconds, token_counts
from cutscore.runs.app_calls import AppCall, with_prompts


def conversation_of(calls: Sequence[AppCall]) -> list[Turn]:
    """Each call's heading, what it added to the conversation, and its reply."""
    messages: list[Message] = []
    shown: dict[str, str] = {"system": "", "tools": ""}
    for number, call in enumerate(with_prompts(calls), 1):
        messages.append({"role": f"call {number}: {_heading(call)}"})
        if request := call.request:
            tools = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in request.tools or ())
            prompts = {"system": request.system or "", "tools": tools}
            messages += [
                {"role": role, "content": text or "(none)"} for role, text in prompts.items() if text != shown[role]
            ]
            messages += request.messages
            shown = prompts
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
