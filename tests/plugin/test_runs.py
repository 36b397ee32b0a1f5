"""A run from end to end: requests, results and junit."""

import asyncio
import json
import subprocess
from xml.etree import ElementTree

import pytest
from aiohttp import web

from tests.support.project import marked, number, wrong_below
from tests.support.server import completion, last_text, perfect_copy, refusal

VERBATIM = ("--pyargs", "cutscore.benchmarks.verbatim_copy")


def hold_until_full(server, limit, reply):
    """Answers nothing until `limit` requests are in flight, so a run that cannot reach the limit times out."""

    async def held(body):
        while server.most_in_flight < limit:
            await asyncio.sleep(0.005)
        await asyncio.sleep(0.01)
        return reply(body)

    server.reply = held


def test_serial_and_xdist_agree_and_keep_the_limit(project, server):
    summaries, orders = [], []
    for workers in [(), ("-n3",)]:
        server.bodies.clear()
        server.most_in_flight = 0
        hold_until_full(server, 12, lambda body: perfect_copy(body) if len(last_text(body)) % 3 else "no")
        args = ["--eval-arg=seed=1", "--eval-concurrency=12", "--eval-timeout=60", "--eval-retries=0"]
        run = project.run(*VERBATIM, *args, *workers)
        assert run.code == 0
        assert len(server.bodies) == len({last_text(body) for body in server.bodies}) == 100
        assert server.most_in_flight == 12
        summaries.append(run.summary)
        orders.append([result["id"] for result in run.results])
    assert summaries[0] == summaries[1]
    assert orders[0] == orders[1]


@pytest.mark.parametrize("dist", ["loadfile", "loadgroup", "worksteal", "each"])
@pytest.mark.slow
def test_every_scheduler_asks_once_for_each_case(project, server, dist):
    project.pytester.makepyfile(test_unit="def test_unit(): assert 1 + 1 == 2")
    run = project.run("-n2", f"--dist={dist}", "--eval-arg=count=40", "--eval-concurrency=4")
    assert (run.code, run.echo["scored"], len(run.results)) == (0, 40, 40)
    assert sorted(map(number, server.bodies)) == list(range(40))


@pytest.mark.slow
def test_the_controller_draws_one_seed_for_all_workers(project, server):
    server.reply = perfect_copy
    run = project.run(*VERBATIM, "-n2", "--eval-examples=10")
    found = run.summary["benchmarks"]["verbatim-copy"]
    assert (run.code, found["metrics"]["reward"]["value"], len(server.bodies)) == (0, 1, 10)
    assert f"drawn seed {found['args']['seed']}" in run.text


def test_gates_reach_the_exit_code_the_summary_and_junit(project, server, workers):
    server.reply = wrong_below(10)
    for gate, code, outcome in [("echo.reward >= 0.9", 0, "passed"), ("echo.reward >= 0.91", 1, "failure")]:
        run = project.run("--eval-arg=count=100", f"--eval-gate={gate}", "-Werror", *workers)
        assert (run.code, run.summary["passed"], run.gates[gate]["value"]) == (code, not code, 0.9)
        assert run.junit[f"gate[{gate}]"][0] == outcome
        assert run.junit["test_echo[n9]"] == ("passed", {"reward": "0.0"})
        assert run.junit["test_echo[n10]"] == ("passed", {"reward": "1.0"})


def test_results_hold_each_case_and_the_summary_its_totals(project, server):
    server.reply = lambda body: completion(last_text(body), reasoning="hm", prompt_tokens=1000)
    run = project.run("--eval-rollouts=8", "--eval-price=2,10")
    line = run.results[9]
    assert line["latency"] > 0
    expected = {"benchmark": "echo", "id": "n1", "rollout": 1, "tags": {"odd": "1"}, "target": "1", "response": "1"}
    expected |= {"answer": "1", "reward": 1, "metrics": {}, "error": None, "reasoning": "hm", "finish_reason": "stop"}
    assert expected.items() <= line.items()
    assert (run.echo["cases"], run.echo["metrics"]["reward"]["n"]) == (80, 10)
    assert run.echo["slices"]["odd=1"]["reward"]["n"] == 5
    totals = {"prompt_tokens": 80_000, "completion_tokens": 560, "retries": 0, "cost": 0.1656, "judge": None}
    assert run.summary["usage"] == totals | {"calls": 0}


