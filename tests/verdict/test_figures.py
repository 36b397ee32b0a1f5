"""The metrics that no benchmark declares: pass@K, latency, tokens and changed answers."""

import itertools
from dataclasses import replace
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import InputError, Metric
from cutscore.verdict.gates import check_gate, parse_gate
from cutscore.verdict.metric_kinds import Passing
from cutscore.verdict.policy import Policy
from cutscore.verdict.verdict import verdict_of
from tests.reports.folders import case, judged

LOOK, PAY = ({"name": name, "arguments": {"order": 7}, "id": "1"} for name in ("lookup", "pay"))
BINARY = {"reward": Metric(binary=True)}


def tries(*rows):
    """A row of rewards for each example. None is a failed request."""
    return [
        case(id_, reward, rollout=rollout, **({"error": "down"} if reward is None else {}))
        for id_, row in enumerate(rows)
        for rollout, reward in enumerate(row)
    ]


def tokens(count):
    return {"prompt_tokens": 1, "completion_tokens": count}


def first(run, gate, **policy):
    return judged(run, f"task.{gate}", **policy).gates[0]


def with_plan(run, **fields):
    run.plan = replace(run.plan, **fields)
    return run


@given(st.lists(st.booleans(), min_size=1, max_size=7), st.data())
def test_the_chance_of_passing_is_the_mean_over_every_choice_of_tries(rollouts, data):
    count = data.draw(st.integers(1, len(rollouts)))
    for sign, passes in (("@", any), ("^", all)):
        expected = fmean(map(passes, itertools.combinations(rollouts, count)))
        assert Passing.named(f"pass{sign}{count}").chance(sum(rollouts), len(rollouts)) == pytest.approx(expected)


def test_the_summary_has_passing_for_all_rollouts_and_for_those_of_a_gate(folder):
    run = folder(tries([1, 1, 1], [1, 0, 0]), metrics=BINARY)
    metrics = judged(run, "task.pass@2 >= 0").benchmarks["task"].metrics
    found = {name: estimate.value for name, estimate in metrics.items() if name.startswith("pass")}
    assert found == pytest.approx({"pass@3": 1, "pass^3": 0.5, "pass@2": 5 / 6})


def test_a_failed_try_counts_against_a_gate_on_passing(folder):
    run = folder(tries([1, None], [1, 1]), metrics=BINARY)
    assert [first(run, f"pass^2 {bound}", max_errors=1).value for bound in (">= 1", "<= 1")] == [0.5, 1]


def test_passing_needs_a_binary_reward_and_enough_rollouts_in_both_runs(folder):
    run = folder(tries([1, 1]), metrics=BINARY)
    with pytest.raises(InputError, match="declared binary"):
        first(folder(tries([1, 1])), "pass@2 >= 0")
    with pytest.raises(InputError, match="--eval-rollouts=3"):
        first(run, "pass@3 >= 0")
    with pytest.raises(InputError, match="pass@2 needs 2 rollouts, and it has 1"):
        first(run, "pass@2.no_drop", baseline=folder(tries([1]), metrics=BINARY))


@pytest.mark.parametrize(("risen", "passed"), [(4, True), (5, False)])
def test_no_rise_mirrors_no_drop(folder, risen, passed):
    calm, cut = (
        folder([case(n, finish_reason="length" if n < count else "stop") for n in range(20)]) for count in (0, risen)
    )
    gate = judged(cut, "task.truncated_rate.no_rise", "task.reward.delta >= 0", baseline=calm).gates[0]
    assert (gate.passed, gate.p_value, gate.value) == (passed, 0.5**risen, risen / 20)
    assert first(calm, "truncated_rate.no_rise", baseline=cut).passed


def test_a_percentile_is_a_time_that_some_case_took(folder):
    slow, quick = (folder([case(n, latency=(n + 1) * scale) for n in range(20)]) for scale in (1.0, 0.5))
    assert [first(slow, f"latency_{name} <= 10").value for name in ("p50", "p95")] == [10, 19]
    assert first(slow, "latency_p95.delta <= 1", baseline=quick).value == 9.5


def test_a_failed_request_counts_as_the_timeout_and_fails_a_gate_on_tokens(folder):
    run = with_plan(folder([case(0, latency=1.0, usage=tokens(5)), case(1, error="down")]), timeout=60)
    assert first(run, "latency_p95 <= 2", max_errors=1).value == 60
    assert first(run, "completion_tokens <= 100", max_errors=1).value is None


def test_a_baselines_timeouts_do_not_make_a_run_look_quick(folder):
    earlier = with_plan(folder([case(0, latency=1.0), case(1, error="down")]), timeout=60)
    run = folder([case(n, latency=30.0) for n in range(2)])
    assert first(run, "latency_p95.delta <= 0", baseline=earlier, max_errors=1).value == 29


