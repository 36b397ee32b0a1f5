"""Whole runs with a scale, a comparison with the baseline, and a context."""

import csv
import json
import re
import shutil

import pytest

from tests.plugin.test_judges import section
from tests.support.project import call_main, main, marked, number
from tests.support.server import ModelServer, last_text, refusal

BETTER = {"question": "Which is larger?", "versus": "baseline"}
CLEAR = {"question": "How large is it?", "scale": [1, 5]}
JUDGED = """
from dataclasses import replace

class Judged(Echo):
    criteria: dict = {criteria}

    def examples(self):
        return [replace(example, criteria=self.criteria) for example in super().examples()]

    def score_response(self, example, response):
        assert "better" not in response.judgements
        return cutscore.Score(reward=1, answer=response.text)
"""
ORDINARY = """
import os
import pytest

@pytest.mark.cutscore({marker})
@pytest.mark.parametrize("n", range(6))
def test_echo(n, eval_record):
    if said := os.environ["SAID"]:
        eval_record(said, context=f"page {{n}}")
"""
NO_DROP = "echo.better.no_drop"


def said(verdict):
    return json.dumps({"reason": "So it seems.", "verdict": verdict})


def by_size(body):
    """It grades a response as the number that it is, and prefers the larger of two."""
    if "Compare" not in last_text(body):
        return said(int(section(body, "response")) if "How" in last_text(body) else "yes")
    a, b = (float(section(body, f"response-{letter}")) for letter in "AB")
    return said("tie" if a == b else "AB"[a < b])


@pytest.fixture
def judge(project, server):
    write(project, better=BETTER)
    server.reply = lambda body: "3"
    with ModelServer() as running:
        running.reply = by_size
        running.options = ["--eval-judge=j", f"--eval-judge-base-url={running.url}"]
        running.against = [*running.options, "--eval-baseline=old"]
        yield running


def write(project, **criteria):
    project.write(JUDGED.format(criteria=criteria) + marked("cutscore(Judged)"))


def answering(*texts):
    """The last is for all further examples."""
    return lambda body: texts[min(number(body), len(texts) - 1)]


def tally(run):
    return tuple(run.echo["versus"]["better"][key] for key in ("wins", "ties", "losses", "order_decided"))


def value(figures, metric="better"):
    return pytest.approx(figures["metrics"][metric]["value"])


def test_the_first_run_needs_no_judge_and_the_next_is_compared_with_it(project, server, judge, workers):
    first = project.run(out="old")
    assert (first.code, first.gates, first.echo["versus"], "better" in first.echo["metrics"]) == (0, {}, {}, False)
    assert "the judge is not asked better" in first.text
    assert "10 requests and up to 20 judge calls" in project.run(*judge.against, "--collect-only").text
    assert "--eval-judge" in project.run("--eval-baseline=old").text
    server.reply = answering("4", "3", "3.0", "2")
    run = project.run(*judge.against, *workers)
    assert (run.code, tally(run), len(judge.bodies), run.gates[NO_DROP]["passed"]) == (1, (1, 2, 7, 0), 18, False)
    assert [value(each) for each in (run.echo, run.echo["baseline"], run.echo["delta"])] == [0.2, 0.5, -0.3]
    assert run.gates["echo.reward.no_drop"]["passed"]
    assert "n3 (0.500 to 0.000)" in run.text
    assert "baseline" not in json.dumps(judge.bodies)


def test_a_judge_that_always_says_a_gives_ties_that_the_order_decided(project, server, judge):
    project.run(out="old")
    server.reply, judge.reply = answering("1"), lambda body: said("A")
    assert tally(project.run(*judge.against)) == (0, 10, 0, 10)


def test_an_accepted_winner_is_a_baseline_of_one_half(project, server, judge):
    project.ini("eval_baseline = kept")
    assert list(project.run(*judge.options, out="first").gates) == ["echo.reward.no_drop"]
    assert project.command("accept", "first", out="kept").code == 0
    server.reply = answering("4")
    assert tally(project.run(*judge.options, out="second")) == (10, 0, 0, 0)
    assert project.command("accept", "second", out="kept").code == 0
    same = project.run(*judge.options)
    assert (same.code, tally(same), value(same.echo["baseline"]), len(judge.bodies)) == (0, (0, 10, 0, 0), 0.5, 20)
    assert tally(project.command("report", "second")) == (10, 0, 0, 0)


