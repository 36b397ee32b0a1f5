"""Many tests of one example each, as one benchmark. Apart, none could be ranked."""

from dataclasses import replace

from cutscore.core.types import Metric
from cutscore.reports.attention import MANY
from cutscore.reports.compare.differences import LabelledRuns
from cutscore.runs.codec import digest
from cutscore.runs.records import CaseKey
from cutscore.runs.run import Run
from cutscore.verdict.policy import Policy
from cutscore.verdict.summary import Summary
from cutscore.verdict.verdict import verdict_of


def with_tests_together(runs: LabelledRuns) -> LabelledRuns:
    planned = [each for _, _, run in runs for each in run.plan.benchmarks.values()]
    small = [each for each in planned if each.is_ordinary_test and len(each.examples) == 1]
    names = {each.name for each in small if each.metrics["reward"].range == (0, 1)}
    names -= {each.name for each in planned if len(each.examples) != 1 or each.versus}
    if len(names) <= MANY:
        return runs
    return [(label, *_joined(summary, run, names, f"{len(names):,} tests")) for label, summary, run in runs]


def _joined(summary: Summary, run: Run, names: set[str], name: str) -> tuple[Summary, Run]:
    """The run in which each of those tests is an example of the benchmark `name`."""
    if not (tests := [each for each in run.plan.benchmarks.values() if each.name in names]):
        return summary, run
    examples = []
    for test in tests:
        [example] = test.examples
        # A test that is scored otherwise pairs with nothing.
        rules = [test.signature, *([example.criteria, run.plan.judge_identity] if "reward" in test.judged else [])]
        examples.append(replace(example, id=test.name, cluster=None, digest=digest([example.digest, rules])))
    whole = replace(
        tests[0],
        name=name,
        signature="",
        examples=examples,
        metrics={"reward": Metric(binary=all(test.metrics["reward"].binary for test in tests))},
        criteria=(),
        judged=(),
        scales={key: scale for test in tests for key, scale in test.scales.items()},
        versus=(),
    )
    others = {key: each for key, each in run.plan.benchmarks.items() if key not in names}
    run = run.renamed(
        {name: whole, **others}, lambda key: CaseKey(name, key[0], key.rollout) if key[0] in names else key
    )
    figures, costs = verdict_of(run, Policy()), [summary.benchmarks[test.name].usage.cost for test in tests]
    usage = replace(figures.benchmarks[name].usage, cost=None if None in costs else sum(filter(None, costs)))
    benchmarks = {name: replace(figures.benchmarks[name], usage=usage)} | {
        key: summary.benchmarks[key] for key in others
    }
    return replace(summary, benchmarks=benchmarks, serving=figures.serving), run
