"""One example that dies fails the build by name, and one that flakes does not."""

import json
import os
import signal

import pytest

from tests.ordinary.conftest import DJANGO_SETTINGS, numbers, outcomes
from tests.support.project import wait_until, wrong_below

# An example fails as many times as WRONG has its number, or for ever if that has a star.
FAILS = """
def fails(n):
    ran(n)
    wrong, tries = os.environ["WRONG"].split(), pathlib.Path(__file__).with_name("ran").read_text().split()
    return f"{n}*" in wrong or tries.count(str(n)) <= wrong.count(str(n))
"""
BASE, GATE = "--eval-baseline=base", "echo.broken <= 0"


def source(marker="", count=12, body="assert not fails(n), 'is wrong'", more=""):
    return FAILS + numbers(marker, count, body, more).replace("    ran(n)\n    assert", "    assert")


@pytest.fixture
def steady(suite):
    """Writes the test, and a baseline in which it passed three times."""

    def write(text, *args, wrong=()):
        suite.write(text)
        suite.run("--eval-rollouts=3", *args, wrong=wrong, out="base")
        assert suite.ran

    return write


def fates(run):
    return {key: run.echo[key] for key in ("broken", "unconfirmed", "flaky", "fixed") if run.echo[key]}


def test_one_dead_example_is_named_everywhere_although_ten_were_fixed(suite, steady, project, workers):
    steady(source(count=40), wrong=[f"{n}*" for n in range(30, 40)])
    run = suite.run(BASE, *workers, wrong=["7*", 8])
    assert (run.code, run.gates["echo.reward.no_drop"]["passed"], run.gates[GATE]["value"]) == (1, True, 1)
    assert fates(run) == {"broken": ["7"], "flaky": ["8"], "fixed": [str(n) for n in range(30, 40)]}
    assert (run.echo["rechecks"], run.echo["metrics"]["reward"]["value"], len(suite.ran)) == (6, 38 / 40, 46)
    story = "7: passed 3 of 3 in the baseline, and fails 6 of 6 now: is wrong"
    files = [run.folder / "report.md", run.folder / "report.html", *project.path.glob("junit1.xml")]
    assert all(story in text for text in (run.text, *(file.read_text() for file in files)))
    assert "may be chance" not in run.text
    said = run.text.partition("= cutscore =")[2].partition("\nnext: ")[0]
    assert (said.count(" 7:"), "went from passing" in said) == (1, False)
    assert "\n      1 more both failed and passed, so it is flaky: 8\n" in said
    assert (len(outcomes(run)), run.junit["test_echo[7]"][0], run.junit["test_echo[8]"][0]) == (
        40,
        "failure",
        "skipped",
    )
    assert "\nrechecks: 5 failed\n" in project.command("show", run.folder, "7").text
    again = project.command("report", run.folder, BASE)
    assert again.summary == run.summary
    assert outcomes(again) == outcomes(run)


def test_a_flaky_one_passes_and_the_terminal_says_that_it_is_rechecked(suite, steady, workers):
    steady(source(count=3))
    run = suite.project.finish(start(suite, BASE, *workers, wrong="1 1"), "run")
    assert (run.code, fates(run), "rechecking echo 1" in run.text) == (0, {"flaky": ["1"]}, True)


def start(suite, *args, wrong):
    return suite.project.start("--cutscore", *args, out="run", env=os.environ | {"WRONG": wrong})


