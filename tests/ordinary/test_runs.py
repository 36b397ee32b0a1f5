"""Shards, resuming, early stopping and the rest apply to ordinary tests, also where their bodies run side by side."""

import os
import signal

import pytest

from tests.ordinary.conftest import numbers, outcomes, reward
from tests.support.project import number, wait_until
from tests.support.server import refusal


@pytest.fixture(params=["", ", concurrent=True"], ids=["in turn", "concurrent"])
def marker(request):
    return "gate='reward >= 0.7'" + request.param


def test_merged_shards_equal_one_run(suite, project, marker):
    suite.write(numbers(marker))
    whole = suite.run("--eval-rollouts=2", wrong=[1, 2])
    assert len(suite.ran) == 20
    shards = [suite.run("--eval-rollouts=2", f"--eval-shard={index}/3", wrong=[1, 2]) for index in (1, 2, 3)]
    merged = project.command("merge", *(shard.folder for shard in shards))
    assert ([shard.code for shard in shards], len(suite.ran)) == ([0, 0, 0], 20)
    assert (merged.code, merged.summary, merged.junit) == (0, whole.summary, whole.junit)


def test_a_shard_with_no_case_passes(suite):
    suite.write(numbers(count=1))
    assert (suite.run("--eval-shard=2/2").code, suite.ran) == (0, [])


def test_resuming_runs_only_what_is_missing_and_never_improves_a_score(suite, marker):
    suite.write(numbers(marker, body="assert not is_wrong(n); 1 / (not is_wrong(-n - 1))"))
    suite.run("--eval-examples=8")
    sample = sorted(map(int, suite.ran))
    assert suite.run("--eval-examples=8", "--eval-resume", wrong=[*sample[:4], -sample[5] - 1], out="run").code == 1
    assert len(suite.ran) == 8
    missing = sorted(map(str, {*range(10)} - {*sample} | {sample[5]}))
    run = suite.run("--eval-resume", out="run")
    assert (run.code, reward(run), sorted(suite.ran), run.summary["reused"]) == (1, 0.6, missing, 7)


def test_an_uncovered_assert_fails_again_on_resuming(suite):
    suite.write(numbers(""))
    assert [suite.run("--eval-resume", wrong=wrong, out="run").code for wrong in ([1], [])] == [1, 1]


FRAGILE = """
@pytest.fixture(scope="module", autouse=True)
def fragile():
    yield
    assert not is_wrong(0)
"""


def test_an_error_after_a_failed_assert_does_not_buy_a_second_try(suite, marker):
    suite.write(FRAGILE + numbers(marker, count=1))
    runs = [suite.run("--eval-resume", "--eval-max-errors=1", wrong=wrong, out="run") for wrong in ([0], [])]
    assert ([run.code for run in runs], reward(runs[1]), suite.ran) == ([1, 1], 0, ["0"])


def test_a_strict_xfail_that_passed_fails_again_on_resuming(suite, marker):
    suite.write("pytestmark = pytest.mark.xfail(strict=True, reason='a known bug')" + numbers(marker, count=1))
    runs = [suite.run("--eval-resume", out="run") for _ in range(2)]
    assert ([run.code for run in runs], suite.ran) == ([1, 1], ["0"])
    assert "a known bug" in runs[1].results[0]["failure"]


@pytest.mark.parametrize("file", ["app", "conftest", "helper"])
def test_neither_resuming_nor_merging_goes_past_an_edit(suite, project, file):
    project.pytester.makepyfile(app="a = 1", helper="b = 1", conftest="import helper")
    suite.write("import app" + numbers())
    suite.run(out="run")
    first = suite.run("--eval-shard=1/2")
    with (project.path / f"{file}.py").open("a") as module:
        module.write("\nedited = True")
    refused = suite.run("--eval-resume", out="run")
    assert (refused.code, "the code of echo differs" in refused.text) == (4, True)
    assert project.command("merge", first.folder, suite.run("--eval-shard=2/2").folder).code == 4


@pytest.mark.parametrize(("wrong", "code"), [((), 0), (range(300), 1)], ids=["right", "wrong"])
def test_stopping_early(suite, marker, wrong, code):
    suite.write(numbers(marker, 300))
    run = suite.run("--eval-stop-early", "--eval-concurrency=4", wrong=wrong)
    assert (run.code, run.summary["stopped_early"]["used"] <= len(suite.ran) < 60) == (code, True)


