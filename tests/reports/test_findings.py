"""What the figures mean, which every report must say."""

import re
from dataclasses import replace

import pytest

from cutscore.core.types import Metric
from cutscore.reports import findings
from cutscore.reports.attention import groups_of
from cutscore.reports.examples import ranked_examples
from cutscore.reports.html.report import render_html
from cutscore.reports.markdown import render_markdown
from cutscore.reports.terminal.case import case_lines
from cutscore.runs.labels import Label
from cutscore.runs.records import EarlyStop
from cutscore.verdict.summary import Disagreement, Totals, Uncounted, VersusTally
from tests.reports.folders import EPISODE, case, judged, summary_lines, write_run

TOKENS = {"prompt_tokens": 9, "completion_tokens": 1}


def all_say(phrases, summary, run, baseline=None, *, verbose=False):
    ranked = ranked_examples(summary, run, baseline)
    reports = [
        " ".join(line.text for line in summary_lines(summary, run, baseline, verbose=verbose)),
        render_markdown(summary, run, baseline, ranked).replace("`", ""),
        "".join(render_html(summary, run, baseline, ranked)).partition("<script")[0].replace("&#39;", "'"),
    ]
    for report in reports:
        text = " ".join(report.split())
        assert [phrase for phrase in phrases if phrase not in text] == []


def test_a_significant_drop_beside_an_interval_that_holds_zero_is_explained(tmp_path):
    baseline = write_run(tmp_path / "a", [case(n, 0.9) for n in range(40)])
    run = write_run(tmp_path / "b", [case(n, 0.89 if n else 0.91) for n in range(40)])
    summary = judged(run, baseline=baseline)
    assert (summary.passed, summary.benchmarks["task"].delta.metrics["reward"].high > 0) == (False, True)
    all_say(["(39 examples got worse, 1 better)", "reaches past zero"], summary, run, baseline)

    clear = judged(write_run(tmp_path / "c", [case(n, 0.1) for n in range(40)]), baseline=baseline)
    assert findings.reconciliation(clear.gates[0], clear) == ""


def test_a_gate_that_failed_for_too_few_examples_claims_nothing_about_chance(tmp_path):
    baseline, run = (write_run(tmp_path / str(each), [case(n, each) for n in range(2)]) for each in (1.0, 0.0))
    summary = judged(run, baseline=baseline)
    change = summary.benchmarks["task"].delta.metrics["reward"]
    assert (summary.passed, change.low <= 0 <= change.high) == (False, True)
    assert findings.reconciliation(summary.gates[0], summary) == ""
    assert findings.headline(summary, *groups_of(summary, run, ranked_examples(summary, run, baseline))) == [
        "2 of 2 examples got worse and 0 better"
    ]


def test_the_slice_that_fell_most_is_not_one_unlucky_example(tmp_path):
    def run(name, wrong):
        channels = ["fax"] + ["phone"] * 19 + ["web"] * 80
        return write_run(
            tmp_path / name, [case(n, float(n not in wrong), tags={"by": by}) for n, by in enumerate(channels)]
        )

    baseline, now = run("a", {99}), run("b", {*range(10), 50})
    phrases = [
        "11 of 100 examples got worse and 1 better: the drop is more than chance",
        "by=phone fell most, from 1.000 to 0.526, and has 9 of the 11 that got worse",
    ]
    all_say(phrases, judged(now, baseline=baseline), now, baseline)


def test_peoples_labels_are_told_in_a_sentence(tmp_path):
    cases = [case(n, metrics={"polite": float(n < 30)}) for n in range(40)]
    run = write_run(
        tmp_path, cases, metrics=dict.fromkeys(["reward", "polite"], Metric(binary=True)), criteria=["polite"]
    )
    labels = [Label("row", key, "polite", n < 30, n < 28) for n, key in enumerate(run.plan.cases())]
    said = "people checked 40 of 40 and agreed with the judge on 38. They would pass about 70%; the judge passed 75%"
    all_say([said], judged(run, labels=labels), run)