def test_none_right_of_25_has_wilsons_interval(project, server):
    server.reply = wrong_below(25)
    reward = project.run("--eval-arg=count=25").echo["metrics"]["reward"]
    assert reward == {"value": 0, "low": 0, "high": pytest.approx(0.133, abs=5e-4), "n": 25}


def test_sampling_is_sent_only_when_set(project, server):
    project.run("--eval-examples=1")
    project.run("--eval-examples=1", "--eval-max-tokens=9", "--eval-temperature=0", '--eval-sampling={"top_k": 3}')
    plain, tuned = ({key: value for key, value in body.items() if key != "messages"} for body in server.bodies)
    assert plain == {"model": "m"}
    assert tuned == {"model": "m", "max_tokens": 9, "temperature": 0, "top_k": 3}


def test_a_failed_request_is_an_error_and_not_a_zero(project, server, workers):
    server.reply = lambda body: refusal(400, "too long") if number(body) >= 90 else wrong_below(10)(body)
    gates = ["echo.reward >= 0.8", "echo.reward <= 0.9", "echo.error_rate <= 0.1"]
    args = ["--eval-arg=count=100", *(f"--eval-gate={gate}" for gate in gates)]

    strict = project.run(*args, *workers)
    assert (strict.code, strict.echo["scored"], strict.echo["errors"]) == (1, 90, 10)
    assert strict.echo["metrics"]["reward"]["value"] == pytest.approx(80 / 90)
    assert (strict.results[-1]["reward"], strict.junit["test_echo[n99]"]) == (None, ("error", {}))
    assert not any(gate["passed"] for gate in strict.gates.values())

    lenient = project.run(*args, "--eval-max-errors=10", *workers)
    assert (lenient.code, lenient.junit["test_echo[n99]"][0]) == (0, "skipped")
    assert [gate["value"] for gate in lenient.gates.values()] == [0.8, 0.9, 0.1]
    assert project.run(*args, "--eval-max-errors=9").code == 1


@pytest.mark.parametrize(
    ("text", "cause"), [("raise", "the scorer broke"), ("=nan", "reward is nan"), ("=1.5", "range of 0 to 1")]
)
def test_a_broken_scorer_is_an_error_that_no_allowance_covers(project, server, text, cause):
    server.reply = lambda body: text if number(body) == 3 else last_text(body)
    run = project.run("--eval-max-errors=5", "--eval-gate=echo.reward >= 0")
    assert (run.code, run.echo["errors"], run.results[3]["reward"]) == (1, 1, None)
    assert cause in run.results[3]["error"]
    assert run.junit["test_echo[n3]"][0] == run.junit["gate[echo.reward >= 0]"][0] == "failure"


def test_a_marked_test_that_grades_nothing_is_an_error(project):
    project.write("\n@pytest.mark.cutscore(Echo)\ndef test_echo(eval_response):\n    assert eval_response.text")
    run = project.run()
    assert (run.code, run.echo["errors"], run.summary["passed"]) == (1, 10, False)
    assert "the test graded nothing" in run.text


def test_xfail_cannot_hide_an_error_from_the_exit_code(project, server):
    project.write(marked("xfail", "cutscore(Echo)"))
    server.reply = lambda body: "raise"
    run = project.run()
    assert (run.code, run.summary["passed"], run.junit["run"][0]) == (1, False, "failure")


def test_case_min_fails_the_case_and_points_at_the_difference(project, server):
    server.reply = lambda body: perfect_copy(body).replace(" ", "  ", 1)
    run = project.run(*VERBATIM, "--eval-arg=content_type=words", "--eval-examples=1", "--eval-case-min=1")
    assert (run.code, run.summary["passed"], run.results[0]["reward"]) == (1, False, 0)
    lines = run.text.splitlines()
    caret = next(place for place, line in enumerate(lines) if line.endswith(" ^"))
    column = lines[caret].index("^")
    assert lines[caret - 2][column].isalpha()
    assert lines[caret - 1][column] == " "