@pytest.mark.slow
def test_stopping_early_under_xdist(suite, marker):
    suite.write(numbers(marker, 100))
    run = suite.run("--eval-stop-early", "--eval-concurrency=4", "-n2")
    assert (run.code, len(suite.ran) < 50) == (0, True)


def test_only_one_example_runs(suite, marker):
    suite.write(numbers(marker))
    run = suite.run("--eval-only=3", wrong=[3])
    assert (run.summary["passed"], suite.ran, "3 is wrong" in run.text) == (None, ["3"], True)


@pytest.mark.slow
def test_a_kill_loses_only_the_bodies_that_were_running(suite, project, monkeypatch, marker):
    suite.write(numbers(marker, body="time.sleep(600 * (n >= 6 and 'STALL' in os.environ))"))
    with monkeypatch.context() as patch:
        patch.setenv("STALL", "")
        process = project.start("--cutscore", "--eval-concurrency=1", out="run")
    wait_until(lambda: (project.path / "ran").exists() and "6" in (project.path / "ran").read_text())
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process, "run")
    assert len(suite.ran) == 7
    assert (project.run("--eval-resume", out="run").code, sorted(suite.ran)) == (0, list("6789"))


TOGETHER = """
@pytest.fixture(scope="module")
def client():
    state = {"open": True}
    yield state
    state["open"] = False

def arrive(n):
    ran(n)
    return lambda: len(pathlib.Path(__file__).with_name("ran").read_text().split()) >= 8

@pytest.mark.cutscore(gate="reward >= 0.5", concurrent=True)
@pytest.mark.parametrize("n", range(24))
ASYNC def test_echo(client, n, eval_record):
    all_here, deadline = arrive(n), time.monotonic() + 30
    while not all_here() and time.monotonic() < deadline:
        SLEEP(0.01)
    eval_record(str(n))
    if not (client["open"] and all_here()):
        raise RuntimeError("it ran alone, or outside its fixture")
    assert n % 4, "a multiple of four"

def test_after():
    pass
"""


@pytest.mark.parametrize("kind", ["plain", "async"])
def test_concurrent_bodies_run_side_by_side_each_once_inside_their_fixtures(suite, kind, workers):
    words = ("", "time.sleep") if kind == "plain" else ("async ", "await asyncio.sleep")
    suite.write(TOGETHER.replace("ASYNC ", words[0]).replace("SLEEP", words[1]))
    run = suite.run("--eval-concurrency=8", *workers)
    assert (run.code, reward(run), sorted(map(int, suite.ran))) == (0, 0.75, list(range(24)))
    assert [line["response"] for line in run.results] == list(map(str, range(24)))
    assert "a multiple of four" in run.results[4]["reason"]


def test_no_more_run_at_once_than_the_concurrency(suite):
    body = "INSIDE.append(n); assert len(INSIDE) <= 3; time.sleep(0.02); INSIDE.remove(n)"
    suite.write("INSIDE = []" + numbers("concurrent=True", 30, body))
    assert suite.run("--eval-concurrency=3").code == 0


def test_a_concurrent_body_runs_only_if_selected_and_ends_as_any_other(suite):
    body = "n == 1 and pytest.skip(); 1 / (n != 2); time.sleep(30 * (n == 3)); assert n != 4"
    suite.write(numbers("concurrent=True", 6, body))
    run = suite.run("-k", "not 5", "--eval-timeout=1")
    assert (outcomes(run), sorted(suite.ran)) == (["passed", "skipped", *["failure"] * 3], list("01234"))
    assert [line["reward"] for line in run.results] == [1, None, None, 0]


@pytest.mark.slow
def test_a_crashed_worker_hangs_no_other(suite):
    suite.write(numbers("gate='reward >= 0.5', concurrent=True", 20, "n == 15 and os._exit(1)"))
    assert suite.run("-n2").code == 1


FIXTURES = """
@pytest.fixture
def own(): pass

@pytest.fixture(scope="module", params=[1, 2])
def varying(): pass
"""


