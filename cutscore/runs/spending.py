"""What a run was billed for: every attempt in its journal, whether or not its response was scored."""

from dataclasses import dataclass, fields

from cutscore.core.types import Usage
from cutscore.runs.records import Reply, Result

Price = tuple[float, ...]
"""Per million prompt and completion tokens, and optionally per million cached prompt tokens."""


def cost_of(usage: Usage | None, price: Price | None) -> float | None:
    """What the usage cost, or None if that is unknown. The user's price wins over the provider's figure."""
    if usage and price:
        prompt, completion, cached = price if len(price) == 3 else (*price, price[0])
        cached_tokens = min(usage.cached_tokens, usage.prompt_tokens) if cached != prompt else 0
        fresh_tokens = usage.prompt_tokens - cached_tokens
        return (fresh_tokens * prompt + cached_tokens * cached + usage.completion_tokens * completion) / 1e6
    return usage.cost if usage else None


@dataclass(kw_only=True, slots=True)
class Spending:
    """The totals of tokens, cost and retries over some replies."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    retries: int = 0
    timeouts: int = 0
    without_usage: int = 0
    """Responses that came with no count of tokens."""
    without_cost: int = 0
    """Responses and billed attempts that came with no cost."""
    with_cost: int = 0
    reported_cost: float = 0.0

    def add(self, reply: Reply | Result) -> None:
        self.retries += reply.retries
        if isinstance(reply, Reply):
            self.timeouts += reply.timeouts
            usage, billed = reply.response.usage if reply.response else None, [*reply.wasted]
        else:
            usage, billed = reply.usage, []
        if usage:
            billed.append(usage)
        elif reply.error is None:
            self.without_usage += 1
            self.without_cost += 1
        for usage in billed:
            self.prompt_tokens += usage.prompt_tokens
            self.completion_tokens += usage.completion_tokens
            self.cached_tokens += usage.cached_tokens
            self.reasoning_tokens += usage.reasoning_tokens
            self.without_cost += usage.cost is None
            self.with_cost += usage.cost is not None
            self.reported_cost += usage.cost or 0.0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(**{each.name: getattr(self, each.name) + getattr(other, each.name) for each in fields(self)})

    def known_cost(self, price: Price | None) -> float:
        """A floor under the bill."""
        cost = round(self.reported_cost, 12)  # so that the order of arrival cannot show in the last digit
        total = Usage(
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            cached_tokens=self.cached_tokens,
            cost=cost,
        )
        return cost_of(total, price) or 0.0

    def cost(self, price: Price | None) -> float | None:
        """The total cost, or None unless that of every response is known."""
        known = not self.without_usage if price else self.with_cost and not self.without_cost
        return self.known_cost(price) if known else None