@pytest.mark.parametrize(
    ("tally", "said"),
    [
        (
            (3, 2, 1, 1),
            "3 wins, 2 ties and 1 loss; in 1 of the ties the judge's verdict changed when the two responses",
        ),
        ((0, 6, 0, 6), "0 wins, 6 ties and 0 losses; in 6 of the ties"),
    ],
)
def test_grades_and_comparisons_with_the_baseline_are_shown(tmp_path, tally, said):
    verdicts = {"clear": {"passed": False, "value": 4}, "nicer": {"passed": False, "value": 0}}
    lost = case("lost", judgements=verdicts, metrics={"clear": 4, "nicer": 0})
    metrics = {"reward": Metric(), "clear": Metric(range=(1, 5)), "nicer": Metric()}
    planned = {"metrics": metrics, "criteria": ["clear", "nicer"], "scales": {"clear": (1, 5)}, "versus": ["nicer"]}
    run = write_run(tmp_path, [case("fine"), lost], **planned)
    summary = judged(run)
    counts = VersusTally(**dict(zip(("wins", "ties", "losses", "order_decided"), tally, strict=True)))
    summary = replace(summary, benchmarks={"task": replace(summary.benchmarks["task"], versus={"nicer": counts})})
    all_say([f"nicer, against the baseline: {said}"], summary, run)
    ranked = ranked_examples(summary, run, None)
    assert ranked[0].id == "lost"
    for report in (
        render_markdown(summary, run, None, ranked),
        "".join(render_html(summary, run, None, ranked)),
        "\n".join(line.text for line in case_lines(run, None, "lost")),
    ):
        assert "4 on a scale of 1 to 5" in report
        assert "worse than the baseline" in report


def test_an_edited_table_says_how_much_of_it_was_compared(tmp_path):
    baseline = write_run(tmp_path / "a", [case(n) for n in range(20)])
    run = write_run(tmp_path / "b", [case(1, target="no"), *(case(n) for n in range(2, 22))])
    phrase = "with the baseline on 18 of 21 examples (2 new, 1 changed, 1 removed)"
    all_say([phrase], judged(run, baseline=baseline), run, baseline)


def test_the_field_that_fails_most_is_named_first(tmp_path):
    shares = {"all_fields": 5, "field_name": 10, "field_total": 9, "field_due": 5}
    cases = [case(n, metrics={name: float(n < right) for name, right in shares.items()}) for n in range(10)]
    run = write_run(tmp_path, cases, metrics=dict.fromkeys(["reward", *shares], Metric()))
    all_say(["fields that fail most: field_due 0.500, field_total 0.900"], judged(run), run)


def test_an_early_stop_is_explained_and_its_scores_are_marked(tmp_path):
    run = write_run(tmp_path, [case(n) for n in range(1319)])
    run.results = dict(list(run.results.items())[:197])
    run.early_stop = EarlyStop(risk=0.01, seed=1, used={"task": 197}, decisions={"task.reward >= 0.5": True})
    phrases = ["after 197 of 1,319 examples, so 1,122 (85%) were not needed", "at most 1%", "~1.000"]
    all_say(phrases, judged(run, "task.reward >= 0.5"), run)


def test_rollouts_and_speed_are_shown(tmp_path):
    usage = {"prompt_tokens": 9, "completion_tokens": 30}
    cases = [case(n, float(n or r), rollout=r, latency=1.5, usage=usage) for n in range(2) for r in range(2)]
    run = write_run(tmp_path, cases, metrics={"reward": Metric(binary=True)})
    all_say(["pass@2", "pass^2", "0.342 to 1.000"], judged(run), run)
    assert "pass^2" in render_markdown(judged(run), run, None, []).partition("<details>")[0]
    all_say(["latency_p50 1.50 s", "30.0 completion tokens a response"], judged(run), run, verbose=True)


def test_the_judges_bill_and_its_disagreements_with_people_are_shown(tmp_path):
    run = write_run(tmp_path, [case("x", 0.0, **EPISODE)])
    summary = judged(run)
    summary = replace(
        summary,
        judge="j",
        usage=replace(summary.usage, judge=Totals(prompt_tokens=900, completion_tokens=50, retries=1, cost=0.25)),
        judge_uncounted=Uncounted(responses=0, timeouts=1, known_cost=0.25),
        disagreements=[Disagreement(benchmark="task", id="x", rollout=0, criterion="polite", judge=False, people=True)],
    )
    bill = "j, 900 prompt and 50 completion tokens, 1 retry, cost 0.2500, 1 timed-out attempt of unknown cost"
    all_say([bill, "disagree on 1 label: the judge was kinder on 0, and people on 1"], summary, run)
    markdown = render_markdown(summary, run, None, ranked_examples(summary, run, None))
    assert "[result of look_up] shipped" in markdown
    assert "- `polite`: **no**. `It is <b>curt.`" in markdown