def test_an_answer_only_in_the_reasoning_is_truncated_and_not_retried(project, server):
    server.reply = lambda body: completion(None, finish_reason="length", reasoning_content=perfect_copy(body))
    run = project.run(*VERBATIM, "--eval-examples=2")
    found = run.summary["benchmarks"]["verbatim-copy"]
    assert (found["truncated"], found["metrics"]["reward"]["value"], len(server.bodies)) == (2, 0, 2)
    assert run.results[0]["target"] in run.results[0]["reasoning"]


def test_hostile_text_is_kept_and_drives_nothing(project, server, workers):
    hostile = "\ud800 \x00 \x1b[2J \U0001f600 </script> |"
    server.reply = lambda body: hostile if number(body) else refusal(400, hostile)
    project.write(marked("cutscore(Echo)") + "    assert False, eval_response.text\n")
    run = project.run("--eval-examples=3", *workers)
    assert (run.code, run.results[1]["response"]) == (1, hostile)
    assert [outcome for outcome, _ in run.junit.values()].count("failure") == 2
    assert not {"\x1b", "\x00"} & set(run.text)


@pytest.mark.slow
def test_one_slow_response_does_not_idle_the_rest(project, server, workers):
    async def first_comes_last(body):
        while number(body) == 0 and len(server.bodies) < 200:
            await asyncio.sleep(0.01)
        return last_text(body)

    server.reply = first_comes_last
    run = project.run("--eval-arg=count=200", "--eval-concurrency=4", "--eval-timeout=60", "--eval-retries=0", *workers)
    assert (run.code, len(server.bodies)) == (0, 200)


def test_exit_first_stops_the_spending(project, server, workers):
    server.reply, server.latency = wrong_below(1), 0.05
    run = project.run("-x", "--eval-case-min=1", "--eval-arg=count=1000", "--eval-concurrency=4", *workers)
    assert run.code != 0
    assert len(server.bodies) < 100
    assert (run.summary["complete"], run.summary["passed"]) == (False, False)


@pytest.mark.parametrize(
    ("args", "asked"),
    [
        (["-k", "n3 or n4"], [3, 4]),
        (["--eval-examples=2", "--deselect=test_echo.py::test_echo[n0]"], [1]),
        (["--collect-only"], []),
        (["--setup-only"], []),
    ],
)
def test_only_selected_cases_are_asked_for(project, server, args, asked):
    assert project.run(*args).code == 0
    assert sorted(map(number, server.bodies)) == asked


def test_skip_marks_cost_nothing(project, server):
    project.write(marked("skipif('1 < 2', reason='no')", "cutscore(Echo)"))
    assert (project.run("--eval-partial").code, server.bodies) == (0, [])


def test_collect_only_counts_requests_and_writes_nothing(project):
    run = project.run("--collect-only", "--eval-rollouts=3")
    assert "a run would make 30 requests" in run.text
    assert not run.folder.exists()
    assert "a run would make 1 request\n" in project.run("--collect-only", "--eval-examples=1").text


def test_last_failed_takes_the_last_seed(project, server):
    project.write(marked("cutscore('verbatim-copy', num_samples=5)"))
    server.reply = lambda body: "no" if "sku" in last_text(body) else perfect_copy(body)
    failed = {result["target"] for result in project.run("--eval-case-min=1").results if not result["reward"]}
    assert {result["target"] for result in project.run("--lf").results} == failed


def test_markers_sweep_an_argument_under_their_own_names(project, server):
    server.reply = perfect_copy
    markers = [f"cutscore('verbatim_copy', name='copy-{size}', target_length={size})" for size in (20, 80)]
    project.write(marked(*markers))
    run = project.run("--eval-examples=3", "--eval-arg=copy-80.content_type=codes", "--eval-gate=copy-20.reward >= 1")
    assert run.code == 0
    assert {(line["benchmark"], len(line["target"])) for line in run.results} == {("copy-20", 20), ("copy-80", 80)}
    assert [found["args"]["content_type"] for found in run.summary["benchmarks"].values()] == ["all", "codes"]


def test_flags_win_over_the_ini_and_add_to_its_lists(project, server):
    project.ini("eval_examples = 2", "eval_rollouts = 2", "eval_arg = echo.offset=50", "eval_gate = echo.reward > 0.5")
    run = project.run("--eval-examples=3", "--eval-arg=wording= Again", "--eval-gate=echo.reward > 0.6")
    assert sorted(map(number, server.bodies)) == [50, 50, 51, 51, 52, 52]
    assert run.echo["args"]["wording"] == " Again"
    assert list(run.gates) == ["echo.reward > 0.5", "echo.reward > 0.6"]


