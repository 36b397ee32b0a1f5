"""A signal ends the run in good order, wherever it lands. `test_resuming.py` sends real ones at a waiting run."""

import asyncio
import signal

import pytest

from tests.support.project import heed_interrupts

AT_THE_FIRST_TEST = """
import signal, threading
from pydantic_core import SchemaValidator, core_schema

class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def in_a_finalizer():
    Litter()

def in_another_thread():
    threading.Timer(0.5, signal.raise_signal, [signal.SIGTERM]).start()

def before_a_lock_is_taken_back():
    condition = threading.Condition(threading.Lock())
    condition._acquire_restore = lambda state: signal.raise_signal(signal.SIGTERM)
    with condition:
        condition.wait(0)

def while_pydantic_builds_a_schema(number=signal.SIGTERM):
    class Struck(type):
        def __instancecheck__(cls, value):
            signal.raise_signal(number)

    SchemaValidator(core_schema.is_instance_schema(Struck("Kind", (), {{}})))  # which raises an error of its own

def ctrl_c_while_pydantic_builds_a_schema():
    while_pydantic_builds_a_schema(signal.SIGINT)

strikes = [{strike}]

def pytest_configure(config):
    if hasattr(config, "workerinput"):
        strikes.clear()

def pytest_runtest_logstart():
    if strikes:
        strikes.pop()()
"""

CATCHING = """
import contextlib, pathlib, signal
import pytest

def catch(number):
    with contextlib.suppress(BaseException):
        signal.raise_signal(number)

@pytest.fixture
def prepared():
    {setup}

@pytest.mark.cutscore(gate="reward >= 1")
def test_catches(prepared):
    {body}

def test_later():
    pathlib.Path("went_on").touch()
    assert False
"""


def assert_interrupted(run):
    assert (run.code, "Traceback" in run.text, run.summary["complete"]) == (2, False, False), run.text
    assert "the run was interrupted" in run.summary["problems"]


@pytest.mark.parametrize(
    "strike",
    [
        "in_a_finalizer",
        "in_another_thread",
        "before_a_lock_is_taken_back",
        "while_pydantic_builds_a_schema",
        "ctrl_c_while_pydantic_builds_a_schema",
    ],
)
@pytest.mark.slow
def test_a_signal_ends_a_run_whose_server_never_answers(project, server, workers, strike):
    server.reply = lambda body: asyncio.Event().wait()
    project.pytester.makeconftest(AT_THE_FIRST_TEST.format(strike=strike))
    assert_interrupted(project.finish(project.start(*workers, out="run", preexec_fn=heed_interrupts), "run"))


@pytest.mark.slow
def test_an_interrupt_between_two_lines_of_a_loop_ends_the_run_as_any_other(project):
    project.pytester.makepyfile(
        test_echo="""
        import itertools, signal
        import pytest

        @pytest.mark.cutscore(gate="reward >= 1")
        def test_echo():
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            for number in itertools.count():
                if number >= 0:  # in Python 3.11, the jump from here to the loop's start has no line
                    last = number
        """
    )
    assert_interrupted(project.finish(project.start(out="run"), "run"))


@pytest.mark.parametrize(("setup", "body"), [("pass", "catch(signal.SIGTERM)"), ("catch(signal.SIGINT)", "pass")])
@pytest.mark.slow
def test_a_signal_ends_the_run_although_it_is_caught(project, setup, body):
    project.pytester.makepyfile(test_echo=CATCHING.format(setup=setup, body=body))
    assert_interrupted(project.finish(project.start(out="run", preexec_fn=heed_interrupts), "run"))
    assert not (project.path / "went_on").exists()


@pytest.mark.parametrize(
    ("at_start", "setup", "body"),
    [
        (signal.SIG_DFL, "pass", "catch(signal.SIGINT)"),
        (signal.SIG_DFL, "signal.signal(signal.SIGINT, lambda *_: None)", "signal.raise_signal(signal.SIGINT)"),
        (signal.SIG_IGN, "signal.raise_signal(signal.SIGINT)", "signal.raise_signal(signal.SIGINT)"),
    ],
)
@pytest.mark.slow
def test_a_ctrl_c_that_a_test_expects_or_the_shell_ignores_ends_nothing(project, at_start, setup, body):
    project.pytester.makepyfile(test_echo=CATCHING.format(setup=setup, body=body))
    run = project.finish(project.start(out="run", preexec_fn=lambda: signal.signal(signal.SIGINT, at_start)), "run")
    assert (run.code, run.summary["complete"], (project.path / "went_on").exists()) == (1, True, True), run.text


@pytest.mark.slow
def test_ctrl_c_cancels_an_async_body_as_it_does_without_the_plugin(project):
    project.pytester.makepyfile(
        test_echo="""
        import asyncio, pathlib, signal
        import pytest

        async def work():
            try:
                signal.raise_signal(signal.SIGINT)
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                pathlib.Path("cancelled").touch()
                raise

        @pytest.mark.cutscore(gate="reward >= 1")
        def test_echo():
            asyncio.run(work())
        """
    )
    assert_interrupted(project.finish(project.start(out="run", preexec_fn=heed_interrupts), "run"))
    assert (project.path / "cancelled").exists()