def test_a_case_whose_baseline_is_an_error_counts_against_the_run(project, server, judge):
    server.reply = lambda body: refusal(400, "no") if number(body) in (8, 9) else "3"
    project.run("--eval-max-errors=2", out="old")
    server.reply = answering("4")
    gates = ["echo.better >= 0.9", "echo.better.delta >= 0.4"]
    run = project.run(*judge.against, "--eval-max-errors=2", *(f"--eval-gate={gate}" for gate in gates))
    assert (tally(run), len(judge.bodies)) == ((8, 0, 0, 0), 16)
    assert [(run.gates[gate]["passed"], pytest.approx(run.gates[gate]["value"])) for gate in gates] == [
        (False, 0.8),
        (False, 0.3),
    ]


def test_it_applies_to_no_unpaired_example_and_to_every_rollout(project, server, judge):
    project.run("--eval-examples=9", out="old")
    server.reply = answering("4")
    run = project.run(*judge.against, "--eval-min-paired=0.5", "--eval-rollouts=2", "--eval-gate=echo.better >= 1")
    assert (run.code, tally(run), run.echo["metrics"]["better"]["n"]) == (0, (18, 0, 0, 0), 9)


def test_under_another_prompt_each_response_is_shown_with_its_own(project, server, judge):
    project.run("--eval-examples=1", out="old")
    server.reply = answering("4")
    project.run(*judge.against, "--eval-examples=1", "--eval-arg=echo.wording=Add one.")
    shown = {(section(body, "response-A"), section(body, "conversation-A").split("\n")[1]) for body in judge.bodies}
    assert shown == {("3", "Repeat."), ("4", "Add one.")}


def test_resuming_and_scoring_again_pay_for_no_comparison_twice(project, server, judge):
    project.run(out="old")
    server.reply = answering("5", "4")
    judge.reply = lambda body: "Hm." if "\n5\n</response-B" in body["messages"][1]["content"] else by_size(body)
    broken = project.run(*judge.against, out="new")
    assert (broken.code, broken.echo["errors"], len(judge.bodies)) == (1, 1, 21)
    judge.reply = by_size
    assert (tally(project.run(*judge.options, "--eval-resume", out="new")), len(judge.bodies)) == ((10, 0, 0, 0), 22)
    for name in ("responses.jsonl", "calls.jsonl"):
        (project.path / "new" / name).unlink()
    again = project.run("--eval-responses=new", model=False)
    assert (again.code, tally(again)) == (0, (10, 0, 0, 0))


def test_shards_merge_and_no_other_baseline_can_stand_in(project, server, judge):
    project.run(out="old")
    server.reply = answering("5")
    project.run(out="other")
    server.reply = answering("4")
    for index in (1, 2):
        project.run(*judge.against, f"--eval-shard={index}/2", out=f"s{index}")
        project.run(f"--eval-shard={index}/2", out=f"unjudged{index}")
    whole = project.command("merge", "s1", "s2", out="whole")
    assert (whole.code, tally(whole), whole.gates[NO_DROP]["value"]) == (0, (10, 0, 0, 0), 0.5)
    assert project.command("report", "whole").gates == whole.gates
    for words in (["report", "whole"], ["merge", "s1", "s2"], ["merge", "unjudged1", "unjudged2"]):
        refused = project.command(*words, "--eval-baseline=other")
        assert (refused.code, "the judge was not shown its responses" in " ".join(refused.text.split())) == (4, True)
    assert project.command("merge", "s1", "unjudged2").code == 4
    project.ini("eval_baseline = other")
    assert not project.command("merge", "unjudged1", "unjudged2").gates[NO_DROP]["passed"]


@pytest.mark.parametrize(("text", "passes"), [("4", True), ("2", False)])
@pytest.mark.slow
def test_it_stops_early_on_a_gate_with_a_number(project, server, judge, text, passes):
    options = ["--eval-arg=echo.count=40", "--eval-concurrency=1"]
    project.run(*options, out="old")
    server.reply = answering(text)
    gates = ["--eval-gate=echo.better.delta >= 0", "--eval-gate=echo.reward.delta >= -0.9"]
    run = project.run(*judge.against, *options, *gates, "--eval-stop-early")
    assert (run.gates["echo.better.delta >= 0"]["passed"], run.summary["stopped_early"]["used"] < 30) == (passes, True)


def test_a_run_that_lacks_its_baseline_runs_whole(project, judge):
    project.ini("eval_baseline = kept")
    run = project.run("--eval-stop-early", "--eval-gate=echo.better >= 0.5")
    assert (run.code, run.echo["scored"], "runs whole" in run.text) == (1, 10, True)