def test_every_report_names_the_date_and_the_commit(tmp_path):
    run = write_run(tmp_path / "nightly", [case(1)])
    run.plan = replace(run.plan, started="2026-03-01T08:30:59+00:00", commit="0123456789" + "f" * 30)
    all_say(["2026-03-01 08:30 UTC", "commit 0123456789"], judged(run), run, verbose=True)


def test_a_change_stands_beside_the_score_of_the_examples_that_it_covers(tmp_path):
    baseline = write_run(tmp_path / "a", [case(n, 0.5, tags={"odd": str(n % 2)}, latency=1.0) for n in range(8)])
    cases = [case(n, 0.6 if n < 8 else 0.1, tags={"odd": str(n % 2)}, latency=2.0 + 7 * (n > 7)) for n in range(10)]
    run = write_run(tmp_path / "b", cases)
    summary = judged(run, baseline=baseline)
    lines = [line.text for line in summary_lines(summary, run, baseline, verbose=True)]
    figures = [re.sub(r"\S+ to \S+", "", line).split() for line in lines[1:7]]
    assert figures == [
        ["task", "0.500", "10"],
        ["paired", "0.600", "8", "0.500", "+0.100", "0", "8"],
        ["unpaired", "0.100", "2"],
        ["odd=0", "0.500", "5"],
        ["paired", "0.600", "4", "0.500", "+0.100"],
        ["unpaired", "0.100", "1"],
    ]
    markdown = render_markdown(summary, run, baseline, [])
    assert re.search(
        r"`task` \| 0.500 .* 10 \|  \|  \|  \|\n\| `task`, paired \| 0.600 .* 8 \| 0.500 \| \+0.100", markdown
    )
    page = re.sub(r"<[^>]+>|\S+ to \S+", " ", re.sub(r"<[^>]+>", " ", "".join(render_html(summary, run, baseline, []))))
    assert "All examples 0.500 10 paired 0.600 8 0.500 +0.100 unpaired 0.100 2" in " ".join(page.split())
    all_say(["latency_p95 9.00 s (paired 2.00 s, baseline 1.00 s)"], summary, run, baseline, verbose=True)
    assert judged(baseline, baseline=baseline).benchmarks["task"].paired is None


@pytest.mark.parametrize(("better", "improved"), [(4, False), (5, True)])
def test_a_significant_gain_comes_with_the_command_that_keeps_it(tmp_path, monkeypatch, better, improved):
    monkeypatch.chdir(tmp_path)
    baseline = write_run(tmp_path / "old", [case(n, float(n >= better)) for n in range(20)])
    run = write_run(tmp_path / "RUN", [case(n) for n in range(20)])
    summary = judged(run, "task.reward.delta >= -0.1", baseline=baseline)
    assert (summary.benchmarks["task"].improved, bool(findings.accept_command(summary, run, baseline))) == (
        improved,
        improved,
    )
    if improved:
        all_say(["etter than the baseline by more than chance: task", "cutscore accept RUN"], summary, run, baseline)
        assert findings.accept_command(summary, run, baseline, "-my $run") == "cutscore accept './-my $run'"
        assert findings.accept_command(replace(summary, complete=False), run, baseline) == ""


def test_a_baselines_failed_requests_are_no_gain(tmp_path):
    baseline = write_run(tmp_path / "old", [case(n, error="down") if n else case(n) for n in range(9)])
    run = write_run(tmp_path / "new", [case(n) for n in range(9)])
    assert not judged(run, baseline=baseline, max_errors=8).benchmarks["task"].improved


def test_every_report_says_what_drop_a_passed_gate_leaves_open(tmp_path):
    baseline, run = (write_run(tmp_path / name, [case(n) for n in range(100)]) for name in "ab")
    all_say(["no drop of more than 4 points"], judged(run, baseline=baseline), run, baseline)


def test_unstable_examples_and_a_gate_that_may_flip_are_named(tmp_path):
    run = write_run(tmp_path, [case(f"q{n}", float(n >= 7 or r), rollout=r) for n in range(20) for r in range(2)])
    summary = judged(run, "task.reward >= 0.75", "task.reward >= 0.1")
    phrases = [
        "7 examples both failed and passed, so they are flaky: q0, q1, q2, q3, q4, and 2 more",
        "flip this gate with a chance of 18%. If the true mean is the one measured, "
        "11 rollouts or a threshold of 0.65 would bring that under 5%.",
    ]
    all_say(phrases, summary, run)
    assert (summary.benchmarks["task"].unstable, findings.explanation(summary.gates[1], summary)) == (7, "")
    assert "".join(render_html(summary, run, None, ranked_examples(summary, run, None))).count('"unstable"]') == 7


