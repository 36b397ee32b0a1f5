"""Requests are made on other threads, while the cases change the environment."""

import os

import pytest

from cutscore.core.redaction import HIDDEN, redacted_error

# The second request starts to read the environment during the first case, and ends between that case and the next.
READER = """
import os, threading

begun, between, ended = (threading.Event() for _ in range(3))

def respond(messages):
    text = messages[-1]["content"]
    if text == "0":
        assert begun.wait(60)
    if text == "1":
        while "n0" not in os.environ.get("PYTEST_CURRENT_TEST", ""):
            ended.wait(0.01)
        variables = iter(os.environ.items())
        next(variables)
        begun.set()
        try:
            assert between.wait(60)
            list(variables)
        finally:
            ended.set()
    return text
"""
PAUSE = """
import reader

def pytest_runtest_logfinish():
    reader.between.set()
    assert reader.ended.wait(60)
"""


@pytest.mark.slow
def test_a_function_may_read_the_environment_while_a_case_ends(project):
    project.pytester.makepyfile(reader=READER, conftest=PAUSE)
    run = project.finish(project.start("--eval-model=python:reader:respond", out="run"), "run")
    assert (run.code, run.echo["scored"]) == (0, 10)


def test_no_case_is_named_in_the_environment_after_the_run(project):
    project.run()
    assert "PYTEST_CURRENT_TEST" not in os.environ


def test_a_variable_that_goes_while_an_error_is_worded_stops_nothing(monkeypatch):
    monkeypatch.setenv("A_SECRET", "open-sesame")
    names = [*os.environ, "GONE"]
    with monkeypatch.context() as patch:
        patch.setattr(type(os.environ), "__iter__", lambda _: iter(names))
        worded = redacted_error("refused open-sesame")
    assert worded == f"refused {HIDDEN}"
