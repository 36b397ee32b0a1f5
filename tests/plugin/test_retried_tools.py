"""A server may answer a malformed tool call with status 500, in words that we do not know."""

import pytest

from tests.support.project import ECHO, marked, number
from tests.support.server import refusal

WITH_TOOLS = ECHO.replace("target=text,", "target=text, tools=[{'type': 'function', 'function': {'name': 'f'}}],")


@pytest.fixture
def run(project, server):
    def failing_once(cases, *args, status=500, **where):
        failed = set()

        def reply(body):
            if number(body) < cases and number(body) not in failed:
                failed.add(number(body))
                return refusal(status, "something new", headers={"retry-after": "0"})
            return str(number(body))

        server.reply = reply
        return project.run(*args, **where)

    project.pytester.makepyfile(test_echo=WITH_TOOLS + marked("cutscore(Echo)"))
    return failing_once


GATE = "--eval-gate=echo.reward >= 1"


def test_where_that_is_common_gates_count_the_first_try(run, project):
    often = run(5, GATE)
    gate = often.gates["echo.reward >= 1"]
    assert (often.code, often.echo["metrics"]["reward"]["value"], gate["value"]) == (1, 1, 0.5)
    assert "in 5 of 10 cases" in gate["reason"]
    assert project.command("report", often.folder).gates == often.gates


def test_but_not_where_it_is_rare_or_an_outage_or_the_user_trusts_the_server(run):
    assert [run(1, GATE).code, run(5, GATE, status=503).code, run(5, GATE, "--eval-trust-server").code] == [0, 0, 0]


def test_a_baseline_that_met_the_same_raises_no_alarm(run):
    run(6, out="shaky")
    run(0, out="steady")
    assert (run(6, "--eval-baseline=shaky").code, run(6, "--eval-baseline=steady").code) == (0, 1)
