"""What the finish reasons of the providers mean. Records keep the provider's own word."""

from typing import Any, Literal

from cutscore.core.escaping import one_line

Ending = Literal["finished", "cut off", "filtered", "failed"]

TURN_LIMIT = "max_turns"
"""Our finish reason for an episode that wanted more than `--eval-max-turns`."""

MALFORMED_CALL = "malformed_function_call"
"""The finish reason for any server's report of a tool call that cannot be read. The word is Gemini's."""
BROKEN_CALL_SENT_BACK = "broken_call_sent_back"
"""Our finish reason, in the journal alone, for a turn that the server refused because of the model's own last call."""
WAY_PAST_A_GUESS = "--eval-trust-server scores it as it came"
MAY_BE_UNFINISHED = f"so the response may be unfinished ({WAY_PAST_A_GUESS})"

_REASONS: dict[Ending, tuple[str, ...]] = {
    "finished": (
        *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed"),
        *("tool_calls", "tool_call", "function_call", "tool_use", MALFORMED_CALL),
    ),
    "cut off": (
        *("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"),
        *("repetition", TURN_LIMIT),
    ),
    "filtered": (
        *("content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
    ),
    "failed": ("error", "failed", "abort", "aborted", "cancelled", "network_error", "insufficient_system_resource"),
}
_ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons}
_RISING_GRAVITY = ("finished", None, "cut off", "filtered", "failed")


def ending_of(reason: str | None) -> Ending | None:
    """What a finish reason means, or None if it is absent or unknown. Gemini adds a detail after a colon."""
    return _ENDINGS.get(reason.partition(":")[0].strip().lower()) if isinstance(reason, str) else None


def is_cut_off(reason: str | None) -> bool:
    """Whether a limit on tokens or turns ended the response."""
    return ending_of(reason) == "cut off"


def graver(first: Any, second: Any) -> Any:
    """Which of a stream's two finish reasons counts, so that a later `stop` undoes no `length`."""
    return max(first, second, key=_gravity)


def _gravity(reason: Any) -> tuple[int, ...]:
    rank = _RISING_GRAVITY.index(ending_of(reason))
    return reason is not None, bool(reason), MALFORMED_CALL in str(reason).lower(), rank


def why_unscorable(reason: str | None, *, trusts_server: bool) -> str | None:
    """Why a response with this finish reason cannot be taken for the model's answer. None if it can, or has none."""
    if ending_of(reason) == "failed":
        return f"the finish reason is {one_line(str(reason), 60)}, so the server broke off"
    if reason and ending_of(reason) is None and not trusts_server:
        return f"the finish reason is the unknown '{one_line(str(reason), 60)}', {MAY_BE_UNFINISHED}"
    return None
