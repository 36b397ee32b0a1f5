"""Decides what a chat completion amounts to: a response to score, or a failure."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any

from cutscore.core.escaping import one_line
from cutscore.core.finish_reasons import MALFORMED_CALL, ending_of
from cutscore.core.redaction import redacted_error
from cutscore.core.types import Message, Response, Usage
from cutscore.models.json_paths import at, list_at, words_in
from cutscore.models.model import AttemptError, Prompt, TemporaryError
from cutscore.models.refusals import Circumstance, find_rule, finish_reason_in
from cutscore.models.tool_calls import completed_calls, fits_journal, is_call_list, read_calls, sends_back_broken_call
from cutscore.models.usage import read_usage

_NUMBER = re.compile(r"\d+(\.\d+)?([eE]-\d+)?")
_LONGEST_MALFORMED_CALL = 2_000
_LONGEST_MODEL_NAME = 500


def read_answer(
    status: int, headers: Mapping[str, str], body: Any, prompt: Prompt, *, answered_before: bool
) -> Response | AttemptError:
    """What a server's answer amounts to. `body` is its JSON, or else its text."""
    body = body[0] if isinstance(body, list) and body else body  # Gemini's errors
    usage = read_usage(at(body, "usage"), _number(headers.get("x-litellm-response-cost")) if status < 300 else None)
    lead = "HTTP 200 without a completion"
    if status >= 300:
        error, lead = body, f"HTTP {status}"
    elif (error := _error_in(body)) and not _reports_malformed_call(at(body, "choices", 0)):
        if re.fullmatch(r"[45][0-9][0-9]", code := str(at(error, "code"))):
            status, lead = int(code), f"{lead}, but with error {code}"
    else:
        return read_completion(body, prompt.messages, lead, usage)
    said = error if isinstance(error, str) else json.dumps(error)
    if reason := finish_reason_in(status, said, has_tools=bool(prompt.tools)):
        attempted = at(error, "error", "failed_generation") or at(error, "failed_generation") or words_in(error)
        return _without_message(reason, attempted, prompt.messages, usage)
    wait = _retry_after(headers)
    circumstances: dict[Circumstance, bool] = {
        "never answered": not answered_before,
        "names a wait": wait is not None,
        "broken call sent back": sends_back_broken_call(prompt.messages),
    }
    rule = find_rule(status, said, circumstances)
    failure = rule.kind(f"{lead}: {words_in(error)}", advice=rule.advice, retry_after=wait, usage=usage)
    failure.status = status
    return failure


def read_completion(
    body: Any, conversation: Sequence[Message], lead: str, usage: Usage | None
) -> Response | AttemptError:
    """The response in a completion, whose finish reason may be absent or unknown. `lead` begins a failure's words."""
    choice = at(body, "choices", 0)
    reason = at(choice, "finish_reason")
    if _reports_malformed_call(choice):
        return _without_message(MALFORMED_CALL, "the server could not read it", conversation, usage)
    if error := _error_in(body):
        return TemporaryError(f"{lead}: {words_in(error)}", usage=usage)
    if ending_of(reason) == "failed":
        return TemporaryError(f"{lead}: the finish reason is {reason}", usage=usage)
    response = _response(_first_message(body), reason, conversation, usage, at(body, "model"))
    if not response or (response.finish_reason is None and not response.text and not response.tool_calls):
        return TemporaryError(f"{lead}: {words_in(body)}", usage=usage)
    return response


def _error_in(body: Any) -> Any:
    return at(body, "error") or at(body, "choices", 0, "error")


def _reports_malformed_call(choice: Any) -> bool:
    """Whether it ends with Gemini's word for a malformed call, which gateways put in either place."""
    return any(MALFORMED_CALL in str(at(choice, name)).lower() for name in ("finish_reason", "native_finish_reason"))


def _without_message(reason: str, attempted: Any, conversation: Sequence[Message], usage: Usage | None) -> Response:
    """The response of a model whose output the server withheld. A malformed call is a call that matches no target."""
    calls = []
    if reason == MALFORMED_CALL:
        arguments = f"malformed: {one_line(redacted_error(str(attempted)), _LONGEST_MALFORMED_CALL)}"
        calls = [{"type": "function", "function": {"name": "", "arguments": arguments}}]
    response = _response({"content": None, "tool_calls": calls}, reason, conversation, usage, None)
    assert response
    return response


def _first_message(body: Any) -> Any:
    """The first choice's message, with its calls under `tool_calls`.

    Gateways may put them in further choices, or in the older `function_call`. Snowflake sends a blank one for none.
    """
    message = at(body, "choices", 0, "message")
    if not isinstance(message, dict) or not isinstance(message.get("tool_calls") or [], list):
        return message
    older = [{"type": "function", "function": message["function_call"]}] if message.get("function_call") else []
    further = [call for choice in list_at(body, "choices")[1:] for call in list_at(choice, "message", "tool_calls")]
    others = {name: value for name, value in message.items() if name not in ("function_call", "tool_calls")}
    for given in (list_at(message, "tool_calls"), older, further):
        if calls := [call for call in given if not _is_blank(call)]:
            return others | {"tool_calls": calls}
    return others


def _is_blank(call: Any) -> bool:
    function = at(call, "function")
    return isinstance(function, dict) and not call.get("id") and not any(function.values())


def _response(
    message: Any, reason: Any, conversation: Sequence[Message], usage: Usage | None, served: Any
) -> Response | None:
    """The response that a message stands for. None if the message has no form that we know."""
    if not isinstance(message, dict) and ending_of(reason) not in ("filtered", "cut off"):
        return None
    content, calls = at(message, "content"), at(message, "tool_calls") or []
    parts, text = list_at(content), _text(content)
    if refusal := at(message, "refusal") or next(filter(None, (at(part, "refusal") for part in parts)), None):
        reason = reason if ending_of(reason) == "filtered" else "refusal"
        text = text or _text(refusal)
    if text is None or not is_call_list(calls):
        return None
    if calls:
        calls = completed_calls(calls, conversation)
        message = {**message, "tool_calls": calls}
    thoughts = "".join(_text(at(part, "thinking")) or "" for part in parts)
    reasonings = (at(message, "reasoning_content"), at(message, "reasoning"), thoughts)
    return Response(
        text=text,
        reasoning=next((each for each in reasonings if each and isinstance(each, str)), None),
        finish_reason=None if reason is None else str(reason),
        served_model=served[:_LONGEST_MODEL_NAME] if isinstance(served, str) else None,
        usage=usage,
        tool_calls=read_calls(calls) or (),
        messages=[{"role": "assistant", **message}] if _must_be_kept(message) else (),
    )


def _must_be_kept(message: Any) -> bool:
    """Whether it says more than its text, for some providers refuse the next turn unless all of it comes back."""
    if not isinstance(message, dict):
        return False
    extras = (value for name, value in message.items() if name not in ("role", "content"))
    says_more = (
        any(value not in (None, "", [], {}) for value in extras)
        or isinstance(message.get("content"), list)
        or message.get("reasoning_content") == ""  # DeepSeek
    )
    return says_more and fits_journal(message)


def _text(content: Any) -> str | None:
    """The text of a message's content. None if it has no form that we know."""
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        texts = [
            part.get("text") for part in content if part.get("type") in ("text", "output_text") or [*part] == ["text"]
        ]
    else:
        texts = ["" if content is None else content]
    return "".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None


def _number(text: str | None) -> float | None:
    return float(text) if text and _NUMBER.fullmatch(text) else None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if (seconds := _number(value := headers.get("retry-after", ""))) is not None:
        return seconds
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
