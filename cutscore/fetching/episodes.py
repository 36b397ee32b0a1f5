"""Joins the turns of an episode into one response."""

from collections.abc import Sequence
from dataclasses import fields, replace

from cutscore.core.finish_reasons import TURN_LIMIT, is_cut_off
from cutscore.core.messages import assistant_message
from cutscore.core.types import Message, Response, Usage


def messages_of(turn: Response) -> list[Message]:
    """What a turn adds to the conversation. Providers demand their own message back as they sent it."""
    if turn.messages and turn.messages[-1].get("role") == "assistant":
        return list(turn.messages)
    return [*turn.messages, assistant_message(turn)]


def join_turns(turns: Sequence[Response], messages: Sequence[Message], *, wants_more: bool) -> Response:
    """The episode as one response. A field that is not named here is the last turn's."""
    reasons = [turn.finish_reason for turn in turns]
    latencies = [turn.latency for turn in turns if turn.latency is not None]
    return replace(
        turns[-1],
        ttft=turns[0].ttft,
        finish_reason=TURN_LIMIT if wants_more else next(filter(is_cut_off, reasons), reasons[-1]),
        usage=_total([turn.usage for turn in turns]),
        latency=sum(latencies) if len(latencies) == len(turns) else None,
        tool_calls=[call for turn in turns for call in turn.tool_calls],
        messages=messages,
    )


def _total(usages: Sequence[Usage | None]) -> Usage | None:
    """A sum with a part missing would pass for the whole."""
    if not all(usages):
        return None
    columns = {field.name: [getattr(usage, field.name) for usage in usages] for field in fields(Usage)}
    return Usage(**{name: sum(values) for name, values in columns.items() if None not in values})