NEEDS_PYTEST_9 = pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest reads this table from version 9 on")


@pytest.mark.parametrize("table", ["tool.pytest.ini_options", pytest.param("tool.pytest", marks=NEEDS_PYTEST_9)])
def test_settings_can_come_from_toml(project, server, table):
    settings = {"eval_model": "m", "eval_base_url": server.url, "eval_examples": 4, "eval_gate": ["echo.reward >= 1"]}
    lines = (f"{key} = {json.dumps(value)}" for key, value in settings.items())
    project.pytester.makepyprojecttoml(f"[{table}]\n" + "\n".join(lines))
    run = project.run(model=False)
    assert (run.code, run.echo["cases"], len(run.gates)) == (0, 4, 1)


def test_junit_shows_rewards_and_reasons_as_output(project, workers):
    project.run("--eval-gate=echo.reward >= 0.9", "--junitxml=shown.xml", *workers)
    cases = ElementTree.parse(project.path / "shown.xml").iter("testcase")
    shown = {case.get("name"): case.findtext("system-out") for case in cases}
    assert shown["test_echo[n3]"] == "reward: 1.0"
    assert shown["gate[echo.reward >= 0.9]"] == "reason: reward is 1.0000"


def test_each_junit_case_keeps_its_own_reward_and_properties(project, server, workers):
    server.reply = lambda body: f"=0.{int(body['messages'][-1]['content']) % 3}"
    project.write(
        "\n@pytest.mark.cutscore(Echo)\n"
        "def test_echo(eval_example, eval_response, eval_grade, request):\n"
        "    request.node.user_properties.append(('odd', eval_example.tags['odd']))\n"
        "    print('captured')\n"
        "    eval_grade(eval_example, eval_response)\n"
    )
    project.run("--junitxml=shown.xml", "-o", "junit_logging=all", *workers)
    cases = {case.get("name"): case for case in ElementTree.parse(project.path / "shown.xml").iter("testcase")}
    for at in range(10):
        case = cases[f"test_echo[n{at}]"]
        properties = {each.get("name"): each.get("value") for each in case.iter("property")}
        assert properties == {"odd": str(at % 2), "reward": f"0.{at % 3}"}
        [output] = case.iter("system-out")
        reward, _, captured = output.text.partition("\n")
        assert reward == f"reward: 0.{at % 3}"
        assert "captured" in captured


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}])
def test_a_response_that_breaks_off_with_no_reason_and_no_counts_is_not_scored(project, server, usage):
    broken_off = {"choices": [{"message": {"role": "assistant", "content": "1 1 1"}, "finish_reason": None}]}
    server.reply = lambda body: web.json_response(broken_off | {"usage": usage}) if number(body) < 3 else "fine"
    run = project.run("--eval-retries=0")
    assert (run.code, run.echo["errors"], run.echo["scored"]) == (1, 3, 7)
    assert "there is no finish reason" in run.results[0]["error"]


def test_a_function_needs_no_finish_reason(project):
    project.pytester.makepyfile(app="def respond(messages):\n    return messages[-1]['content']")
    run = project.run("--eval-model=python:app:respond", model=False)
    assert (run.code, run.summary["warnings"]) == (0, [])


def test_the_default_folder_stays_out_of_git(project, server):
    project.pytester.runpytest_inprocess(*server.options_beside(()))
    subprocess.run(["git", "init", "-q"], check=True)
    unknown = subprocess.check_output(["git", "status", "--porcelain"], text=True)
    assert (len(list(project.path.glob("eval-runs/*/run.json"))), "eval-runs" in unknown) == (1, False)


def test_a_failed_gate_shows_short_answers_beside_their_targets(project, server):
    server.reply = wrong_below(1)
    assert "n0: answered 'no', and the target is '0'" in project.run("--eval-gate=echo.reward >= 1").text


def test_a_benchmarks_marker_takes_a_gate(project, server):
    project.write(marked("cutscore(Echo, gate='reward >= 0.9')"))
    server.reply = lambda body: "no"
    run = project.run()
    assert (run.code, run.gates["echo.reward >= 0.9"]["value"]) == (1, 0)
    assert project.run("--cutscore", model=False).code == 4
