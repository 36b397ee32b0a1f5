"""Stopping early, the cap on the cost, and the rate."""

import asyncio
import json
import random
import time

import pytest
from aiohttp import web

from cutscore.metrics.ordering import drawn_order
from scripts import simulate_stopping as simulation
from scripts.simulate_statistics import seeded
from tests.plugin.test_episodes import write_agent
from tests.plugin.test_judges import judge  # noqa: F401 - a fixture
from tests.support.project import marked, number, wrong_below
from tests.support.server import last_text, refusal

EARLY = ("--eval-stop-early", "--eval-arg=count=300", "--eval-concurrency=4")
GATE = "echo.reward >= 0.5"
ONE_A_CALL = "--eval-price=200,0"


def used(run):
    return run.summary["stopped_early"]["used"]


@pytest.mark.parametrize(("wrong", "code"), [(30, 0), (270, 1)])
def test_the_verdict_comes_from_a_part_and_other_tests_still_run(project, server, workers, wrong, code):
    server.reply = wrong_below(wrong)
    project.write(marked("cutscore(Echo)") + "\ndef test_unit(): assert 1 + 1 == 2")
    run = project.run(*EARLY, f"--eval-gate={GATE}", *workers)
    assert (run.code, run.summary["passed"], run.summary["complete"]) == (code, not code, False)
    assert run.summary["stopped_early"] == {"used": len(run.results), "planned": 300}
    assert used(run) <= len(server.bodies) <= used(run) + 8 < 200
    assert run.summary["usage"]["prompt_tokens"] == 5000 * len(server.bodies)
    assert run.junit["test_unit"][0] == "passed"
    assert sum(outcome == "skipped" for outcome, _ in run.junit.values()) == 300 - used(run)
    again = project.command("report", run.folder)
    assert (again.code, again.summary["gates"]) == (code, run.summary["gates"])


@pytest.mark.slow
def test_one_seed_stops_at_one_place_whatever_the_concurrency_workers_and_arrival(project, server):
    async def unevenly(body):
        await asyncio.sleep(random.random() / 50)
        return wrong_below(70)(body)

    server.reply = unevenly
    project.write(marked("cutscore(Echo)", "cutscore(Echo, name='second', offset=50)"))
    options = [*EARLY, f"--eval-gate={GATE}", "--eval-gate=second.reward >= 0.6", "--eval-rollouts=2"]
    variants = [["--eval-concurrency=1"], ["--eval-concurrency=32"], ["-n2"], ["--eval-stop-seed=8"]]
    runs = [project.run(*options, "--eval-stop-seed=7", *more) for more in variants]
    first, *same, other = ([(line["benchmark"], line["id"]) for line in run.results] for run in runs)
    assert (same, other != first, len(first) < 600) == ([first, first], True, True)


@pytest.mark.slow
def test_one_failed_gate_ends_the_run_but_a_benchmark_with_no_gate_runs_whole(project, server):
    server.reply = lambda body: "no" if number(body) < 300 or number(body) % 2 else last_text(body)
    others = ["cutscore(Echo, name='edge', offset=300)", "cutscore(Echo, name='free', offset=300)"]
    project.write(marked(*others) + marked("cutscore(Echo)", name="test_last"))
    run = project.run(*EARLY, "--eval-stop-seed=1", f"--eval-gate={GATE}", "--eval-gate=edge.reward >= 0.5")
    scored = {name: benchmark["scored"] for name, benchmark in run.summary["benchmarks"].items()}
    assert (run.code, scored["free"], scored["echo"] < 30, scored["edge"] < 30) == (1, 300, True, True)


def test_a_gate_that_prevents_stopping_is_named(project):
    project.run(out="base")
    run = project.run("--eval-stop-early", "--eval-baseline=base")
    assert (run.code, run.summary["stopped_early"], run.summary["complete"]) == (0, None, True)
    assert "no_drop" in next(line for line in run.text.splitlines() if "runs whole" in line)


def test_failed_requests_count_against_the_gate(project, server):
    server.reply = lambda body: last_text(body) if number(body) % 4 == 0 else refusal(400, "context_length_exceeded")
    assert project.run(*EARLY, f"--eval-gate={GATE}", "--eval-max-errors=300").code == 1


@pytest.mark.parametrize("mishap", ["pytest.skip()", "raise ValueError", "__import__('os')._exit(1)"])
@pytest.mark.slow
def test_a_case_with_no_score_before_the_decision_fails_the_gate(project, mishap):
    once = "__import__('os').path.exists('once') or open('once', 'w').close()"
    project.write(
        marked("cutscore(Echo)").replace("    grade =", f"    if not ({once}):\n        {mishap}\n    grade =")
    )
    run = project.run("--eval-stop-early", "--eval-arg=count=60", f"--eval-gate={GATE}", "-n2")
    assert (run.code, run.gates[GATE]["value"]) == (1, None)


