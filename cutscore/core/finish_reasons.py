"""What the finish reasons of the providers mean. Records keep the provider's own word."""

from typing import Literal

Ending = Literal["finished", "cut off", "filtered", "failed"]

TURN_LIMIT = "max_turns"
"""Ours, for an episode that wanted more than `--eval-max-turns`."""

_REASONS: dict[Ending, tuple[str, ...]] = {
    "finished": ("stop", "tool_calls", "function_call", "end_turn", "stop_sequence", "tool_use", "eos", "eos_token"),
    "cut off": ("length", "model_length", "max_tokens", "model_context_window_exceeded", "repetition", TURN_LIMIT),
    "filtered": ("content_filter", "refusal"),
    "failed": ("error", "abort", "aborted", "insufficient_system_resource"),
}
_ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons}


def ending_of(reason: str | None) -> Ending | None:
    """None if the reason is absent or unknown. Gemini adds a detail after a colon."""
    return _ENDINGS.get(reason.partition(":")[0].strip().lower()) if isinstance(reason, str) else None


def is_cut_off(reason: str | None) -> bool:
    return ending_of(reason) == "cut off"


def has_failed(reason: str | None) -> bool:
    """Whether the server broke off, so that the text is not the model's answer."""
    return ending_of(reason) == "failed"