def test_graded_rollouts_that_differ_are_named(tmp_path):
    run = write_run(tmp_path, [case("q", 0.2), case("q", 0.6, rollout=1)])
    all_say(["rollouts of 1 example gave different rewards: q"], judged(run), run)


def test_examples_are_counted_by_what_became_of_them(mixed):
    phrases = [
        "20 of 36 examples got worse (1 by an error) and 2 better",
        "7 examples went from passing to failing every try: 0, 1, 2, 3, 4, and 2 more",
        "12 examples both failed and passed, so they are flaky: 7, 8,",
        "2 examples never passed in the baseline, and are fixed: 34, 35",
    ]
    run, baseline = mixed
    summary = judged(run, baseline=baseline, max_errors=3)
    all_say(phrases, summary, run, baseline)
    markdown = render_markdown(summary, run, baseline, ranked_examples(summary, run, baseline))
    assert "**`task 0`**: 0 of 3, was 3 of 3, broken. Its worst try, and the baseline's best:" in markdown


def test_a_pass_on_few_examples_leads_with_what_it_cannot_rule_out(tmp_path):
    baseline = write_run(tmp_path / "a", [case(n, float(n > 0)) for n in range(12)])
    run = write_run(tmp_path / "b", [case(n, float(n > 2)) for n in range(12)])
    summary = judged(run, baseline=baseline)
    [gate] = summary.gates
    assert (gate.passed, findings.tone_of(gate)) == (True, "warning")
    assert re.match(r"too few examples to rule out a drop of \d\d points, though", gate.reason)
    all_say([gate.reason.partition(",")[0]], summary, run, baseline)


def test_the_cost_has_a_total_and_the_baselines_beside_it(tmp_path):
    baseline, run = (
        write_run(tmp_path / str(cost), [case(n, usage={**TOKENS, "cost": cost}) for n in range(2)]) for cost in (1, 2)
    )
    summary = judged(run, baseline=baseline)
    judge = Totals(prompt_tokens=9, completion_tokens=1, retries=0, cost=1.5)
    summary = replace(summary, usage=replace(summary.usage, judge=judge))
    said = "5.50 with the judge; the model alone, 4.00 for 2 cases, against 2.00 for the baseline's 2"
    all_say([said], summary, run, baseline)


def test_losses_to_the_baseline_lead_where_no_reward_changed(tmp_path):
    planned = {"metrics": dict.fromkeys(["reward", "nicer"], Metric()), "criteria": ["nicer"], "versus": ["nicer"]}
    baseline = write_run(tmp_path / "a", [case(n) for n in range(3)], **planned)
    run = write_run(tmp_path / "b", [case(n, metrics={"nicer": n / 2}) for n in range(3)], **planned)
    run.plan = replace(run.plan, versus_baseline=baseline.digest)
    summary = judged(run, baseline=baseline)
    tally = VersusTally(wins=1, ties=1, losses=1, order_decided=0)
    summary = replace(summary, benchmarks={"task": replace(summary.benchmarks["task"], versus={"nicer": tally})})
    said = "nicer, against the baseline: 1 win, 1 tie and 1 loss; the reward is unchanged on 3 examples"
    all_say([said], summary, run, baseline)
    page = "".join(render_html(summary, run, baseline, ranked_examples(summary, run, baseline)))
    assert all(f'outcome={outcome}">1 {outcome}<' in page for outcome in ("lost", "tied", "won"))


@pytest.mark.parametrize("wrong", [{0}, {0, 1}])
def test_no_slice_is_blamed_for_a_single_example(tmp_path, wrong):
    baseline, run = (
        write_run(tmp_path / name, [case(n, float(n not in ids), tags={"by": str(n % 4)}) for n in range(40)])
        for name, ids in [("a", ()), ("b", wrong)]
    )
    summary = judged(run, baseline=baseline)
    assert findings.steepest_fall(summary.benchmarks["task"], ranked_examples(summary, run, baseline)) is None


def test_an_example_that_falls_to_zero_is_broken_only_if_that_is_the_lowest_reward(tmp_path):
    def run_of(name, rewards):
        cases = [case(n, reward, rollout=rollout) for n, reward in enumerate(rewards) for rollout in range(3)]
        return write_run(tmp_path / name, cases, metrics={"reward": Metric(range=(-1, 1))})

    summary = judged(run_of("now", [0.0, -1.0, 1.0]), baseline=run_of("before", [1.0] * 3))
    assert summary.benchmarks["task"].broken == ["1"]
