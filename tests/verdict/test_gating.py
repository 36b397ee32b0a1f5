"""How each gate is decided, on run folders that are written directly."""

import math
from dataclasses import replace
from statistics import NormalDist, variance

import pytest

from cutscore.core.types import Metric, SetMetric
from cutscore.runs.records import ExampleOfTest
from cutscore.verdict.gates import parse_gate
from cutscore.verdict.policy import Policy
from cutscore.verdict.verdict import verdict_of
from tests.reports.folders import case, judged

EXTRA = {"reward": Metric(), "extra": Metric()}
RATIO = {"ratio": SetMetric(formula="right / asked")}


def scores(*rewards, **fields):
    """An example for each reward, or for each tuple of its rollouts' rewards. None is a failed request."""
    return [
        case(n, rollout=rollout, error="down", **fields)
        if reward is None
        else case(n, reward, rollout=rollout, counts={"right": reward, "asked": 1}, **fields)
        for n, tries in enumerate(rewards)
        for rollout, reward in enumerate(tries if isinstance(tries, tuple) else [tries])
    ]


def only_gate(run, gate="task.reward.no_drop", **policy):
    return verdict_of(run, Policy(gates=[parse_gate(gate)], **policy)).gates[0]


def in_clusters(run, size):
    task = run.plan.benchmarks["task"]
    examples = [replace(example, cluster=str(n // size)) for n, example in enumerate(task.examples)]
    run.plan = replace(run.plan, benchmarks={"task": replace(task, examples=examples)})
    return run


@pytest.mark.parametrize(
    ("gate", "value", "passed"),
    [
        ("task.reward >= 90%", 0.9, True),
        ("task.reward > 90%", 0.9, False),
        ("task.reward.low >= 0.85", 0.8256, False),
        ("task.reward.high <= 0.95", 0.9448, True),
        ("task[half=0].reward >= 0.9", 0.8, False),
        ("task[half=0,odd=1].reward >= 0.8", 0.8, True),
    ],
)
def test_a_gate_compares_what_it_names(folder, gate, value, passed):
    run = folder([case(n, float(n >= 10), tags={"half": str(n // 50), "odd": str(n % 2)}) for n in range(100)])
    summary = judged(run, gate)
    assert (summary.gates[0].value, summary.passed) == (pytest.approx(value, abs=1e-4), passed)


def test_a_reason_has_the_digits_that_show_the_failure(folder):
    assert "is 0.899999, which is not >= 0.9" in only_gate(folder(scores(0.899999)), "task.reward >= 0.9").reason


@pytest.mark.parametrize("metric", ["reward", "ratio"])
@pytest.mark.parametrize(("comparison", "value"), [(">= 0", 0.25), ("<= 1", 0.75)])
def test_a_failed_request_counts_at_its_worst(folder, metric, comparison, value):
    gate = only_gate(folder(scores(0.5, None), set_metrics=RATIO), f"task.{metric} {comparison}", max_errors=1)
    assert gate.value == value
    assert gate.reason.endswith("failed requests (1) count at their worst")


@pytest.mark.parametrize(("comparison", "value"), [(">= -1", -0.25), ("<= 1", 0.25)])
def test_the_baselines_failed_requests_count_against_this_run(folder, comparison, value):
    earlier = folder(scores(0.5, None))
    gate = only_gate(folder(scores(0.5, 0.5)), f"task.reward.delta {comparison}", baseline=earlier, max_errors=1)
    assert gate.value == value
    assert "failed requests (1)" in gate.reason


def test_rollouts_are_averaged_before_examples(folder):
    metrics = judged(folder(scores((1, 1, 1), (0, None, None))), max_errors=2).benchmarks["task"].metrics
    assert (metrics["reward"].value, metrics["reward"].n) == (0.5, 2)


@pytest.mark.parametrize(
    ("cases", "gate", "cause"),
    [
        (scores(1, None), "task.reward >= 0", "1 of 2 requests failed"),
        ([case(0), case(1, error="broke", error_kind="scorer")], "task.reward >= 0", "could not be scored"),
        (scores((1, 1), 1), "task.reward >= 0", "1 of 4 planned cases were deselected"),
        (scores(1), "task.extra >= 0", "extra applies to none of these cases"),
        (scores(1), "other.reward >= 0", "no case of other ran: --lf or an error in collection"),
    ],
)
def test_a_gate_without_its_evidence_fails_closed(folder, cases, gate, cause):
    summary = verdict_of(folder(cases, metrics=EXTRA), Policy(gates=[parse_gate(gate)]))
    assert (summary.passed, summary.gates[0].passed, summary.gates[0].value) == (False, False, None)
    assert cause in summary.gates[0].reason


@pytest.mark.parametrize("metric", ["reward", "ratio"])
@pytest.mark.parametrize(("wrong", "passed"), [(4, True), (5, False)])
def test_five_examples_that_turn_wrong_are_a_drop(folder, metric, wrong, passed):
    earlier, run = (folder(scores(*[0] * n, *[1] * (20 - n)), set_metrics=RATIO) for n in (0, wrong))
    gate = only_gate(run, f"task.{metric}.no_drop", baseline=earlier)
    assert (gate.passed, gate.p_value, gate.value) == (passed, 0.5**wrong, pytest.approx(-wrong / 20))
    assert "first rollouts" not in gate.reason
    assert only_gate(earlier, f"task.{metric}.no_drop", baseline=run).passed


def test_several_no_drop_gates_share_one_level(folder):
    earlier, run = (folder(scores(*[reward] * 5, *[1] * 15), set_metrics=RATIO) for reward in (1, 0))
    summary = judged(run, "task.reward.no_drop", "task.ratio.no_drop", baseline=earlier)
    assert [(gate.passed, gate.p_value) for gate in summary.gates] == [(True, 1 / 32)] * 2


def test_a_cluster_falls_as_one(folder):
    gate = only_gate(in_clusters(folder(scores(*[0.9] * 8)), 2), baseline=folder(scores(*[1] * 8)))
    assert (gate.passed, gate.p_value) == (True, 1 / 16)
    assert "no change can be told from chance on 4 independent examples" in gate.reason


@pytest.mark.parametrize("metric", ["reward", "ratio"])
@pytest.mark.parametrize(
    ("worse", "better", "same", "passed"),
    [
        (1, 0, 0, False),
        (2, 0, 0, False),
        (1, 0, 3, True),  # a quarter, and no more
        (4, 1, 5, False),
        (4, 0, 8, False),  # no test could show four changes
        (5, 1, 6, True),  # the test could have, and chance explains this
    ],
)
def test_a_large_drop_fails_where_examples_are_too_few_to_tell(folder, metric, worse, better, same, passed):
    earlier, run = (
        folder(scores(*[one] * worse, *[1 - one] * better, *[1] * same), set_metrics=RATIO) for one in (1, 0)
    )
    for gate in (
        only_gate(run, f"task.{metric}.no_drop", baseline=earlier),
        only_gate(earlier, f"task.{metric}.no_rise", baseline=run),
    ):
        assert (gate.passed, gate.reason.startswith("too few examples to tell")) == (passed, not passed)


def test_a_quarter_is_of_the_metrics_range(folder):
    earlier, slight, large = (folder(scores(each), metrics={"reward": Metric(range=(1, 5))}) for each in (5, 4, 3.9))
    assert [only_gate(run, baseline=earlier).passed for run in (slight, large)] == [True, False]


@pytest.mark.parametrize("gates", [1, 2, 200])
@pytest.mark.parametrize(("examples", "size"), [(1, 1), (4, 1), (5, 1), (7, 1), (11, 1), (100, 25), (100, 9)])
@pytest.mark.parametrize("was_right", [1, 0.3])
def test_a_wholly_wrong_model_never_passes(folder, examples, size, gates, was_right):
    earlier = folder(scores(*(float(n < was_right * examples) for n in range(examples))))
    run = in_clusters(folder(scores(*[0] * examples)), size)
    others = [replace(parse_gate("task.error_rate.no_rise"), text=str(number)) for number in range(gates - 1)]
    summary = verdict_of(run, Policy(gates=[parse_gate("task.reward.no_drop"), *others], baseline=earlier))
    assert [gate.passed for gate in summary.gates] == [False, *[True] * len(others)]


@pytest.mark.parametrize(
    ("before", "after", "finding"),
    [
        ([1] * 100, [1] * 100, "reward shows no drop beyond chance, and no drop of more than 4 points: "),
        ([1] * 100, [0] + [1] * 99, "reward shows no drop beyond chance, and no drop of more than 6 points: "),
        ([0] + [1] * 99, [1] * 100, "reward shows no drop beyond chance, and no drop of more than 3 points: "),
        ([0] * 6 + [1] * 94, [1] * 100, "reward rose by more than chance: "),
    ],
)
def test_a_passed_no_drop_says_what_it_leaves_open(folder, before, after, finding):
    assert only_gate(folder(scores(*after)), baseline=folder(scores(*before))).reason.startswith(finding)


@pytest.mark.parametrize("metric", ["reward", "ratio"])
def test_more_rollouts_than_the_baseline_had_do_not_make_a_drop(folder, metric):
    earlier = folder(scores(*[1] * 10), set_metrics=RATIO)
    run = folder(scores((0, 1, 1, 1), *[(1, 1, 0, 1)] * 9), set_metrics=RATIO)
    gate = only_gate(run, f"task.{metric}.no_drop", baseline=earlier)
    assert (gate.passed, gate.p_value, gate.value) == (True, 0.5, -0.25)
    assert "first rollouts" in gate.reason


@pytest.mark.parametrize(("before", "after"), [(1, (0, 0, 0)), ((1, 1, 1), 0), (1, (None, 1, 1))])
def test_a_real_drop_shows_with_unequal_rollouts(folder, before, after):
    gate = only_gate(folder(scores(*[after] * 6)), baseline=folder(scores(*[before] * 6)), max_errors=6)
    assert (gate.passed, gate.p_value) == (False, 1 / 64)


def test_rollouts_are_matched_by_example_where_the_baseline_was_cut_short(folder):
    earlier = folder(scores((1, 1), (1, 1), 1, 1, 1, 1))
    assert only_gate(folder(scores(*[(1, 0)] * 6)), baseline=earlier).p_value == 0.25


def test_equal_rollouts_are_all_tested_whatever_applies(folder):
    def run(*extras):
        cases = [case(n, rollout=r, metrics=extra) for n in range(6) for r, extra in enumerate(extras)]
        return folder(cases, metrics=EXTRA)

    gate = only_gate(run({"extra": 1}, {"extra": 0}), "task.extra.no_drop", baseline=run({}, {"extra": 1}))
    assert gate.p_value == 1 / 64
    closed = only_gate(run({}, {"extra": 0}), "task.extra.no_drop", baseline=run({"extra": 1}))
    assert (closed.passed, closed.value) == (False, None)


def test_a_metric_that_is_not_finite_fails_closed(folder):
    run = folder(scores(1, 1), set_metrics={"odd": SetMetric(formula="right / (asked - right)")})
    assert math.isnan(judged(run).benchmarks["task"].metrics["odd"].value)
    assert only_gate(run, "task.odd >= 0").reason == "cannot be decided: odd is not finite"


def test_the_chance_of_a_flip_is_the_normal_tail_beyond_the_threshold(folder):
    rollouts = [(0.2, 0.6), (0.5, 0.5), (0.9, 0.7)]
    deviation = math.sqrt(2 * sum(map(variance, rollouts)) / (2 * 3**2))
    run = folder(scores(*rollouts))
    for comparison, margin in {">= 0.5": 1.7 / 3 - 0.5, ">= 0.7": 0.7 - 1.7 / 3, "<= 0.7": 0.7 - 1.7 / 3}.items():
        chance = only_gate(run, f"task.reward {comparison}").flip_chance
        assert chance == pytest.approx(NormalDist().cdf(-margin / deviation), abs=1e-4)


@pytest.mark.parametrize("operator", [">=", "<="])
def test_the_advised_rollouts_or_threshold_settle_a_gate(folder, operator):
    def gate(threshold, rollouts=2):
        run = folder(scores(*[(0, 1) * (rollouts // 2)] * 10, *[(1,) * rollouts] * 10))
        return only_gate(run, f"task.reward {operator} {threshold}")

    shaky = gate(0.7)
    assert shaky.flip_chance > 0.2
    by_threshold, by_rollouts = gate(shaky.settling_threshold), gate(0.7, (shaky.settling_rollouts + 1) // 2 * 2)
    assert (by_threshold.passed, by_threshold.flip_chance < 0.05, by_rollouts.flip_chance < 0.05) == (True,) * 3
    assert gate(0.75).settling_rollouts is None


@pytest.mark.parametrize(
    ("tries", "gate", "chance"),
    [
        ((1,), "reward >= 0.5", None),
        ((0, 1), "reward.low >= 0.5", None),
        ((0, 1), "ratio >= 0.5", None),
        ((0, 1), "reward.no_drop", None),
        ((0, 1), "reward >= 0", 0),
        ((0.5, 0.5), "reward >= 0.5", 0),
        ((1, 1), "reward >= 0.5", 0),
        ((1, 1), "reward >= 1", pytest.approx(0.31, abs=0.01)),  # a rare mistake need not have shown yet
    ],
)
def test_only_a_means_value_with_several_rollouts_has_a_chance_of_a_flip(folder, tries, gate, chance):
    run = folder(scores(*[tries] * 20), set_metrics=RATIO)
    assert only_gate(run, f"task.{gate}", baseline=run).flip_chance == chance


@pytest.mark.parametrize(("unmeasured", "value"), [("typos", 0.5), ("typos_corrected", 1)])
def test_a_failed_assert_counts_against_the_very_metrics_that_its_test_declares(folder, unmeasured, value):
    metrics = dict.fromkeys(["reward", "typos", "typos_corrected"], Metric())
    run = folder([case(0, metrics={"typos_corrected": 1}), case(1, 0, failed_assert=True)], metrics=metrics)
    task = run.plan.benchmarks["task"]
    test = ExampleOfTest(function="test", set_digest="", unmeasured=[unmeasured])
    examples = [task.examples[0], replace(task.examples[1], test=test)]
    run.plan = replace(run.plan, benchmarks={"task": replace(task, examples=examples)})
    assert only_gate(run, "task.typos_corrected >= 1").value == value
