"""A signal ends the run in good order, wherever it lands. `test_resuming.py` sends real ones at a waiting run."""

import asyncio

import pytest

from tests.support.project import heed_interrupts

AT_THE_FIRST_TEST = """
import signal, threading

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

strikes = [{strike}]

def pytest_configure(config):
    if hasattr(config, "workerinput"):
        strikes.clear()

def pytest_runtest_logstart():
    if strikes:
        strikes.pop()()
"""


def assert_interrupted(run):
    assert (run.code, "Traceback" in run.text, run.summary["complete"]) == (2, False, False), run.text
    assert "the run was interrupted" in run.summary["problems"]


@pytest.mark.parametrize("strike", ["in_a_finalizer", "in_another_thread", "before_a_lock_is_taken_back"])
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