def test_adding_a_comparison_unpairs_nothing_and_another_scale_does(project, judge):
    write(project, clear=CLEAR)
    project.run(*judge.options, out="old")
    write(project, clear=CLEAR, better=BETTER)
    assert project.run(*judge.against).code == 0
    write(project, clear=CLEAR | {"scale": [1, 3]})
    assert "another judge or criterion" in " ".join(project.run(*judge.against).text.split())


@pytest.mark.parametrize(
    ("criteria", "gate", "message"),
    [
        ({"clear": CLEAR | {"scale": [5, 1]}}, "reward >= 0", "the criterion clear has the scale [5, 1]"),
        ({"better": BETTER | {"versus": "old"}}, "reward >= 0", "the criterion better cannot take"),
        ({"clear": CLEAR}, "clear >= 0.8", "runs from 1 to 5"),
        ({"better": BETTER}, "better >= 0.5", "needs --eval-baseline"),
        ({"better": BETTER}, "better.delta >= -0.6", "runs from -0.5 to 0.5"),
        ({"better": BETTER}, "better_corrected >= 0.5", "no metric"),
    ],
)
def test_mistakes_are_refused_before_any_request(project, server, judge, criteria, gate, message):
    write(project, **criteria)
    run = project.run(*judge.options, f"--eval-gate=echo.{gate}")
    assert (run.code, message in run.text, server.bodies) == (4, True, [])


def test_a_grade_is_the_metric_and_one_off_the_scale_is_an_error(project, server, judge):
    write(project, clear=CLEAR)
    server.reply = answering("6", "", "5", "4")
    run = project.run(*judge.options)
    assert "a whole number from 1 to 5" in run.results[0]["error"]
    graded = [(line["metrics"]["clear"], line["judgements"]["clear"]["passed"]) for line in run.results[1:4]]
    assert graded == [(1, False), (5, True), (4, False)]


def test_the_schema_in_the_judges_sampling_follows_the_kind(project, server, judge):
    project.run("--eval-examples=1", out="old")
    write(project, right="Right?", clear=CLEAR, better=BETTER)
    server.reply = answering("4")
    form = {"json_schema": {"schema": {"properties": {"reason": {}, "verdict": {"enum": ["yes", "no"]}}}}}
    sampling = f"--eval-judge-sampling={json.dumps({'response_format': form})}"
    project.run(*judge.against, sampling, "--eval-examples=1", "--eval-min-paired=0")
    sent = [body["response_format"]["json_schema"]["schema"]["properties"]["verdict"] for body in judge.bodies]
    assert {tuple(each["enum"]) for each in sent} == {("yes", "no"), (1, 2, 3, 4, 5), ("A", "B", "tie")}


def test_an_ordinary_test_takes_all_three(project, judge, monkeypatch, workers):
    def run(text, *args, out=None, **criteria):
        project.pytester.makepyfile(test_echo=ORDINARY.format(marker=f"criteria={criteria}"))
        monkeypatch.setenv("SAID", text)
        return project.run("--cutscore", *judge.options, *args, out=out, model=False)

    run("3", out="old")
    worse = run("2", "--eval-baseline=old", *workers, clear=CLEAR, better=BETTER)
    assert (tally(worse), value(worse.echo, "clear"), worse.gates[NO_DROP]["passed"]) == ((0, 0, 6, 0), 2, False)
    assert all(section(body, "context").startswith("page ") for body in judge.bodies)
    run("", out="silent")
    unmatched = run("4", "--eval-baseline=silent", better=BETTER)
    assert (unmatched.code, unmatched.echo["versus"], unmatched.gates[NO_DROP]["value"]) == (1, {}, -0.5)


def run_table(project, rows, *args, out=None, **arguments):
    (project.path / "echo.jsonl").write_text("\n".join(map(json.dumps, rows)))
    project.write(marked(f"cutscore('echo.jsonl', **{arguments})"))
    return project.run(*args, out=out, model=not any("column:" in word for word in args))


def test_a_tables_reward_counts_a_scale_from_0_to_1_and_no_comparison(project, server, judge):
    arguments = {"reward": "judge", "criteria": {"right": "Right?", "clear": CLEAR, "better": BETTER}}
    assert value(run_table(project, [{"prompt": "1"}], *judge.options, out="old", **arguments).echo, "reward") == 0.75
    server.reply = answering("2")
    run = run_table(project, [{"prompt": "1"}], *judge.against, **arguments)
    assert (value(run.echo, "reward"), tally(run)) == (0.625, (0, 0, 1, 0))


