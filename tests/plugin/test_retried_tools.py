"""A server may answer a malformed tool call with status 500, in words that we do not know."""

import pytest

from tests.plugin.test_episodes import three_calls, turn_of, write_agent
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


NO_RETRIES = "--eval-retries=0"


@pytest.mark.parametrize("again", [["--eval-resume"], ["--eval-responses=first"]], ids=["resumed", "refreshed"])
def test_asking_again_in_a_later_run_is_a_retry_too(run, again):
    assert run(5, NO_RETRIES, out="first").echo["errors"] == 5
    out = "first" if "--eval-resume" in again else "second"
    assert run(5, NO_RETRIES, *again, status=503, out=out).echo["errors"] == 5
    last = run(0, GATE, "--eval-resume", out=out)
    assert (last.code, last.echo["errors"], last.gates["echo.reward >= 1"]["value"]) == (1, 0, 0.5)


@pytest.mark.parametrize(("status", "options"), [(503, []), (500, ["--eval-trust-server"])], ids=["outage", "trusted"])
def test_but_not_after_an_outage_or_if_the_later_run_trusts_the_server(run, status, options):
    run(5, NO_RETRIES, status=status, out="first")
    assert run(0, GATE, "--eval-resume", *options, out="first").code == 0


@pytest.mark.parametrize("again", [["--eval-resume"], ["--eval-responses=first"]], ids=["resumed", "refreshed"])
def test_the_option_that_the_gate_names_also_serves_responses_that_were_saved(run, again):
    assert run(6, GATE, out="first").code == 1
    assert run(0, GATE, *again, "--eval-trust-server", out="first" if "--eval-resume" in again else "second").code == 0


def test_an_episode_that_is_resumed_keeps_the_note_of_the_turn_that_failed(project, server):
    write_agent(project, server)
    server.reply = lambda body: refusal(500, "something new") if turn_of(body) == 2 else three_calls(body)
    assert project.run("--eval-examples=1", NO_RETRIES, out="run").echo["errors"] == 1
    server.reply = three_calls
    (result,) = project.run("--eval-examples=1", "--eval-resume", out="run").results
    assert (result["reward"], result["retried_tool_failure"], len(server.bodies)) == (1, True, 5)
