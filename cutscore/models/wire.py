"""The format of chat completions: writes a request's body and reads an answer, with no I/O."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from email.utils import parsedate_to_datetime
from typing import Any

from cutscore.core.finish_reasons import ending_of, has_failed
from cutscore.core.types import Message, Response, Usage
from cutscore.models.address import Answer
from cutscore.models.model import AttemptError, Prompt, TemporaryError, TooLargeError
from cutscore.models.refusals import find_rule
from cutscore.models.tool_calls import fits_journal, is_call_list, read_calls, with_ids

_RENAME = re.compile(rb"(?=.*max_completion_tokens)(?!.*(too large|context))", re.DOTALL)
_NUMBER = re.compile(r"\d+(\.\d+)?")
_LARGEST_FIGURE = 2**53


def request_body(settings: Mapping[str, Any], prompt: Prompt) -> bytes:
    tools = {"tools": prompt.tools} if prompt.tools else {}
    return json.dumps({**settings, "messages": prompt.messages, **tools}).encode()


def corrected_settings(settings: Mapping[str, Any], answer: Answer) -> Mapping[str, Any] | None:
    """The settings to send instead, if the server asks for `max_tokens` by its newer name."""
    if answer.status == 400 and "max_tokens" in settings and _RENAME.match(answer.body):
        return {"max_completion_tokens" if key == "max_tokens" else key: value for key, value in settings.items()}
    return None


def read_answer(
    answer: Answer, conversation: Sequence[Message] = (), *, answered_before: bool
) -> Response | AttemptError:
    text = answer.body.decode(errors="replace")
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        body = text
    body = body[0] if isinstance(body, list) and body else body  # Gemini's errors
    if answer.status >= 300:
        return _refusal(answer.status, f"HTTP {answer.status}: {_words(body)}", text, answer, answered_before)
    if not answer.whole:
        return TooLargeError()
    lead = "HTTP 200 without a completion"
    if error := _error_in(body):
        code = str(_at(error, "code"))
        status = int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 200
        lead = lead if status == 200 else f"{lead}, but with error {status}"
        failure = _refusal(status, f"{lead}: {_words(error)}", json.dumps(error), answer, answered_before)
        failure.usage = _usage(_at(body, "usage"))
        return failure
    return read_completion(body, conversation, lead, answer.seconds)


def read_completion(
    body: Any, conversation: Sequence[Message], lead: str, seconds: float | None = None
) -> Response | AttemptError:
    """`lead` begins the words of a failure."""
    choice, usage = _at(body, "choices", 0), _usage(_at(body, "usage"))
    if error := _error_in(body):
        failure = TemporaryError(f"{lead}: {_words(error)}")
    elif has_failed(reason := _at(choice, "finish_reason")):
        failure = TemporaryError(f"{lead}: the finish reason is {reason}")
    elif response := _response(choice, conversation, usage, seconds):
        return response
    else:
        failure = TemporaryError(f"{lead}: {_words(body)}")
    failure.usage = usage
    return failure


def _error_in(body: Any) -> Any:
    return _at(body, "error") or _at(body, "choices", 0, "error")


def _refusal(status: int, message: str, said: str, answer: Answer, answered_before: bool) -> AttemptError:
    wait = _retry_after(answer.headers)
    rule = find_rule(status, said, answered_before=answered_before, names_wait=wait is not None)
    return rule.kind(message, advice=rule.advice, retry_after=wait)


def _response(
    choice: Any, conversation: Sequence[Message], usage: Usage | None, seconds: float | None
) -> Response | None:
    message, reason = _at(choice, "message"), _at(choice, "finish_reason")
    if not isinstance(message, dict) and ending_of(reason) not in ("filtered", "cut off"):
        return None
    content = _at(message, "content") or _at(message, "refusal") or _at(message, "content")
    calls = _at(message, "tool_calls") or []
    if not is_call_list(calls) or (content is None and reason is None and not calls):
        return None
    if calls:
        calls = with_ids(calls, conversation)
        message = {**message, "tool_calls": calls}
    text = _text(content)
    if text is None:
        return None
    parts = content if isinstance(content, list) else ()
    thoughts = "".join(_text(_at(part, "thinking")) or "" for part in parts)
    reasonings = (_at(message, "reasoning_content"), _at(message, "reasoning"), thoughts)
    return Response(
        text=text,
        reasoning=next((each for each in reasonings if each and isinstance(each, str)), None),
        finish_reason=None if reason is None else str(reason),
        usage=usage,
        latency=seconds,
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
    """None if the content has no form that we know."""
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        texts = [part.get("text") for part in content if part.get("type") == "text"]
    else:
        texts = ["" if content is None else content]
    return "".join(map(str, texts)) if all(isinstance(text, str) for text in texts) else None


def _usage(usage: Any) -> Usage | None:
    def figure(*path: str) -> Any:
        value = _at(usage, *path)
        return value if type(value) in (int, float) and 0 <= value < _LARGEST_FIGURE else None

    prompt, completion, total = figure("prompt_tokens"), figure("completion_tokens"), figure("total_tokens")
    if prompt is None or (completion is None and total is None):
        return None
    if not (prompt or completion or total) and figure("cost") is None:  # as servers say that they do not count
        return None
    unlisted = max((total or 0) - prompt - (completion or 0), 0)  # Gemini counts thoughts only in the total
    thoughts = 0 if completion is None else unlisted
    return Usage(
        prompt_tokens=int(prompt),
        completion_tokens=int((completion or 0) + unlisted),
        cached_tokens=int(figure("prompt_tokens_details", "cached_tokens") or figure("prompt_cache_hit_tokens") or 0),
        reasoning_tokens=int(figure("completion_tokens_details", "reasoning_tokens") or thoughts),
        cost=None if (cost := figure("cost")) is None else float(cost),
    )


def _at(value: Any, *path: str | int) -> Any:
    """What lies at this path in a JSON value, or None."""
    try:
        for step in path:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value


def _words(said: Any) -> str:
    """What the server said, out of whichever envelope it uses."""
    for key in ("error", "detail", "message"):
        said = _at(said, key) or said
    return str(said).strip() or "(an empty body)"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    if _NUMBER.fullmatch(value := headers.get("retry-after-ms", "")):
        return float(value) / 1000
    if _NUMBER.fullmatch(value := headers.get("retry-after", "")):
        return float(value)
    try:
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
