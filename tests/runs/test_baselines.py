"""A baseline from before a correction to the scoring goes on gating."""

import json

import pytest

from tests.support.project import ECHO, marked, wrong_below


@pytest.fixture
def older(project, server):
    """A baseline whose scorer gave full marks to its six wrong answers, kept as its two files."""
    project.pytester.makepyfile(test_echo=ECHO.replace("text == example.target", "1") + marked("cutscore(Echo)"))
    server.reply = wrong_below(6)
    folder = project.run(out="base").folder
    (folder / "responses.jsonl").unlink()
    plan = json.loads((folder / "run.json").read_text())
    del plan["scoring"]
    (folder / "run.json").write_text(json.dumps(plan))
    project.write(marked("cutscore(Echo)"))
    return folder


def test_it_is_scored_again_and_left_as_it_is(project, older, workers):
    before = (older / "results.jsonl").read_bytes()
    run = project.run("--eval-baseline=base", *workers)
    assert (run.code, run.echo["baseline"]["metrics"]["reward"]["value"]) == (0, 0.4)
    assert "10 responses were scored again, and the reward of 6 changed" in run.summary["warnings"][0]
    assert (older / "results.jsonl").read_bytes() == before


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


def test_a_scorer_that_fails_on_it_stops_the_run(project, server, older, workers):
    results = older / "results.jsonl"
    results.write_text(results.read_text().replace('"response": "no"', '"response": "raise"'))
    run = project.run("--eval-baseline=base", *workers)
    assert (run.code, len(server.bodies)) == (4, 10)
    assert "the scorer broke" in run.text


def test_one_that_calls_pytest_fail_hangs_no_worker(project, older):
    project.pytester.makepyfile(
        test_echo=ECHO.replace('== "raise"', '== "no" and pytest.fail("no")') + marked("cutscore(Echo)")
    )
    assert project.run("--eval-baseline=base", "-n2").code == 4
