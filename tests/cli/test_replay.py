"""cutscore report, merge and compare."""

import shutil

import pytest

from tests.support.project import number, wrong_below
from tests.support.server import refusal


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_merged_shards_equal_one_whole_run(project, server):
    project.ini("eval_gate = echo.reward >= 0.5")
    project.run("--eval-rollouts=2", out="base")
    server.reply = lambda body: refusal(400, "no") if number(body) == 9 else wrong_below(2)(body)
    judging = ["--eval-baseline=base", "--eval-max-errors=2", "--eval-price=1,2"]
    args = ["--eval-rollouts=2", "--eval-case-min=1", "--eval-gate=echo[odd=1].reward >= 0.9", *judging]
    whole = project.run(*args)
    server.bodies.clear()
    shards = [project.run(*args, f"--eval-shard={index}/3", *["-n2"][: index - 2]) for index in (1, 2, 3)]
    assert sorted(map(number, server.bodies)) == sorted([*range(10)] * 2)
    assert [(shard.summary["passed"], shard.gates) for shard in shards] == [(None, {})] * 3

    merged = project.command("merge", *(shard.folder for shard in reversed(shards)), *judging)
    assert (merged.code, merged.summary, merged.junit) == (whole.code, whole.summary, whole.junit)
    assert len(merged.gates) == 3
    assert project.run("--eval-rollouts=2", f"--eval-responses={merged.folder}", model=False).echo["scored"] == 18


def test_a_shard_with_no_case_passes_and_merges(project):
    shards = [project.run("--eval-examples=1", f"--eval-shard={index}/2") for index in (1, 2)]
    assert [shard.code for shard in shards] == [0, 0]
    assert project.command("merge", *(shard.folder for shard in shards)).echo["scored"] == 1


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (["--eval-shard=1/2"], "shard 1/2 is given more than once"),
        (None, "missing shards: 2/2"),
        ([], "a whole run, not a shard"),
        (["--eval-shard=2/2", "-k", "not n1"], "lacks results for 1 of its cases"),
        (["--eval-shard=2/2", "--eval-temperature=1"], "the sampling setting temperature"),
        (["--eval-shard=2/2", "--eval-examples=8"], "echo has other examples"),
    ],
)
def test_merge_refuses_gaps_overlaps_and_other_settings(project, second, message):
    runs = [project.run(*args).folder for args in (["--eval-shard=1/2"], second) if args is not None]
    merged = project.command("merge", *runs)
    assert (merged.code, merged.folder.exists()) == (4, False)
    assert message in merged.text


def test_report_judges_again_and_leaves_the_run_as_it_is(project, server):
    server.reply = wrong_below(2)
    run = project.run("--eval-gate=echo.reward >= 0.8")
    before = contents(run.folder)
    same = project.command("report", run.folder, "--eval-gate", "echo.reward >= 0.8")
    assert (same.code, same.summary, same.junit) == (0, run.summary, run.junit)
    project.ini("eval_gate = echo.reward >= 0.9")
    stricter = project.command("report", run.folder)
    assert (stricter.code, stricter.summary["passed"]) == (1, False)
    assert list(stricter.gates) == ["echo.reward >= 0.9", "echo.reward >= 0.8"]
    assert project.command("report", run.folder, out=run.folder).code == 4
    assert contents(run.folder) == before


def test_compare_shows_what_differs_and_gives_no_verdict(project, server):
    project.run(out="before")
    server.reply = wrong_below(7)
    project.run("--eval-model=other", out="after")
    compared = project.command("compare", "before", "after")
    assert compared.code == 0
    for expected in ["1.000", "0.300", "other"]:
        assert expected in compared.text
        assert expected in (compared.folder / "comparison.html").read_text()


def test_report_keeps_the_runs_gates_away_from_its_ini_and_replaces_each_kind_only_by_its_like(project, server):
    def report(*args):
        again = project.command("report", run.folder, *args)
        return again.code, [text.removeprefix("echo.reward >= ") for text in again.gates]

    server.reply = wrong_below(2)
    project.ini("eval_gate = echo.reward >= 0.95")
    run = project.run("--eval-gate=echo.reward >= 0.9")
    project.ini("eval_gate = fox.reward >= 0.5")
    assert report() == (1, ["0.95", "0.9"])
    assert report("--eval-gate=echo.reward >= 0.8") == (1, ["0.95", "0.8"])
    project.ini("eval_gate = echo.reward >= 0.7")
    assert report("--eval-gate=echo.reward >= 0.8") == (0, ["0.7", "0.8"])
    project.ini("eval_gate = ecoh.reward >= 0.7")
    assert project.command("report", run.folder).code == 4


def test_merge_only_adds_gates_and_report_judges_no_shard(project, server):
    server.reply = wrong_below(2)
    project.ini("eval_gate = echo.reward >= 0.95")
    shards = [project.run("--eval-gate=echo.reward >= 0.9", f"--eval-shard={n}/2").folder for n in (1, 2)]
    project.ini("eval_gate = echo.reward >= 0.1")
    merged = project.command("merge", *shards, "--eval-gate=echo.reward >= 0.2")
    assert (merged.code, len(merged.gates)) == (1, 4)
    refused = project.command("report", shards[0], "--eval-gate=echo.reward >= 0.9")
    assert (refused.code, "is one shard" in refused.text) == (4, True)


def test_report_and_merge_need_no_second_folder(project, server):
    project.run(out="base")
    project.ini("eval_baseline = base")
    server.reply = wrong_below(6)
    whole, *shards = (project.run(*args) for args in ([], ["--eval-shard=1/2"], ["--eval-shard=2/2"]))
    shutil.rmtree(project.path / "base")
    merged = project.command("merge", *(shard.folder for shard in shards))
    for again in (project.command("report", whole.folder), merged, project.command("report", merged.folder)):
        assert (again.code, again.summary) == (1, whole.summary)


def test_report_fails_the_paired_gates_where_the_folder_has_lost_its_baseline(project):
    project.run(out="base")
    run = project.run("--eval-baseline=base", "--eval-gate=echo.reward >= 0.9")
    (run.folder / "baseline.jsonl").unlink()
    again = project.command("report", run.folder)
    assert (again.code, [gate["passed"] for gate in again.gates.values()]) == (1, [True, False])
    assert "--eval-baseline" in again.gates["echo.reward.no_drop"]["reason"]
    assert project.command("report", run.folder, "--eval-baseline=base").code == 0


def test_compare_passes_over_its_own_output(project):
    for name in "ab":
        project.run(out=f"eval-runs/{name}")
    for name in "cd":
        assert (
            project.command("compare", *(project.path / "eval-runs").glob("[!.]*"), out=f"eval-runs/{name}").code == 0
        )
