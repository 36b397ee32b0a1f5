"""Each test's requests are made under that test's own set-up."""

import asyncio
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.plugin.xdist.stage_barrier import StageBarrier
from tests.support.project import marked
from tests.support.server import last_text

APP = """
broken = False

def respond(messages):
    return "no" if broken else messages[-1]["content"]
"""
FIXTURE = """
import pathlib

@pytest.fixture(scope={scope!r})
def breaking():
    import app
    app.broken = True
    pathlib.Path("broken").touch()
"""


def two_tests(project, scope):
    """The fixture is named last, which is where pytest would set it up."""
    project.pytester.makepyfile(app=APP)
    second = marked("cutscore(Echo, name='second')", name="test_second").replace("eval_grade)", "eval_grade, breaking)")
    project.write(FIXTURE.format(scope=scope) + marked("cutscore(Echo)") + second)


def rewards(run):
    return [benchmark["metrics"]["reward"]["value"] for benchmark in run.summary["benchmarks"].values()]


@pytest.mark.parametrize("scope", ["function", "module"])
def test_a_fixture_reaches_the_function_for_its_own_test_alone(project, scope):
    two_tests(project, scope)
    run = project.run("--eval-model=python:app:respond", model=False)
    assert rewards(run) == [1, 0]
    assert ("one case at a time" in run.text) == (scope == "function")


def test_the_function_is_never_called_outside_a_fixture_that_patches_it(project):
    app = "import time\ndatabase = 'real'\ndef respond(messages):\n    time.sleep(0.005)\n    return database"
    project.pytester.makepyfile(app=app)
    fixture = (
        "\n@pytest.fixture(autouse=True)\ndef fake(monkeypatch):\n    monkeypatch.setattr('app.database', 'fake')\n"
    )
    project.write(fixture + marked("cutscore(Echo, count=40)"))
    run = project.run("--eval-model=python:app:respond", model=False)
    assert [line["response"] for line in run.results] == ["fake"] * 40


@pytest.mark.parametrize("patch", ["patch('app.broken', True)", "patch.dict('os.environ', BROKEN='1')"])
def test_a_patch_on_the_test_would_miss_the_function_so_the_run_is_refused(project, patch):
    project.pytester.makepyfile(app=APP)
    project.write("\nfrom unittest import mock" + marked("cutscore(Echo)").replace("\ndef", f"\n@mock.{patch}\ndef"))
    run = project.run("--eval-model=python:app:respond", model=False)
    assert (run.code, "Patch in a fixture" in run.text) == (4, True)


def test_under_xdist_a_fixture_cannot_reach_the_function_so_the_run_is_refused(project):
    two_tests(project, "session")
    run = project.run("--eval-model=python:app:respond", "-n2", model=False)
    assert run.code == 4
    assert "second uses the fixture breaking" in run.text


def test_pytest_timeout_times_the_test_and_not_the_wait_for_its_response(project, server):
    server.latency = 1.5
    slow = "    if eval_example.id == 'n1':\n        __import__('time').sleep(30)\n    grade ="
    project.write(marked("cutscore(Echo, count=2)").replace("    grade =", slow))
    run = project.run("-p", "timeout", "--timeout=1")
    assert [line["error_kind"] for line in run.results] == [None, "scorer"]


def test_a_case_has_one_system_out_with_its_reward_and_its_output(project):
    project.write(marked("cutscore(Echo, count=1)").replace("    grade =", "    print('hello')\n    grade ="))
    project.run("-o", "junit_logging=all")
    (output,) = ElementTree.parse(project.path / "junit0.xml").iter("system-out")
    assert output.text.startswith("reward: 1.0\n")
    assert "hello" in output.text


@pytest.mark.parametrize("args", [(), ("-n3",), ("-n2", "--dist=worksteal")], ids=str)
@pytest.mark.slow
def test_a_fixture_reconfigures_the_server_only_once_the_earlier_test_has_landed(project, server, args):
    async def reply(body):
        await asyncio.sleep(0.3 if last_text(body) == "9" else 0.05)
        return "no" if (project.path / "broken").exists() else last_text(body)

    server.reply = reply
    two_tests(project, "function")
    run = project.run(*args)
    assert (rewards(run), run.summary["warnings"]) == ([1, 0], [])
    assert 5 <= server.most_in_flight <= 10


def test_a_unit_test_between_two_benchmarks_reaches_neither(project, server):
    unit = "\ndef test_unit(pytestconfig):\n    assert len((pytestconfig.rootpath / 'asked').read_text()) == 10\n"
    project.write(marked("cutscore(Echo)") + unit + marked("cutscore(Echo, name='second')", name="test_second"))

    def reply(body):
        (project.path / "asked").write_text("x" * len(server.bodies))
        return last_text(body)

    server.reply = reply
    assert project.run().code == 0


def test_tests_with_the_same_fixtures_are_asked_together(project, server):
    async def when_all_are_here(body):
        while server.most_in_flight < 20:
            await asyncio.sleep(0.02)
        return last_text(body)

    server.reply = when_all_are_here
    shared = "\n@pytest.fixture(autouse=True)\ndef shared(): ...\n"
    project.write(shared + marked("cutscore(Echo)") + marked("cutscore(Echo, name='second')", name="test_second"))
    assert project.run("--eval-timeout=30", "--eval-retries=0").code == 0


@given(st.lists(st.lists(st.integers(0, 3), max_size=5), min_size=1, max_size=4), st.randoms())
def test_workers_share_no_two_stages_and_never_wait_for_ever(queues, random):
    barrier, inside, free = StageBarrier(), {}, list(range(len(queues)))
    for worker in free:
        barrier.move(worker, 0)

    def admit(worker, stage):
        assert set(inside.values()) <= {stage}
        inside[worker] = stage
        free.append(worker)

    ended = 0
    while free:
        worker = free.pop(random.randrange(len(free)))
        inside.pop(worker, None)
        if queues[worker]:
            stage = queues[worker].pop()
            barrier.move(worker, stage, lambda worker=worker, stage=stage: admit(worker, stage))
        else:
            ended += 1
            barrier.move(worker, None)
    assert ended == len(queues)
