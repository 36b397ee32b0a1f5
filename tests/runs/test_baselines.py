"""A baseline from before a correction to the scoring goes on gating. The user's code may move none of its scores."""

import json
from enum import StrEnum

import pytest

from cutscore import Score
from cutscore.runs.aligning import aligned
from cutscore.runs.baselines import rescored
from cutscore.runs.codec import shared
from cutscore.runs.run import Run
from tests.support.project import ECHO, marked, wrong_below


def make_older(folder, **changed):
    """Have the run predate today's scoring, and be kept as its two files."""
    (folder / "responses.jsonl").unlink()
    plan = json.loads((folder / "run.json").read_text())
    del plan["scoring"]
    (folder / "run.json").write_text(json.dumps(plan))
    results = [json.loads(line) | changed for line in (folder / "results.jsonl").read_text().splitlines()]
    (folder / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in results))
    return folder


@pytest.fixture
def older(project, server):
    """A baseline in which our scorer gave full marks to six wrong answers."""
    (project.path / "echo.csv").write_text("id,prompt,target\n" + "".join(f"n{n},{n},{n}\n" for n in range(10)))
    project.write(marked("cutscore('echo.csv')"))
    server.reply = wrong_below(6)
    return make_older(project.run(out="base").folder, reward=1.0)


def test_it_is_scored_again_and_left_as_it_is(project, older, workers):
    before = (older / "results.jsonl").read_bytes()
    run = project.run("--eval-baseline=base", *workers)
    assert (run.code, run.echo["baseline"]["metrics"]["reward"]["value"]) == (0, 0.4)
    assert "10 responses were scored again, and the reward of 6 changed" in run.summary["warnings"][0]
    assert (older / "results.jsonl").read_bytes() == before


def test_nor_is_it_changed_in_memory(project, older):
    baseline, plan = Run.open(older), Run.open(project.run().folder).plan
    before = baseline.plan, dict(baseline.results)
    again = rescored(aligned(baseline, plan), plan, lambda cases: [Score(reward=0, answer="x")] * len(cases), ())
    assert {(each.reward, again.run.transcript(key).answer) for key, each in again.run.results.items()} == {(0, "x")}
    assert (baseline.plan, baseline.results) == before


def test_it_still_catches_a_drop(project, server, older):
    server.reply = wrong_below(10)
    assert project.run("--eval-baseline=base", "--eval-gate=echo.reward.delta >= -0.39").code == 1
    assert project.run("--eval-baseline=base", "--eval-gate=echo.reward.delta >= -0.41").code == 0


def test_report_and_merge_use_the_copy_that_the_run_saved(project, older):
    shards = [project.run("--eval-baseline=base", f"--eval-shard={index}/2").folder for index in (1, 2)]
    merged = project.command("merge", *shards, "--eval-baseline=base")
    again = project.command("report", merged.folder, "--eval-baseline=base")
    assert [run.echo["delta"]["metrics"]["reward"]["value"] for run in (merged, again)] == [0, 0]


def test_without_a_copy_they_name_the_command_that_refreshes_it(project, older):
    run = project.run()
    refused = project.command("report", run.folder, "--eval-baseline=base")
    assert refused.code == 4
    assert f"--eval-responses={older}" in refused.text
    project.run("--eval-responses=base", out="fresh", model=False)
    assert project.command("report", run.folder, "--eval-baseline=fresh").code == 0


PARSING = "import app\n" + ECHO.replace("text == example.target", "app.parse(text) == example.target")


@pytest.fixture
def parsing(project):
    """A baseline of a scorer that calls the app."""
    project.pytester.makepyfile(test_echo=PARSING + marked("cutscore(Echo)"), app="def parse(text): return text")
    project.ini("eval_baseline = base")
    return project.run("-o", "eval_baseline=", out="base").folder


BROKEN = {
    "return None": "the reward of echo n0 was 1, and is 0",
    "raise RuntimeError('no parser')": "no parser",
    "__import__('pytest').fail('no parser')": "no parser",
}


@pytest.mark.parametrize(("body", "cause"), BROKEN.items())
def test_a_baseline_whose_scores_the_users_code_moves_does_not_fit(project, parsing, workers, body, cause):
    project.pytester.makepyfile(app=f"def parse(text): {body}")
    run = project.run(*workers)
    assert (run.code, cause in run.gates["echo.reward.no_drop"]["reason"]) == (1, True)
    assert project.command("report", run.folder).code == 1


def test_nor_does_an_older_one_whose_scores_move_for_a_cause_that_no_file_shows(project, parsing, monkeypatch):
    project.pytester.makepyfile(app="import os\ndef parse(text): return os.environ.get('BROKEN', text)")
    make_older(project.run("-o", "eval_baseline=", out="older").folder)
    assert project.run("--eval-baseline=older").code == 0
    monkeypatch.setenv("BROKEN", "yes")
    assert project.run("--eval-baseline=older").code == 4


def test_an_edit_that_moves_no_score_leaves_it_gating(project, server, parsing):
    project.pytester.makepyfile(app="def parse(text): return text.strip()")
    assert project.run().code == 0
    server.reply = wrong_below(10)
    assert project.run().gates["echo.reward.no_drop"]["value"] == -1


def test_a_scorer_may_name_its_figures_with_an_enum():
    assert shared({StrEnum("Name", {"HITS": "hits"}).HITS: 0.125}) == {"hits": 0.125}