def test_a_tables_context_reaches_the_judge_and_the_results(project, server, judge, workers):
    rows = [{"id": "a", "prompt": "1", "Pages": ["One.", "Two."]}, {"id": "b", "prompt": "2", "Pages": "Three."}]
    arguments = {"reward": "parsed", "context_column": "Pages"}
    run_table(project, rows, *judge.options, *workers, criteria={"right": "Right?"}, **arguments)
    assert sorted(section(body, "context") for body in judge.bodies) == ["Three.", "[1] One.\n\n[2] Two."]
    assert "One." not in json.dumps(server.bodies)
    for resuming in ([], ["--eval-resume"]):
        run = run_table(project, rows, *resuming, out="unjudged", **arguments)
        assert {line["id"]: line["context"] for line in run.results} == {"a": ["One.", "Two."], "b": ["Three."]}
    assert "an object, not text" in run_table(project, [rows[0], rows[1] | {"Pages": [{"a": 1}]}], **arguments).text


def test_people_label_a_scale_with_numbers_and_no_comparison(project, server, judge):
    rows = [{"prompt": str(n), "page": f"page {n}"} for n in range(4)]
    arguments = {"reward": "parsed", "context_column": "page", "criteria": {"clear": CLEAR, "better": BETTER}}
    run_table(project, rows, *judge.options, out="old", **arguments)
    server.reply = answering("4")
    run_table(project, rows, *judge.against, out="new", **arguments)
    assert call_main(main, ["label", "new"])[0] == 0
    with (project.path / "labels.csv").open(encoding="utf-8-sig", newline="") as file:
        sheet = list(csv.DictReader(file))
    assert sorted((row["criterion"], row["context"]) for row in sheet) == [("clear", f"page {n}") for n in range(4)]
    assert "from 1, the worst, to 5" in sheet[0]["question"]

    def report(*labels):
        lines = (f"{row['key']},{label}" for row, label in zip(sheet, labels, strict=True))
        (project.path / "labels.csv").write_text("\n".join(["key,label", *lines]))
        return project.command("report", "new", "--eval-labels=labels.csv", "--eval-gate=echo.clear_corrected >= 3")

    run = report(4, "4.0", 1, 2)
    assert (run.code, value(run.echo, "clear_agreement"), value(run.echo, "clear_corrected")) == (1, 0.5, 2.75)
    assert sorted((each["judge"], each["people"]) for each in run.summary["disagreements"]) == [(4, 1), (4, 2)]
    for wrong in ("yes", 0, 6, 3.5):
        assert (refused := report(4, 4, 4, wrong)).code == 4
        assert "whole number" in " ".join(refused.text.split())


def test_an_older_baselines_pass_for_an_empty_response_becomes_a_no(project, server, judge):
    write(project, right="Right?")
    server.reply = answering("", "3")
    project.run(*judge.options, out="new")
    old = shutil.copytree(project.path / "new", project.path / "old")
    (old / "run.json").write_text(re.sub(r'"scoring": \d+', '"scoring": 0', (old / "run.json").read_text()))
    results = (old / "results.jsonl").read_text().replace('"right": 0.0', '"right": 1.0')
    (old / "results.jsonl").write_text(
        results.replace('"passed": false', '"passed": true').replace(', "value": 0.0', "")
    )
    assert value(project.command("report", "old").echo, "right") == 1
    run = project.run(*judge.against)
    assert (value(run.echo["baseline"], "right"), value(run.echo["delta"], "right")) == (0.9, 0)
    assert '"passed": true' not in (run.folder / "baseline.jsonl").read_text().splitlines()[1]


@pytest.mark.slow
def test_a_published_judges_comparisons_are_replayed(project, judge, reference_data):
    rows = [json.loads(line) for line in (reference_data / "llmbar/natural.jsonl").read_text("utf-8").splitlines()]
    verdicts = {}
    for row in rows:
        one, two = row["output_1"].strip(), row["output_2"].strip()
        verdicts[one, two], verdicts[two, one] = "AB"[row["gpt4_in_order"] == "2"], "AB"[row["gpt4_swapped"] == "1"]
    judge.reply = lambda body: said(verdicts[section(body, "response-A"), section(body, "response-B")])
    arguments = {"prompt_column": "input", "reward": "parsed", "criteria": {"better": BETTER}}
    run_table(project, rows, "--eval-model=column:output_1", out="old", **arguments)
    run = run_table(project, rows, "--eval-model=column:output_2", *judge.against, **arguments)
    assert (tally(run), len(judge.bodies)) == ((55, 5, 40, 5), 200)


def test_a_baselines_own_losses_are_kept_from_the_code_that_scores_it_again(project, server, judge):
    project.run(out="first")
    server.reply = answering("2")
    project.run(*judge.options, "--eval-baseline=first", out="old")
    write(project)  # other code, whose assert would refuse them
    assert project.run("--eval-baseline=old").code == 0
