"""What each refusal that providers are known to send means for the run."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from typing import Literal

from cutscore.core.finish_reasons import MALFORMED_CALL
from cutscore.models.model import (
    AttemptError,
    BrokenCallSentBackError,
    FatalError,
    RateLimitError,
    RefusedError,
    TemporaryError,
    TimedOutError,
)

STREAMING_ADVICE = "a gateway may give up on a silent connection, which --eval-stream avoids"
CONTRADICTION = "the server's stream contradicts itself"

_ANY = range(1000)
# Errors that report what the model wrote, with the finish reason that each stands for. Asking again would pick the
# model's best attempt.
_MODELS_OWN = (
    ({200, 400, 500}, "error parsing tool call", MALFORMED_CALL),  # Ollama
    ({200, 500}, "Failed to parse input at pos|does not match the expected peg-", MALFORMED_CALL),  # llama.cpp
    ({200, 400}, "tool_use_failed", MALFORMED_CALL),  # Groq
    ({200, 400}, "Could not finish the message because max_tokens", "length"),  # OpenAI, Azure
)
# Ollama's, for Qwen and GLM. Of a request with no tools, such common words say something else.
_UNPARSED_CALL = re.compile("XML syntax error on line|failed to parse (JSON|XML):")

Circumstance = Literal["never answered", "names a wait", "broken call sent back"]
"""The server has given no response yet; it names a time to wait; the request holds a call with broken arguments."""


@dataclass(frozen=True)
class Rule:
    """The kind of failure that a refusal is, if it has one of the statuses and holds the pattern."""

    kind: type[AttemptError]
    statuses: Container[int]
    pattern: str = ""
    """Searched for in the error's JSON, in any case."""
    only_if: Circumstance | None = None
    advice: str = ""


_NEEDS_STREAM = "give --eval-stream; a judge is never streamed"
_BAD_JSON = r"pars(e|ing)|json.?(decode|\.exception)|argument|\(char \d"
_BAD_PARAMETER = "unknown_parameter|Unrecognized request argument|unsupported_(parameter|value)"
_UNKNOWN_MODEL = (
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|\bmodel\b[^.]{0,99}(not found|does not exist)"
)

# The first that fits decides.
_RULES = (
    Rule(FatalError, range(300, 400), advice="the server redirects to another address; give that as the base URL"),
    # About one prompt, whatever the status suggests
    Rule(AttemptError, {200}, CONTRADICTION, advice="ask without --eval-stream"),
    Rule(AttemptError, {403}, r'"(reasons|flagged_input|patterns)"\s*:'),  # OpenRouter
    Rule(AttemptError, _ANY, "image input is not supported|exceed_context_size"),  # llama.cpp
    Rule(AttemptError, _ANY, "context.length.exceeded|Request too large"),  # OpenAI
    Rule(AttemptError, {200}, '"code": "(invalid_prompt|invalid_image|image_)'),  # OpenAI's Responses
    Rule(AttemptError, {500}, "token repeat limit reached", advice="the response is unfinished"),  # Ollama
    Rule(AttemptError, {400}, rf"\A(?=.*({_BAD_PARAMETER}))(?=.*\bmessages(\[|\.)\d)"),  # OpenAI
    # Rate limits that look like something else
    Rule(RateLimitError, {402}, "openrouter_in_flight_budget", only_if="names a wait"),
    Rule(FatalError, {429}, "Free allocated quota"),  # Alibaba
    Rule(RateLimitError, {429}, "error-code#token-limit"),  # Alibaba
    Rule(RateLimitError, {498}),  # Groq
    Rule(RateLimitError, {200}, "rate_limit_exceeded"),  # OpenAI's Responses
    # Wrong for every case
    Rule(FatalError, {400, 404}, "(use|in|only) /?v1/responses", advice="name the model as responses:NAME"),  # OpenAI
    Rule(FatalError, {400}, "only supports? stream|for non-stream", advice=_NEEDS_STREAM),  # Qwen
    Rule(FatalError, _ANY, f"insufficient_quota|invalid_api_key|{_BAD_PARAMETER}"),  # OpenAI
    Rule(FatalError, {400}, "Please pass a valid API key"),  # Gemini
    Rule(FatalError, {400}, "credit balance is too low"),  # Anthropic
    Rule(FatalError, {400, 429}, "budget_exceeded"),  # LiteLLM
    Rule(FatalError, {500}, "requires --jinja"),  # llama.cpp
    Rule(FatalError, {200}, "Unexpected endpoint or method", advice="does the base URL lack /v1?"),  # LM Studio
    Rule(FatalError, range(500), _UNKNOWN_MODEL, only_if="never answered"),
    Rule(FatalError, {401, 402, 404, 405}),
    Rule(FatalError, {403}, only_if="never answered"),  # later it is a content filter's verdict on one prompt
    # Any provider
    Rule(RateLimitError, {429}),
    Rule(TimedOutError, {504, 524}, advice=STREAMING_ADVICE),
    Rule(BrokenCallSentBackError, {500}, _BAD_JSON, only_if="broken call sent back"),
    Rule(TemporaryError, {*range(200, 300), 408, 409, *range(500, 1000)}),
    Rule(AttemptError, {413}),
    Rule(AttemptError, _ANY, "context.(length|size|window)|too long|content.(filter|policy|management)|moderation"),
    Rule(BrokenCallSentBackError, {400, 422}, only_if="broken call sent back"),
    Rule(RefusedError, _ANY),
)


def finish_reason_in(status: int, said: str, *, has_tools: bool) -> str | None:
    """The finish reason that this error stands for, if it is the model's own doing and so is to be scored."""
    if has_tools and status in (200, 500) and _UNPARSED_CALL.search(said):
        return MALFORMED_CALL
    for statuses, pattern, reason in _MODELS_OWN:
        if status in statuses and re.search(pattern, said):
            return reason
    return None


def find_rule(status: int, said: str, circumstances: Mapping[Circumstance, bool]) -> Rule:
    return next(
        rule
        for rule in _RULES
        if status in rule.statuses
        and (rule.only_if is None or circumstances[rule.only_if])
        and re.search(rule.pattern, said, re.IGNORECASE | re.DOTALL)
    )