@pytest.mark.parametrize("fixture", ["own", "varying", "monkeypatch", "capsys", "caplog", "tmp_path", "request"])
def test_concurrent_is_refused_beside_a_fixture_that_it_cannot_honour(suite, fixture):
    suite.write(FIXTURES + numbers("concurrent=True", more=f", {fixture}"))
    run = suite.run()
    assert (run.code, f"the fixture {fixture}:" in run.text, suite.ran) == (4, True, [])


def test_and_beside_one_that_is_used_unasked(suite):
    suite.write("@pytest.fixture(autouse=True)\ndef clean(): pass" + numbers("concurrent=True"))
    assert "the fixture clean:" in suite.run().text


def test_and_beside_a_patch_that_the_bodies_would_undo_for_each_other(suite):
    patched = numbers("concurrent=True").replace("\ndef", "\n@mock.patch.dict(os.environ, MODE='test')\ndef")
    suite.write("from unittest import mock" + patched)
    run = suite.run()
    assert (run.code, "mock.patch" in run.text, suite.ran) == (4, True, [])


def test_a_test_whose_asserts_no_gate_covers_does_not_stop_early(suite):
    marker = "gate='length >= 0.1', metrics={'length': cutscore.Metric()}"
    suite.write(numbers(marker, 100, "eval_record(metrics={'length': 1}); assert not is_wrong(n)", ", eval_record"))
    run = suite.run("--eval-stop-early", wrong=[50])
    assert (run.code, len(suite.ran), "echo runs whole" in run.text) == (1, 100, True)


BY_TOPIC = """
@pytest.mark.cutscore(gate="reward >= 0.9", tags=["topic"])
@pytest.mark.parametrize("topic, n", [(n // 20, n) for n in range(40)])
def test_echo(topic, n):
    assert topic == 0
"""


def test_a_limit_takes_each_topic_in_proportion_and_the_verdict_names_it(suite):
    suite.write(BY_TOPIC)
    run = suite.run("--eval-examples=20")
    assert (run.code, reward(run), "at most 20 examples of each benchmark ran" in run.verdict) == (1, 0.5, True)


def test_the_worst_examples_are_those_of_the_lowest_mean(suite):
    body = "assert n > 1 or 'r3' in request.node.name and n == 0"
    suite.write(numbers(count=3, body=body, more=", request"))
    assert "worst: 1 (0.000), 0 (0.250)\n" in suite.run("--eval-rollouts=4").text


def test_a_passing_run_names_the_newly_failed_asserts_first(suite):
    suite.write(numbers("gate='reward >= 0.5'", 20))
    suite.run(wrong=[0, 1, 2], out="base")
    run = suite.run("--eval-baseline=base", "--eval-gate=echo.reward.delta >= -0.1", wrong=[0, 1, 2, 9])
    assert (run.code, run.text.partition("asserts:")[2].split()[:2]) == (0, ["echo", "9:"])


def test_a_missing_test_is_the_one_that_is_blamed(suite, project):
    project.ini("eval_baseline = base")
    suite.write(numbers("") + numbers("").replace("test_echo", "test_gone"))
    first = suite.run()
    assert ("earlier run" in first.text, project.command("accept", first.folder, out="base").code) == (False, 0)
    suite.write(numbers(""))
    run = suite.run()
    assert (run.folder / "report.md").read_text().startswith("## ❌ Failed: `gone`")
    assert "--eval-partial" in run.gates["gone.reward.no_drop"]["reason"]


def test_the_command_to_resume_selects_every_case(suite):
    suite.write(numbers(body="1 / n"))
    command = suite.run("--lf").text.partition("to ask only for what is missing: ")[2].splitlines()[0]
    assert ("--eval-resume" in command, "--lf" in command) == (True, False)


def test_a_benchmark_and_an_ordinary_test_share_one_allowance_of_errors(project, server, workers):
    project.pytester.makepyfile(test_own="import pytest\n@pytest.mark.cutscore\ndef test_own(): raise OSError")
    server.reply = lambda body: refusal(400, "too long") if number(body) < 2 else str(number(body))
    run = project.run("--eval-max-errors=2", "--junitxml=junit.xml", *workers)
    assert (run.code, (project.path / "junit.xml").read_text().count("<skipped")) == (1, 2)
