"""What a run, each benchmark and each variant of a suite took: tokens, cost and time."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean

from cutscore.runs.codec import fields_of
from cutscore.runs.records import PlannedBenchmark, Result
from cutscore.runs.run import Run
from cutscore.runs.spending import UNNAMED, Prices, Spending
from cutscore.verdict.summary import Spent, Totals, Uncounted, Variant


def spent(run: Run, names: Collection[str], price: Prices) -> Spent:
    """The totals of these benchmarks, with the judge's apart."""
    judge = _totals(*_judge_spending(run, names)) if run.plan.judge else None
    return Spent(**fields_of(_totals(sum(map(run.spending, names), Spending()), price)), judge=judge)


def uncounted(spending: Spending, price: Prices) -> Uncounted:
    known_cost, unpriced = spending.known_cost(price), spending.unpriced(price)
    return Uncounted(
        responses=spending.without_usage + (0 if known_cost is None else sum(unpriced.values())),
        timeouts=spending.timeouts,
        known_cost=known_cost,
        unpriced=tuple(model for model in unpriced if model != UNNAMED),
    )


def judge_uncounted(run: Run) -> Uncounted | None:
    return uncounted(*_judge_spending(run, run.plan.benchmarks)) if run.plan.judge else None


def variants_of(benchmark: PlannedBenchmark, results: Sequence[Result], price: Prices) -> dict[str, Variant]:
    """The figures of each variant of a suite, by the name of its slice."""
    names = {example.id: example.test.variant for example in benchmark.examples if example.test}
    by_variant = defaultdict(list)
    for result in results:
        if name := names.get(result.id):
            by_variant[name].append(result)
    variants = {}
    for name, own in by_variant.items():
        spending = Spending.of(own)
        seconds = [result.latency for result in own if result.latency is not None]
        variants[name] = Variant(
            seconds=fmean(seconds) if seconds else None,
            tokens=None if spending.without_usage else spending.prompt_tokens + spending.completion_tokens,
            cost=spending.cost(price),
        )
    return variants


def _judge_spending(run: Run, names: Collection[str]) -> tuple[Spending, Prices]:
    """What the judge took on these benchmarks, and its price. Only the journal records that."""
    parts = [run.journal.judge_spending[name] for name in names] if run.journal else []
    return sum(parts, Spending()), {UNNAMED: run.plan.judge_price} if run.plan.judge_price else {}


def _totals(spending: Spending, price: Prices) -> Totals:
    cost = spending.cost(price)
    return Totals(
        calls=spending.calls,
        prompt_tokens=None if spending.is_unseen else spending.prompt_tokens,
        completion_tokens=None if spending.is_unseen else spending.completion_tokens,
        retries=spending.retries,
        cost=None if spending.timeouts and not cost else cost,
    )
