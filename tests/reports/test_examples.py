import pytest

from cutscore.reports.culprits import culprits
from cutscore.reports.examples import ranked_examples
from tests.reports.folders import case, judged, write_run


def ranked(run, baseline=None):
    return ranked_examples(judged(run, baseline=baseline), run, baseline)


def test_regressions_come_first_then_the_worst(tmp_path):
    before = {"fine": 1.0, "poor": 0.2, "slipped": 1.0, "lost": 1.0, "zero": 0.0, "refused": 1.0, "better": 0.0}
    now = {"fine": 1.0, "poor": 0.2, "slipped": 0.9, "lost": 0.5, "zero": 0.0, "better": 0.7}
    baseline = write_run(tmp_path / "a", [case(*pair) for pair in reversed(before.items())])
    run = write_run(tmp_path / "b", [case("refused", error="HTTP 400"), *(case(*pair) for pair in now.items())])
    order = [each.id for each in ranked(run, baseline)]
    assert order == ["lost", "slipped", "refused", "zero", "poor", "better", "fine"]


def test_rollouts_that_only_changed_places_have_not_regressed(tmp_path):
    baseline = write_run(tmp_path / "a", [case("x", 1.0), case("x", 0.0, rollout=1)])
    run = write_run(tmp_path / "b", [case("x", 0.0), case("x", 1.0, rollout=1)])
    assert [each.outcomes for each in ranked(run, baseline)] == [["flaky", "imperfect"]]


@pytest.mark.parametrize(("low", "scores"), [(0.0, ["1 of 2", "1 of 1"]), (0.5, ["0.750", "1.000"])])
def test_a_baseline_with_fewer_rollouts_still_pairs(tmp_path, low, scores):
    baseline = write_run(tmp_path / "a", [case("x", 1.0)])
    [example] = ranked(write_run(tmp_path / "b", [case("x", 1.0), case("x", low, rollout=1)]), baseline)
    assert ([each.rollout for each in example.tries], example.scores()) == ([1, 0], scores)


def test_a_bad_benchmark_does_not_crowd_out_the_others(tmp_path):
    run = write_run(tmp_path, [*(case(n, 0.0, benchmark="bad") for n in range(3)), case(0, 0.9, benchmark="good")])
    assert [each.planned.name for each in ranked(run)] == ["bad", "good", "bad", "bad"]


@pytest.mark.parametrize(
    ("gate", "expected"),
    [
        ("task.reward >= 0.9", ["poor (0.100)", "fell (0.300)", "slow (0.800)"]),
        ("task.reward.delta >= 0", ["fell (1.000 to 0.300)", "slow (0.900 to 0.800)"]),
        ("task[kind=slow].reward >= 0.9", ["slow (0.800)"]),
        ("task.latency_p95 <= 1", ["slow (9.000)", "fell (2.000)", "poor (1.000)"]),
    ],
)
def test_a_failed_gate_blames_the_examples_that_did_most_to_fail_it(tmp_path, gate, expected):
    rows = [("poor", 0.1, 0.1, 1.0), ("fell", 1.0, 0.3, 2.0), ("slow", 0.9, 0.8, 9.0), ("fine", 1.0, 1.0, 0.5)]
    baseline = write_run(tmp_path / "a", [case(id_, before, tags={"kind": id_}) for id_, before, _, _ in rows])
    run = write_run(tmp_path / "b", [case(id_, now, tags={"kind": id_}, latency=took) for id_, _, now, took in rows])
    summary = judged(run, gate, baseline=baseline)
    [result] = [each for each in summary.gates if each.gate == gate]
    assert [each.label for each in culprits(result, summary, run, baseline)] == expected