@pytest.mark.slow
def test_exit_first_leaves_no_worker_waiting(project):
    project.write("\ndef test_unit(): assert False\n" + marked("cutscore(Echo)"))
    assert project.run(*EARLY, f"--eval-gate={GATE}", "-n2", "-x").code == 2


@pytest.mark.slow
def test_resuming_keeps_the_order_and_without_the_flag_finishes(project, server):
    first = project.run(*EARLY, f"--eval-gate={GATE}", "--eval-resume", out="run").results
    assert project.run(*EARLY, f"--eval-gate={GATE}", "--eval-resume", out="run").results == first
    assert project.run("--eval-baseline=run", "--eval-arg=count=300").code == 4
    run = project.run(*EARLY[1:], f"--eval-gate={GATE}", "--eval-resume", out="run")
    assert (run.summary["complete"], run.summary["stopped_early"], len(server.bodies)) == (True, None, 300)


@pytest.mark.slow
def test_it_works_with_a_judge(project, server, judge, workers):  # noqa: F811
    run = project.run(*EARLY, *judge.options, "--eval-gate=echo.polite >= 0.5", *workers)
    assert (run.code, len(judge.bodies) <= 2 * len(server.bodies) < 100) == (0, True)


@pytest.mark.slow
def test_it_works_with_episodes(project, server, workers):
    write_agent(project, server)
    run = project.run(*EARLY, f"--eval-gate={GATE}", *workers)
    assert (run.code, 4 * used(run) <= len(server.bodies) < 200) == (0, True)


@pytest.mark.parametrize("options", [[], ["--eval-case-min=1"], ["--eval-shard=1/2"], ["-n2", "--dist=loadfile"]])
def test_what_cannot_stop_early_is_refused(project, server, options):
    run = project.run("--eval-stop-early", *options, *[f"--eval-gate={GATE}"] * bool(options))
    assert (run.code, server.bodies) == (4, [])
    assert "--eval-stop-early" in run.text


@pytest.mark.slow
@pytest.mark.parametrize(("gate", "code"), [(">= 0.45", 0), (">= 0.70", 1)])
def test_published_solutions_are_decided_on_a_fifth_of_the_requests(project, server, reference_data, gate, code):
    """One order's count varies by half its mean, so the mean is the simulation's, held to a real run."""
    rows = list(map(json.loads, (reference_data / "gsm8k/solutions.jsonl").read_text().splitlines()))
    places = {row["question"]: place for place, row in enumerate(rows)}
    server.reply = lambda body: rows[places[last_text(body)]]["175b_verification"]["solution"]
    arguments = {"name": "b", "target_pattern": "#### (.*)", "parser": "last_number", "decimal_mark": "."}
    project.write(marked(f"cutscore({str(reference_data / 'gsm8k/test.jsonl')!r}, **{arguments!r})"))
    gates = [f"b.reward {gate}"]
    run = project.run("--eval-stop-early", "--eval-stop-seed=0", "--eval-concurrency=16", f"--eval-gate={gates[0]}")
    solved = {row["175b_verification"]["solution"]: place for place, row in enumerate(rows)}
    scored = {line["id"]: solved[line["response"]] for line in run.results}
    taken = [scored[id_] for id_ in drawn_order(list(scored), 0, "b")]

    whole = simulation.WholeRun(simulation.gsm8k_runs(reference_data)[0])
    orders = whole.orders(seeded("requests"), 1000)
    orders[0] = [*taken, *(set(range(len(rows))) - set(taken))]
    counts, _ = simulation.stops(whole, gates, orders)
    assert (run.code, used(run)) == (code, counts[0])
    assert len(server.bodies) - used(run) <= 32
    assert counts.mean() + 32 <= 1319 / 5


@pytest.mark.slow
def test_an_order_that_a_plugin_chose_cannot_pass_a_bad_model(project, server):
    server.reply = wrong_below(200)
    project.pytester.makeconftest(
        "import pytest\n@pytest.hookimpl(wrapper=True, tryfirst=True)\n"
        "def pytest_collection_modifyitems(items):\n    yield\n    items.reverse()"
    )
    assert project.run(*EARLY, f"--eval-gate={GATE}", "--eval-stop-seed=1").code == 1


def test_leaving_out_the_wrong_cases_does_not_pass_it_either(project, server, workers):
    server.reply = lambda body: "no" if "1" in last_text(body) else last_text(body)
    run = project.run(*EARLY, "--eval-gate=echo.reward >= 0.7", "-k", "not 1", *workers)
    assert (run.code, run.summary["stopped_early"]) == (1, None)


@pytest.mark.parametrize(("wrong", "code"), [(0, 0), (150, 1)])
@pytest.mark.slow
def test_a_change_is_decided_on_the_pairs_and_report_repeats_only_that_decision(project, server, wrong, code):
    project.run("--eval-arg=count=250", out="base")
    project.run("--eval-arg=count=260", out="other")
    server.reply = wrong_below(wrong)
    run = project.run(*EARLY, "--eval-baseline=base", "--eval-gate=echo.reward.delta >= -0.2", "--eval-stop-seed=1")
    assert (run.code, used(run) < 100) == (code, True)
    assert project.command("report", run.folder).summary["gates"] == run.summary["gates"]
    for option in ("--eval-baseline=other", "--eval-gate=echo.reward.delta >= -0.9"):
        again = project.command("report", run.folder, option)
        assert (again.code, [gate["value"] for gate in again.gates.values()]) == (1, [None])


