"""What a run was billed for: every attempt in its journal, whether or not its response was scored."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields

from cutscore.core.types import Usage
from cutscore.runs.app_calls import UNBILLED, AppCall
from cutscore.runs.records import OWN_CALLS, Plan, Reply, Result

Price = tuple[float, ...]
"""Per million prompt and completion tokens, and optionally per million cached prompt tokens."""
Prices = Mapping[str, Price]
"""By model."""
UNNAMED = ""
"""The model of a price that names none, and of usage that no app's call accounts for."""


def cost_of(usage: Usage | None, price: Price | None) -> float | None:
    """What the usage cost, or None if that is unknown. The user's price wins over the provider's figure."""
    if usage and price:
        prompt, completion, cached = price if len(price) == 3 else (*price, price[0])
        cached_tokens = min(usage.cached_tokens, usage.prompt_tokens) if cached != prompt else 0
        fresh_tokens = usage.prompt_tokens - cached_tokens
        return (fresh_tokens * prompt + cached_tokens * cached + usage.completion_tokens * completion) / 1e6
    return usage.cost if usage else None


def prices_in_force(plan: Plan, given: Prices, models: Collection[str]) -> Prices:
    """The price of each model. One with no name is for the run's model, or else for the app's only one."""
    prices = {**({UNNAMED: plan.price} if plan.price else {}), **plan.model_prices, **given}
    called = [model for model in models if model != UNNAMED]
    chief = called[0] if plan.model == OWN_CALLS and len(called) == 1 else plan.model
    price = prices.get(chief) or prices.get(UNNAMED)
    return prices | {chief: price, UNNAMED: price} if price else prices


def total_usage(usages: Sequence[Usage | None]) -> Usage | None:
    """The sum, or None if a part is missing, since it would pass for the whole."""
    if not all(usages):
        return None
    columns = {each.name: [getattr(usage, each.name) for usage in usages] for each in fields(Usage)}
    return Usage(**{name: sum(values) for name, values in columns.items() if None not in values})


def billed_by_model(calls: Sequence[AppCall], given: Usage | None) -> dict[str, list[Usage | None]]:
    """The usage of each call that a body made. Usage that it gave to `eval_record` stands for them all."""
    billed = defaultdict(list)
    for call in calls:
        if call.usage != UNBILLED:
            billed[call.model].append(call.usage)
    return {", ".join(sorted(billed)): [given]} if given else billed


@dataclass(slots=True)
class _Bill:
    """One model's tokens, how many of its responses came with a cost and without, and the sum of those costs."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    without_cost: int = 0
    with_cost: int = 0
    reported_cost: float = 0.0

    def known_cost(self, price: Price | None) -> float:
        tokens = {name: getattr(self, name) for name in ("prompt_tokens", "completion_tokens", "cached_tokens")}
        cost = round(self.reported_cost, 12)  # so that the order of arrival cannot show in the last digit
        return cost_of(Usage(**tokens, cost=cost), price) or 0.0


@dataclass(kw_only=True, slots=True)
class Spending:
    """The totals of tokens, cost and retries over some replies."""

    bills: defaultdict[str, _Bill] = field(default_factory=lambda: defaultdict(_Bill))
    """By model."""
    retries: int = 0
    timeouts: int = 0
    calls: int = 0
    """Those that apps were seen to make."""
    _uncounted: int = 0
    _without_calls: int = 0

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Spending":
        spending = cls()
        for result in results:
            spending.add(result)
        return spending

    def add(self, reply: Reply | Result) -> None:
        self.retries += reply.retries
        billed: Mapping[str, Sequence[Usage | None]]
        if isinstance(reply, Result):
            calls, usage = reply.call_count, reply.usage
            billed = {model: [each] for model, each in reply.usage_by_model}
        elif reply.outcome and reply.outcome.is_restated:
            return
        else:
            self.timeouts += reply.timeouts
            self._bill(UNNAMED, reply.wasted)
            seen = reply.outcome.calls if reply.outcome else None
            calls = None if seen is None else len(seen)
            usage = reply.response.usage if reply.response else None
            billed = billed_by_model(seen, usage) if seen else {}
        if calls:
            self.calls += calls
            for model, usages in billed.items():
                self._bill(model, usages)
        elif calls == 0 and not usage:
            self._without_calls += reply.error is None
        elif usage or reply.error is None:
            self._bill(UNNAMED, [usage])

    def _bill(self, model: str, usages: Iterable[Usage | None]) -> None:
        for usage in usages:
            if not usage:
                self._uncounted += 1
                continue
            bill = self.bills[model]
            bill.prompt_tokens += usage.prompt_tokens
            bill.completion_tokens += usage.completion_tokens
            bill.cached_tokens += usage.cached_tokens
            bill.without_cost += usage.cost is None
            bill.with_cost += usage.cost is not None
            bill.reported_cost += usage.cost or 0.0

    def __add__(self, other: "Spending") -> "Spending":
        total = Spending(
            **{each.name: getattr(self, each.name) + getattr(other, each.name) for each in fields(self)[1:]}
        )
        for model, bill in (*self.bills.items(), *other.bills.items()):
            sums = (getattr(total.bills[model], each.name) + getattr(bill, each.name) for each in fields(bill))
            total.bills[model] = _Bill(*sums)
        return total

    @property
    def prompt_tokens(self) -> int:
        return sum(bill.prompt_tokens for bill in self.bills.values())

    @property
    def completion_tokens(self) -> int:
        return sum(bill.completion_tokens for bill in self.bills.values())

    @property
    def without_usage(self) -> int:
        """Responses that came with no count of tokens. A body with no call is one, unless others' calls were seen."""
        return self._uncounted + (0 if self.calls else self._without_calls)

    @property
    def is_unseen(self) -> bool:
        """Whether bodies ran, and nothing is known of what they used."""
        return bool(self._without_calls) and not (self.calls or self.bills)

    def unpriced(self, prices: Prices) -> dict[str, int]:
        """For each model that has no price, how many of its responses came with no cost."""
        bills = sorted(self.bills.items())
        return {model: bill.without_cost for model, bill in bills if bill.without_cost and model not in prices}

    def known_cost(self, prices: Prices) -> float | None:
        """A floor under the bill. None with no price and no cost from the provider."""
        if not (prices or any(bill.with_cost for bill in self.bills.values())):
            return None
        return sum((bill.known_cost(prices.get(model)) for model, bill in sorted(self.bills.items())), 0.0)

    def cost(self, prices: Prices) -> float | None:
        """The total cost, or None unless that of every response is known."""
        return None if self.without_usage or self.unpriced(prices) else self.known_cost(prices)
