"""Reads what a chat completion says of its tokens and its cost."""

from typing import Any

from cutscore.core.types import Usage
from cutscore.models.json_paths import at, figure_at


def read_usage(usage: Any, cost_in_header: float | None = None) -> Usage | None:
    prompt, completion, total = (figure_at(usage, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    cost = _cost(usage)
    cost = cost_in_header if cost is None else cost
    if prompt is None or (completion is None and total is None):
        return None if cost is None else Usage(cost=cost)
    if not (prompt or completion or total) and cost is None:  # as servers say that they do not count
        return None
    cached = (
        figure_at(usage, "prompt_tokens_details", "cached_tokens") or figure_at(usage, "prompt_cache_hit_tokens") or 0
    )
    if cached > prompt:  # this server counts them apart
        prompt += cached
    unlisted = max((total or 0) - prompt - (completion or 0), 0)  # Gemini counts thoughts only in the total
    thoughts = 0 if completion is None else unlisted
    return Usage(
        prompt_tokens=int(prompt),
        completion_tokens=int((completion or 0) + unlisted),
        cached_tokens=int(cached),
        reasoning_tokens=int(figure_at(usage, "completion_tokens_details", "reasoning_tokens") or thoughts),
        cost=cost,
    )


def _cost(usage: Any) -> float | None:
    shares = [
        figure_at(usage, "cost", "total_cost") if isinstance(at(usage, "cost"), dict) else figure_at(usage, "cost")
    ]
    if at(usage, "is_byok") is True:  # OpenRouter's cost is then only its fee, and the provider bills the user's key
        shares.append(figure_at(usage, "cost_details", "upstream_inference_cost"))
    return None if None in shares else float(sum(shares))