@pytest.mark.slow
def test_a_decision_is_made_again_when_a_resumed_run_has_grown(project, server):
    server.reply = lambda body: last_text(body) if number(body) < 100 else "no"
    options = [*EARLY, f"--eval-gate={GATE}", "--eval-resume", "--eval-stop-seed=1"]
    assert project.run(*options, "--eval-examples=100", out="run").code == 0
    run = project.run(*options, out="run")
    assert run.code == 1
    assert project.command("report", run.folder).echo["metrics"] == run.echo["metrics"]


def test_the_ini_does_not_cut_the_refresh_of_a_baseline_short(project):
    project.run("--eval-arg=count=40", out="base")
    project.ini("eval_stop_early = true", f"eval_gate = {GATE}")
    assert project.run("--eval-arg=count=40", "--eval-responses=base").summary["complete"]


def test_the_cap_overshoots_by_what_is_in_flight_and_the_run_can_be_resumed(project, server, workers):
    options = [
        ONE_A_CALL,
        "--eval-arg=count=40",
        "--eval-concurrency=4",
        "--eval-resume",
        f"--eval-gate={GATE}",
        *workers,
    ]
    run = project.run(*options, "--eval-max-cost=10", out="run")
    assert (run.code, run.summary["passed"], run.gates[GATE]["value"]) == (1, False, None)
    assert 10 <= run.summary["usage"]["cost"] == run.echo["scored"] == len(server.bodies) <= 13
    assert "--eval-max-cost=10" in run.summary["problems"][0]
    assert (project.run(*options, "--eval-max-cost=30", out="run").code, len(server.bodies)) == (0, 40)


def test_the_cap_fails_a_run_with_no_gate_and_counts_the_judge(project, server, judge):  # noqa: F811
    prices = [ONE_A_CALL, "--eval-judge-price=200,0", "--eval-concurrency=1"]
    assert project.run(*judge.options, *prices, "--eval-max-cost=12").code == 1
    assert 12 <= len(server.bodies) + len(judge.bodies) <= 13


def test_the_cap_counts_attempts_that_timed_out(project, server):
    server.reply = lambda body: last_text(body) if len(server.bodies) == 1 else refusal(524, "a timeout occurred")
    run = project.run(ONE_A_CALL, "--eval-max-cost=4", "--eval-concurrency=1", "--eval-retries=0")
    assert (run.code, len(server.bodies), run.summary["usage"]["cost"]) == (1, 4, 1)
    assert "--eval-max-cost=4" in run.summary["problems"][0]


def test_a_decision_before_the_cap_stands(project):
    assert project.run(*EARLY, ONE_A_CALL, "--eval-max-cost=60", f"--eval-gate={GATE}").code == 0
    capped = project.run(*EARLY, ONE_A_CALL, "--eval-max-cost=1", f"--eval-gate={GATE}")
    assert (capped.code, project.command("report", capped.folder, "--eval-max-errors=300").code) == (1, 1)


def test_a_decided_gate_does_not_pass_a_run_whose_other_benchmark_met_the_cap(project):
    project.write(marked("cutscore(Echo)", "cutscore(Echo, name='free')"))
    run = project.run(*EARLY, ONE_A_CALL, "--eval-max-cost=120", f"--eval-gate={GATE}")
    assert (run.code, run.gates[GATE]["passed"], run.summary["passed"]) == (1, True, False)


@pytest.mark.parametrize(
    ("usage", "price", "words"),
    [
        (None, [ONE_A_CALL], "reports no usage"),
        ({"prompt_tokens": 0, "completion_tokens": 0}, [ONE_A_CALL], "reports no usage"),
        ({"prompt_tokens": 9, "completion_tokens": 1}, [], "no --eval-price"),
    ],
)
@pytest.mark.parametrize("concurrency", [2, 32])
def test_an_unknown_cost_stops_a_capped_run(project, server, usage, price, words, concurrency):
    choices = [{"message": {"content": "0"}, "finish_reason": "stop"}]
    server.reply = lambda body: web.json_response({"choices": choices, "usage": usage})
    run = project.run("--eval-max-cost=100", f"--eval-concurrency={concurrency}", *price)
    assert (run.code, len(server.bodies) <= concurrency) == (1, True)
    assert words in run.summary["problems"][0]


def test_the_rate_holds_over_all_workers(project, server, workers):
    times = []
    server.reply = lambda body: times.append(time.monotonic()) or last_text(body)
    assert project.run("--eval-rpm=300", *workers).code == 0
    assert times[-1] - times[0] > 1  # nine gaps of 0.2 s, less what a busy machine delays the first