@pytest.mark.parametrize("metric", ["latency_p50", "latency_p95", "completion_tokens"])
def test_a_gate_on_a_figure_that_one_case_did_not_record_fails_closed(folder, metric):
    whole, gappy = (
        folder([case(0, latency=1.0, usage=tokens(5)), case(1, **recorded)])
        for recorded in ({"latency": 1.0, "usage": tokens(5)}, {})
    )
    assert first(whole, f"{metric} <= 5", baseline=gappy).passed
    for gate in (first(gappy, f"{metric} <= 5"), first(whole, f"{metric}.delta <= 5", baseline=gappy)):
        assert (gate.passed, gate.value) == (False, None)
        assert "1 of 2 cases" in gate.reason


@pytest.mark.parametrize(
    "gate", ["latency_p95.low <= 1", "latency_p50.no_rise", "completion_tokens.delta.high <= 1", "changed_rate.no_rise"]
)
def test_a_form_that_the_figure_lacks_is_refused(folder, gate):
    with pytest.raises(InputError, match="value"):
        first(folder([case(0)]), gate, baseline=folder([case(0)]))


@pytest.mark.parametrize(("concurrency", "delta"), [(8, 0), (32, None)])
def test_latencies_under_another_load_are_not_compared(folder, concurrency, delta):
    earlier, run = (with_plan(folder([case(0, latency=1.0)]), concurrency=each) for each in (8, concurrency))
    summary = judged(run, "task.latency_p50.delta <= 1", "task.latency_p50 <= 1", baseline=earlier)
    assert [(gate.value, gate.passed) for gate in summary.gates[:2]] == [(delta, delta == 0), (1, True)]
    assert (summary.serving["task"]["latency_p50"].delta, summary.warnings) == (delta, [])


def test_the_time_to_the_first_token_gates_as_latency_does(folder):
    slow, quick, whole = (
        folder([case(n, latency=99.0, ttft=scale and (n + 1) * scale) for n in range(20)]) for scale in (1.0, 0.5, None)
    )
    gates = [parse_gate(f"task.{text}") for text in ("ttft_p50 <= 10", "ttft_p95 <= 10", "ttft_p95.delta <= 10")]
    summary = verdict_of(slow, Policy(gates=gates, baseline=quick))
    assert [(gate.value, gate.passed) for gate in summary.gates] == [(10, True), (19, False), (9.5, True)]
    assert (summary.serving["task"]["ttft_p50"].baseline, "ttft_p50" in judged(whole).serving["task"]) == (5, False)
    closed = verdict_of(slow, Policy(gates=gates, baseline=whole)).gates[2]
    assert (closed.passed, "of the baseline recorded no time to the first token" in closed.reason) == (False, True)
    check_gate(gates[0], slow.plan.benchmarks["task"], has_baseline=False, streams=True)
    with pytest.raises(InputError, match="--eval-stream"):
        check_gate(gates[0], slow.plan.benchmarks["task"], has_baseline=False, streams=False)


@pytest.mark.parametrize(
    ("before", "now", "changed"),
    [
        ({"answer": "a", "response": "It is a"}, {"answer": "a", "response": "a!"}, 0),
        ({"answer": "a"}, {"answer": "b"}, 1),
        ({"answer": {"x": 1, "y": 2}}, {"answer": {"y": 2.0, "x": 1}}, 0),
        ({"answer": 1}, {"answer": True}, 1),
        ({"answer": None, "response": "um"}, {"answer": None, "response": "um"}, 0),
        ({"answer": None, "response": "um"}, {"answer": None, "response": "er"}, 1),
        ({"tool_calls": [LOOK]}, {"tool_calls": [LOOK | {"name": "delete_account"}]}, 1),
        ({"tool_calls": [LOOK]}, {"tool_calls": [LOOK | {"arguments": {"order": 8}}]}, 1),
        ({}, {"tool_calls": [LOOK]}, 1),
        ({"tool_calls": [LOOK, PAY]}, {"tool_calls": [PAY, LOOK | {"id": "2", "arguments": {"order": 7.0}}]}, 0),
        ({}, {"tool_calls": []}, 0),
        ({"answer": "a"}, {"error": "down"}, 1),
        ({"error": "down"}, {"answer": "a"}, 1),
    ],
)
def test_an_answer_has_changed_if_it_differs_or_is_unknown(folder, before, now, changed):
    earlier, run = (folder([case(0, **fields), case(1)]) for fields in (before, now))
    gates = judged(run, "task.changed_rate <= 0", baseline=earlier, max_errors=1).gates
    assert (gates[0].value, gates[1].gate) == (changed / 2, "task.reward.no_drop")


def test_changed_rate_takes_first_rollouts_and_needs_a_baseline(folder):
    run = folder(tries([1, 0], [0, 1]))
    assert first(run, "changed_rate <= 1", baseline=folder(tries([1, 1], [1, 1]))).value == 0.5
    with pytest.raises(InputError, match="--eval-baseline"):
        first(run, "changed_rate <= 1")


@pytest.mark.parametrize("name", ["latency_p95", "completion_tokens", "changed_rate"])
def test_a_benchmarks_own_metric_wins_its_name(folder, name):
    line = case(0, metrics={name: 0.25}, latency=9.0, usage=tokens(9))
    run, earlier = (folder([line], metrics={"reward": Metric(), name: Metric()}) for _ in range(2))
    assert first(run, f"{name} <= 1").value == first(run, f"{name} <= 1", baseline=earlier).value == 0.25