KINDS = {
    "async": ("@pytest.mark.asyncio\nasync def", "", ["-p", "asyncio"]),
    "anyio": ("@pytest.mark.anyio\nasync def", "", ["-p", "anyio"]),
    "concurrent": ("def", "concurrent=True", []),
    "concurrent async": ("async def", "concurrent=True", []),
    "reruns": ("def", "", ["-p", "rerunfailures", "--reruns=2"]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_test_is_rechecked(suite, steady, kind, workers):
    start_of_function, marker, args = KINDS[kind]
    suite.project.ini("asyncio_default_fixture_loop_scope = function" * ("asyncio" in args))
    steady(source(marker).replace("def test_echo", f"{start_of_function} test_echo"), *args)
    run = suite.run(BASE, *args, *workers, wrong=["7*", 2, 2])
    broken, flaky = ([id_.removeprefix("asyncio-") for id_ in run.echo[key]] for key in ("broken", "flaky"))
    assert (run.code, broken, flaky, len(suite.ran)) == (1, ["7"], ["2"], 12 + 3 + 2)


FIXTURES = """
@pytest.fixture(scope="module")
def wide():
    ran("wide"); yield; ran("-wide")

@pytest.fixture
def own(wide):
    ran("own"); yield []; ran("-own")

@pytest.mark.cutscore
class TestIt:
    def test_echo(self, own, tmp_path, caplog, eval_record):
        if own or list(tmp_path.iterdir()) or hasattr(self, "used"):
            raise RuntimeError("stale")
        own.append(1); (tmp_path / "file").touch(); self.used = True
        eval_record(cutscore.Response(text="Hi.", usage=cutscore.Usage(prompt_tokens=5, completion_tokens=1)))
        assert not fails(0)
"""


def test_a_recheck_has_fresh_function_fixtures_and_counts_in_usage(suite, steady):
    steady(FAILS + FIXTURES)
    run = suite.run(BASE, wrong=[0, 0])
    assert suite.ran == ["wide", *["own", "0", "-own"] * 3, "-wide"]
    assert (run.summary["usage"]["prompt_tokens"], run.results[0]["reward"], fates(run)) == (15, 0, {"flaky": ["echo"]})


@pytest.mark.parametrize("mishap", ["1 / 0", "pytest.skip()", "time.sleep(30)"])
def test_a_recheck_that_raises_skips_or_hangs_is_no_pass_and_resuming_makes_it_again(suite, steady, mishap):
    body = f"if fails(n): assert False\n    if n == 1 and os.environ['WRONG']: {mishap}"
    steady(source(body=body).replace("    ran(n)\n    if fails", "    if fails"))
    run = suite.run(BASE, "-p", "timeout", "--timeout=1", wrong=[1], out="run")
    assert (run.code, fates(run), run.echo["rechecks"], len(suite.ran)) == (1, {"unconfirmed": ["1"]}, 1, 13)
    resumed = suite.run("--eval-resume", out="run")
    assert (resumed.code, fates(resumed), suite.ran, resumed.results[1]["reward"]) == (0, {"flaky": ["1"]}, ["1"], 0)


@pytest.mark.slow
def test_each_try_has_the_whole_of_pytest_timeouts_limit(suite, steady):
    steady(source(count=1, body="assert not fails(n), time.sleep(0.6)"))
    assert suite.run(BASE, "-p", "timeout", "--timeout=2", wrong=["0*"]).echo["broken"] == ["0"]


def test_a_collapse_confirms_one_example_and_tries_the_rest_three_times(suite):
    suite.write(source(count=10))
    suite.run(out="base")
    assert suite.ran
    run = suite.run(BASE, wrong=[f"{n}*" for n in range(10)])
    assert (run.echo["broken"], len(run.echo["unconfirmed"]), len(suite.ran)) == (["0"], 9, 8 + 9 * 3)


def test_rollouts_count_as_tries_and_any_pass_clears_the_example(suite, steady, workers):
    steady(source())
    run = suite.run(BASE, "--eval-rollouts=3", *workers, wrong=["7*", 8])
    assert (fates(run), run.echo["rechecks"], outcomes(run).count("failure")) == (
        {"broken": ["7"], "flaky": ["8"]},
        1,
        1,
    )


@pytest.mark.parametrize("rollouts", [1, 2])
def test_shards_recheck_and_merge_decides(suite, steady, project, rollouts):
    steady(source())
    shards = [suite.run(BASE, f"--eval-rollouts={rollouts}", f"--eval-shard={n}/2", wrong=["7*"]) for n in (1, 2)]
    merged = project.command("merge", *(shard.folder for shard in shards))
    assert ([shard.code for shard in shards], merged.code, fates(merged)) == ([0, 0], 1, {"broken": ["7"]})


def test_a_run_that_made_no_rechecks_cannot_pass_an_example_that_fell(suite, steady, project):
    steady(source())
    late = project.command("report", suite.run(wrong=[7]).folder, BASE)
    assert (late.code, fates(late)) == (1, {"unconfirmed": ["7"]})


@pytest.mark.parametrize(("gate", "tries"), [("echo.broken <= 1", 15), ("echo.reward.delta >= -0.1", 12)])
def test_a_gate_of_the_users_replaces_the_default(suite, steady, gate, tries):
    steady(source())
    run = suite.run(BASE, f"--eval-gate={gate}", wrong=["7*"])
    assert (run.code, GATE in run.gates, len(suite.ran)) == (0, False, tries)


def test_an_xfail_mark_is_not_guarded_and_a_users_own_metric_wins(suite, steady):
    steady(source().replace("range(12)", "[pytest.param(0, marks=pytest.mark.xfail), *range(1, 12)]"))
    assert (suite.run(BASE, wrong=["0*"]).code, len(suite.ran)) == (0, 12)
    suite.write(source("metrics={'broken': cutscore.Metric()}"))
    assert GATE not in suite.run(BASE).gates


def test_a_recorded_reward_of_0_is_a_failed_try(suite, steady):
    marker = "metrics={'reward': cutscore.Metric(binary=True)}"
    steady(source(marker, body="assert eval_record(reward=not fails(n)) is None", more=", eval_record"))
    run = suite.run(BASE, wrong=["7*"])
    assert (run.echo["broken"], run.junit["test_echo[7]"][0]) == (["7"], "failure")


def test_many_tests_of_one_example_stay_green_when_one_flakes(suite, steady):
    steady(FAILS + "".join(f"\n@pytest.mark.cutscore\ndef test_t{n}(): assert not fails({n})" for n in range(5)))
    assert (suite.run(BASE, wrong=[2]).code, suite.run(BASE, wrong=["2*"]).code) == (0, 1)


def test_accept_says_what_the_baseline_guards(suite, project):
    suite.write(source())
    first = project.command("accept", suite.run().folder, out="base").text
    assert ("guards 12 of 12" in first, "--eval-rollouts=3" in first) == (True, False)
    second = project.command("accept", suite.run(wrong=["1*", "2*"]).folder, out="base").text
    assert all(part in second for part in ("guards 10 of 12", "no longer guarded: echo 1, echo 2", "--eval-rollouts=3"))
    assert "--eval-rollouts=3" in suite.run(BASE).text


def test_a_table_gets_no_recheck_and_its_reports_name_what_always_fails_now(project, server):
    project.run("--eval-rollouts=2", out="base")
    server.reply = wrong_below(1)
    run = project.run(BASE, "--eval-rollouts=2")
    assert (run.code, run.echo["broken"], list(run.gates)) == (0, ["n0"], ["echo.reward.no_drop"])
    assert ("failing every try: n0" in run.text, "may be chance" in run.text) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("marker", ["", "concurrent=True"])
def test_after_a_kill_and_a_resume(suite, steady, project, marker):
    body = "assert not fails(n) or hangs()"
    hangs = (
        "def hangs():\n    if os.path.exists('hang') and open('ran').read().split().count('7') > 2: time.sleep(60)\n"
    )
    steady(hangs + source(marker, body=body))
    (project.path / "hang").touch()
    process, ran = start(suite, BASE, wrong="7*"), project.path / "ran"
    wait_until(lambda: ran.exists() and ran.read_text().split().count("7") > 2)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    (project.path / "hang").unlink()
    run = project.finish(start(suite, BASE, "--eval-resume", wrong="7*"), "run")
    assert (run.code, fates(run)) == (1, {"broken": ["7"]})


@pytest.mark.slow
def test_beside_pytest_django_and_pytest_cov(suite, project):
    project.pytester.makepyfile(settings=DJANGO_SETTINGS)
    body = "assert Group.objects.create(name='one') and not fails(n)"
    suite.write(
        "from django.contrib.auth.models import Group"
        + source(body=body).replace("def test_echo", "@pytest.mark.django_db\ndef test_echo")
    )
    project.ini("pythonpath = .", "addopts = -p django --ds=settings -p pytest_cov --cov=. --cov-report=json")
    project.finish(start(suite, wrong=""), "run").folder.rename(project.path / "base")
    assert suite.ran
    run = project.finish(start(suite, BASE, wrong="7* 2"), "run")
    assert (run.code, fates(run)) == (1, {"broken": ["7"], "flaky": ["2"]})
    assert "test_echo.py" in json.loads((project.path / "coverage.json").read_text())["files"]
