"""What fails a run besides its gates, and what the verdict owns up to."""

import json
from dataclasses import replace

import pytest

from cutscore import InputError
from cutscore.reports import wording
from cutscore.reports.html.report import render_html
from cutscore.reports.markdown import render_markdown
from cutscore.runs.records import Shard
from cutscore.runs.run import RESPONSES_FILE
from cutscore.verdict.summary import Uncounted
from tests.reports.folders import case, judged, summary_lines

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


@pytest.mark.parametrize(
    ("odd_one", "max_errors", "problems", "tolerated"),
    [
        ({"error": "down"}, 1, [], 1),
        ({"error": "down"}, 0, ["failed requests: 1 (--eval-max-errors is 0)"], 0),
        ({"error": "broke", "error_kind": "scorer"}, 1, ["cases that could not be scored: 1"], 0),
        ({"failed": True}, 1, ["cases whose test failed: 1"], 0),
        ({"error": "down", "benchmark": "other"}, 1, ["other has no scored case: every request failed"], 1),
    ],
)
def test_problems_fail_a_run_without_gates(folder, odd_one, max_errors, problems, tolerated):
    summary = judged(folder([case(0), case(1, **odd_one)]), max_errors=max_errors)
    assert (summary.problems, summary.passed, summary.tolerated) == (problems, not problems, tolerated)


def test_a_fault_fails_the_run_and_so_does_scoring_nothing(folder):
    run = folder([case(0)])
    run.faults = ["interrupted"]
    summary = judged(run, "task.reward >= 0")
    assert (summary.passed, summary.complete) == (False, False)
    run.faults, run.results = [], {}
    assert (judged(run).passed, judged(run).complete) == (False, False)


def test_a_shard_judges_nothing_even_if_its_only_request_failed(folder):
    run = folder([case(0, error="down"), case(1)])
    run.plan = replace(run.plan, shard=Shard(index=1, count=2))
    summary = judged(run, "task.reward >= 1", max_errors=1)
    assert (summary.passed, summary.problems, summary.gates) == (None, [], [])


@pytest.mark.parametrize(
    ("gate", "passed"),
    [
        ("task[kept=True].reward.no_drop", False),
        ("task.truncated_rate.delta <= 0", False),
        ("task.reward.delta <= 0", False),
        ("task.reward.delta >= -0.9", True),
    ],
)
def test_only_a_floor_under_the_whole_rewards_change_replaces_no_drop(folder, gate, passed):
    earlier, run = (
        folder([case(n, float(n >= limit), tags={"kept": str(n >= 5)}) for n in range(10)]) for limit in (0, 5)
    )
    summary = judged(run, gate, baseline=earlier)
    assert (summary.gates[0].passed, summary.passed) == (True, passed)


def test_a_gate_on_the_value_leaves_the_default_no_drop_on(folder):
    summary = judged(folder([case(0)]), "task.reward >= 0", baseline=folder([case(0)]))
    assert [gate.gate for gate in summary.gates] == ["task.reward >= 0", "task.reward.no_drop"]


@pytest.mark.parametrize(
    ("cases", "planned", "message"),
    [
        ([case(0)], {"signature": "v0"}, "scored by other rules .v1 here, and v0 there"),
        ([case(1)], {}, "only 0 of task's 1 examples pair"),
        ([case(0, target="other")], {}, "the content of"),
        ([case(0, error="down")], {}, "1 of its task cases are errors"),
        ([case(0, benchmark="other")], {}, "it has no task"),
    ],
)
def test_a_baseline_of_something_else_is_refused(folder, cases, planned, message):
    with pytest.raises(InputError, match=message):
        judged(folder([case(0)]), baseline=folder(cases, **planned))


def test_the_verdicts_own_line_says_what_was_left_out_or_reused(folder):
    run = folder([case(0), case(1, error="down")])
    run.plan = replace(run.plan, reused=2)
    summary = judged(run, "task.reward >= 0.5", max_errors=1, not_applied={"fox.reward.no_drop": "no copy <u>kept</u>"})
    line = "1 of 1 gate passed; 1 gate not applied; 1 failed request tolerated; 2 responses reused"
    terminal = " ".join(" ".join(each.text for each in summary_lines(summary, run, None, verbose=True)).split())
    markdown, html = render_markdown(summary, run, None, []), "".join(render_html(summary, run, None, []))
    assert f"PASSED: {line}" in terminal
    assert markdown.split("\n\n")[1].startswith(line)
    assert f"<h1>Passed</h1><p>{line}" in html
    assert all("no copy" in text for text in (terminal, markdown, html))
    assert "no copy <u>" not in markdown + html


def test_a_run_without_gates_is_neutral_in_every_report(folder):
    run = folder([case(0)])
    summary = judged(run)
    last = summary_lines(summary, run, None, verbose=True)[-1]
    assert (summary.passed, last.text[:7], last.tone) == (True, "SCORED:", "plain")
    assert render_markdown(summary, run, None, []).startswith("## ⚪ Scored")
    assert 'class="card plain">\n<div class="banner"><h1>Scored</h1>' in "".join(render_html(summary, run, None, []))


@pytest.mark.parametrize(
    ("replies", "price", "cost", "uncounted", "ending"),
    [
        ([{"usage": USAGE}] * 2, (1, 10), 0.004, (0, 0, 0.004), "retries, cost 0.0040"),
        ([{"usage": USAGE, "wasted": [USAGE]}], (1, 10), 0.004, (0, 0, 0.004), "retries, cost 0.0040"),
        ([{"usage": USAGE}], None, None, (0, 0, None), "0 retries"),
        ([{}], (1, 10), None, (1, 0, 0), "retries, cost unknown"),
        ([{"usage": USAGE}, {}], (1, 10), None, (1, 0, 0.002), "unknown (at least 0.0020), 1 response of unknown cost"),
        ([{"usage": USAGE | {"cost": 0.00002}}], None, 0.00002, (0, 0, 0.00002), "cost 0.00002"),
        ([{"usage": USAGE | {"cost": 3}}], (1, 10), 0.002, (0, 0, 0.002), "cost 0.0020"),
        (
            [{"usage": USAGE | {"cost": 3}}, {"usage": USAGE}],
            None,
            None,
            (1, 0, 3),
            "3.00), 1 response of unknown cost",
        ),
        ([{"usage": USAGE, "timeouts": 2}], (1, 10), 0.002, (0, 2, 0.002), "2 timed-out attempts of unknown cost"),
        ([{"error": "late", "timeouts": 1}], (1, 10), None, (0, 1, 0), "unknown, 1 timed-out attempt of unknown cost"),
    ],
)
def test_cost_counts_every_reply_scored_or_not(folder, replies, price, cost, uncounted, ending):
    run = folder([case(0)])
    lines = [{"benchmark": "task", "id": str(n), "rollout": 0} | reply for n, reply in enumerate(replies)]
    (run.path / RESPONSES_FILE).write_text("".join(json.dumps(line) + "\n" for line in lines))
    summary = judged(run, price={"": price} if price else {})
    assert summary.usage.cost == summary.benchmarks["task"].usage.cost == cost
    assert summary.uncounted == Uncounted(**dict(zip(("responses", "timeouts", "known_cost"), uncounted, strict=True)))
    assert wording.usage(summary).endswith(ending)
