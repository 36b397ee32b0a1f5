"""The figures of each variant of a suite, such as each model that its tests take as a parameter."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from cutscore.runs.records import PlannedBenchmark, Result
from cutscore.runs.spending import Prices, Spending
from cutscore.verdict.summary import Variant


def variants_of(benchmark: PlannedBenchmark, results: Sequence[Result], price: Prices) -> dict[str, Variant]:
    """By the name of each variant's slice, which has its reward."""
    names = {example.id: example.test.variant for example in benchmark.examples if example.test}
    by_variant = defaultdict(list)
    for result in results:
        if name := names.get(result.id):
            by_variant[name].append(result)
    return {name: _figures(some, price) for name, some in by_variant.items()}


def _figures(results: Sequence[Result], price: Prices) -> Variant:
    spending = Spending.of(results)
    seconds = [result.latency for result in results if result.latency is not None]
    return Variant(
        seconds=fmean(seconds) if seconds else None,
        tokens=None if spending.without_usage else spending.prompt_tokens + spending.completion_tokens,
        cost=spending.cost(price),
    )
