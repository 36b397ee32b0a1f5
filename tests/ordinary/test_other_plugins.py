"""Ordinary tests beside the plugins that projects really have."""

import pytest

from tests.ordinary.conftest import DJANGO_SETTINGS, numbers, outcomes, reward


@pytest.mark.parametrize("concurrent", [False, True])
@pytest.mark.parametrize(
    ("args", "mark"),
    [
        (["-p", "asyncio"], "asyncio"),
        (["-p", "asyncio", "--asyncio-mode=auto"], "filterwarnings('error')"),
        (["-p", "anyio"], "anyio"),
    ],
    ids=["asyncio", "asyncio auto", "anyio"],
)
def test_async_plugins(suite, args, mark, concurrent):
    test = numbers(f"gate='reward >= 0.8', concurrent={concurrent}", body="await asyncio.sleep(0); assert n")
    suite.write(f"@pytest.mark.{mark}" + test.replace("def test", "async def test"))
    suite.project.ini("asyncio_default_fixture_loop_scope = function" * ("asyncio" in args))
    run = suite.run(*args, "--eval-rollouts=2")
    assert (run.code, reward(run), len(suite.ran)) == (0, 0.9, 20)


def test_an_async_test_that_no_plugin_runs_does_not_pass(suite):
    suite.write(numbers("gate='reward >= 0'").replace("def test", "async def test"))
    run = suite.run()
    assert (run.code, run.echo["scored"]) == (1, 0)


def test_pytest_mock(suite):
    suite.write(numbers(body="mocker.patch('os.getlogin', return_value=n); assert os.getlogin()", more=", mocker"))
    assert reward(suite.run("-p", "pytest_mock")) == 0.9


@pytest.mark.slow
def test_pytest_django(suite, project):
    project.pytester.makepyfile(settings=DJANGO_SETTINGS)
    body = "from django.contrib.auth.models import Group; Group.objects.create(name='one'); assert n"
    suite.write("@pytest.mark.django_db" + numbers(body=body))
    project.ini("pythonpath = .")
    run = project.finish(project.start("-p", "django", "--ds=settings", out="run"), "run")
    assert run.code == 0, run.text
    assert reward(run) == 0.9


@pytest.mark.slow
def test_pytest_cov_sees_concurrent_bodies(suite, project):
    project.pytester.makepyfile(app="def answer(n):\n    return n")
    suite.write("import app" + numbers("gate='reward >= 0.8', concurrent=True", body="assert app.answer(n)"))
    run = project.finish(project.start("-p", "pytest_cov", "--cov=app", "--cov-fail-under=100", out="run"), "run")
    assert (run.code, reward(run)) == (0, 0.9)


def test_pytest_timeout_makes_an_error_and_not_a_wrong_answer(suite):
    suite.write(numbers(count=2, body="time.sleep(30 * n)"))
    run = suite.run("-p", "timeout", "--timeout=1")
    assert (run.code, [line["reward"] for line in run.results]) == (1, [1, None])


@pytest.mark.parametrize("concurrent", [False, True])
def test_pytest_randomly(suite, concurrent, workers):
    test = numbers(f"gate='reward >= 0.8', concurrent={concurrent}")
    suite.write(test + test.replace("test_echo", "test_other"))
    run = suite.run("-p", "randomly", *workers, wrong=[3])
    assert (run.code, reward(run), reward(run, "other"), len(suite.ran)) == (0, 0.9, 0.9, 20)
    assert [line["id"] for line in run.results] == list("0123456789") * 2


def failing_once(marker, failure):
    body = f"if n == 1 and not os.path.exists('seen'):\n        open('seen', 'w').close(); {failure}"
    return numbers(marker, 2, body)


@pytest.mark.parametrize(("marker", "code"), [("", 1), ("gate='reward >= 0.5'", 0)])
def test_a_rerun_never_improves_a_score(suite, marker, code, workers):
    suite.write(failing_once(marker, "assert False"))
    run = suite.run("-p", "rerunfailures", "--reruns=2", *workers)
    assert (run.code, sorted(suite.ran), [line["reward"] for line in run.results]) == (code, ["0", "1"], [1, 0])


@pytest.mark.parametrize("concurrent", [False, True])
def test_but_it_mends_an_error(suite, concurrent, workers):
    suite.write(failing_once(f"gate='reward >= 1', concurrent={concurrent}", "1 / 0"))
    run = suite.run("-p", "rerunfailures", "--reruns=2", *workers)
    assert (run.code, sorted(suite.ran), [line["reward"] for line in run.results]) == (0, ["0", "1", "1"], [1, 1])


def test_and_an_excused_failure_leaves_wider_fixtures_their_teardown(suite):
    fixture = "@pytest.fixture(scope='session', autouse=True)\ndef db():\n    ran('up'); yield; ran('down')"
    suite.write(fixture + numbers("gate='reward >= 0'", 2))
    suite.run("-p", "rerunfailures", "--reruns=2", wrong=[0, 1])
    assert suite.ran == ["up", "0", "1", "down"]


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
def test_a_failed_subtest_is_a_failed_assert(suite):
    suite.write(numbers(body="with subtests.test('first'): assert n", more=", subtests"))
    run = suite.run()
    assert (run.code, reward(run), "failure" in outcomes(run)) == (0, 0.9, False)


RUNS_TWICE = """
from _pytest.runner import runtestprotocol

def pytest_runtest_protocol(item, nextitem):
    return all([runtestprotocol(item, nextitem=nextitem) for _ in range(2)])
"""


@pytest.mark.parametrize(("failure", "score", "tries"), [("assert False", 0, 2), ("1 / 0", 1, 3)])
def test_the_first_score_stands_where_a_plugin_reruns_a_test_that_did_not_fail(suite, project, failure, score, tries):
    """The package flaky does, since it goes by the exception."""
    project.pytester.makeconftest(RUNS_TWICE)
    suite.write(failing_once("gate='reward >= 0.5'", failure))
    run = suite.run("--eval-max-errors=1")
    assert (run.code, len(suite.ran), [line["reward"] for line in run.results]) == (0, tries, [1, score])


def test_the_repeats_of_pytest_repeat_are_no_independent_evidence(suite):
    step = "__pytest_repeat_step_number"
    suite.write(f"@pytest.mark.parametrize('{step}', range(10))" + numbers("", 5, more=f", {step}"))
    suite.run(out="base")
    assert suite.run("--eval-baseline=base", wrong=[0]).gates["echo.reward.no_drop"]["passed"] is True
