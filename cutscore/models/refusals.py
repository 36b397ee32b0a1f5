"""What each refusal that providers are known to send means for the run."""

import re
from collections.abc import Container
from dataclasses import dataclass

from cutscore.models.model import AttemptError, FatalError, RateLimitError, RefusedError, TemporaryError

_ANY = range(1000)


@dataclass(frozen=True)
class Rule:
    kind: type[AttemptError]
    statuses: Container[int]
    pattern: str = ""
    """Searched for in the error's JSON, in any case."""
    only_at_first: bool = False
    """Whether it holds only until the server has given a response."""
    needs_wait: bool = False
    """Whether it holds only where the server names a time to wait."""
    advice: str = ""


_BAD_PARAMETER = "unknown_parameter|Unrecognized request argument|unsupported_(parameter|value)"
_UNKNOWN_MODEL = (
    r"model_not_found|(unknown|invalid|no such) model|not a valid model|\bmodel\b[^.]{0,99}(not found|does not exist)"
)

# The first that fits decides.
_RULES = (
    Rule(FatalError, range(300, 400), advice="the server redirects to another address; give that as the base URL"),
    # About one prompt, whatever the status suggests
    Rule(AttemptError, {403}, r'"(reasons|flagged_input|patterns)"\s*:'),  # OpenRouter
    Rule(AttemptError, _ANY, "image input is not supported|exceed_context_size"),  # llama.cpp
    Rule(AttemptError, _ANY, "context.length.exceeded|Request too large"),  # OpenAI
    Rule(AttemptError, {500}, "token repeat limit reached", advice="the response is unfinished"),  # Ollama
    Rule(AttemptError, {400}, rf"\A(?=.*({_BAD_PARAMETER}))(?=.*\bmessages(\[|\.)\d)"),  # OpenAI
    # Rate limits that look like something else
    Rule(RateLimitError, {402}, "openrouter_in_flight_budget", needs_wait=True),
    Rule(FatalError, {429}, "Free allocated quota"),  # Alibaba
    Rule(RateLimitError, {429}, "error-code#token-limit"),  # Alibaba
    Rule(RateLimitError, {498}),  # Groq
    # Wrong for every case
    Rule(FatalError, _ANY, f"insufficient_quota|invalid_api_key|{_BAD_PARAMETER}"),  # OpenAI
    Rule(FatalError, {400}, "Please pass a valid API key"),  # Gemini
    Rule(FatalError, {400}, "credit balance is too low"),  # Anthropic
    Rule(FatalError, {400, 429}, "budget_exceeded"),  # LiteLLM
    Rule(FatalError, {200}, "Unexpected endpoint or method", advice="does the base URL lack /v1?"),  # LM Studio
    Rule(FatalError, _ANY, _UNKNOWN_MODEL, only_at_first=True),
    Rule(FatalError, {401, 402, 404, 405}),
    Rule(FatalError, {403}, only_at_first=True),  # later it is a content filter's verdict on one prompt
    # Any provider
    Rule(RateLimitError, {429}),
    Rule(TemporaryError, {*range(200, 300), 408, 409, *range(500, 1000)}),
    Rule(AttemptError, {413}),
    Rule(AttemptError, _ANY, "context.(length|size|window)|too long|content.(filter|policy|management)|moderation"),
    Rule(RefusedError, _ANY),
)


def find_rule(status: int, said: str, *, answered_before: bool, names_wait: bool) -> Rule:
    return next(
        rule
        for rule in _RULES
        if status in rule.statuses
        and not (rule.only_at_first and answered_before)
        and (names_wait or not rule.needs_wait)
        and re.search(rule.pattern, said, re.IGNORECASE | re.DOTALL)
    )
