"""Whole runs with a judge on a server of its own."""

import asyncio
import json
import os
import re
import shutil
import signal

import pytest

from tests.support.project import marked, wait_until, wrong_below
from tests.support.server import ModelServer, last_text, refusal

JUDGED = """
class Judged(Echo):
    polite: str = "Is it polite?"

    def examples(self):
        criteria = {"right": "Is it a number?", "polite": self.polite}
        return [__import__("dataclasses").replace(example, criteria=criteria) for example in super().examples()]

    def score_response(self, example, response):
        return cutscore.Score(reward=float(response.judgements["right"].passed), answer=response.text)
"""


def section(body, name):
    return re.search(rf"<({name}-\w+)>\n(.*)\n</\1>", last_text(body), re.DOTALL)[2]


def fair(body):
    passed = section(body, "response").isdigit() or "polite" in last_text(body)
    return json.dumps({"reason": "So it seems.", "verdict": "yes" if passed else "no"})


@pytest.fixture
def judge(project, server):
    project.write(JUDGED + marked("cutscore(Judged)"))
    server.reply = wrong_below(3)
    with ModelServer() as running:
        running.reply = fair
        running.options = ["--eval-judge=j", f"--eval-judge-base-url={running.url}"]
        yield running


def values(run):
    return {name: run.echo["metrics"][name]["value"] for name in ("reward", "right", "polite")}


def test_each_criterion_is_one_call_and_one_metric(project, server, judge, workers):
    run = project.run(*judge.options, "--eval-judge-price=1000000,0", '--eval-judge-sampling={"seed": 1}', *workers)
    assert (run.code, values(run)) == (0, {"reward": 0.7, "right": 0.7, "polite": 1})
    assert (len(server.bodies), len(judge.bodies), judge.bodies[0]["seed"], "seed" in server.bodies[0]) == (
        10,
        20,
        1,
        False,
    )
    assert (
        run.results[0]["judgements"]["right"].items() >= {"passed": False, "reason": "So it seems.", "value": 0}.items()
    )
    assert (run.summary["usage"]["prompt_tokens"], run.summary["usage"]["judge"]["cost"]) == (50_000, 100_000)


def test_it_is_counted_and_required(project, server, judge):
    assert "10 requests and 20 judge calls" in project.run("--collect-only").text
    run = project.run()
    assert (run.code, server.bodies) == (4, [])
    assert "--eval-judge" in run.text


def test_only_a_judge_at_the_models_address_gets_its_key_and_headers(project, server, judge, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-models-key")
    monkeypatch.setenv("OTHER", "the-judges-key")
    options = ["--eval-examples=1", "--eval-header=X-Team: blue"]
    project.run(*judge.options, *options)
    project.run(*judge.options, *options, "--eval-judge-api-key-var=OTHER")
    sent = [(headers.get("Authorization"), headers.get("X-Team")) for headers in judge.headers[::2]]
    assert sent == [(None, None), ("Bearer the-judges-key", None)]
    server.reply = lambda body: fair(body) if body["model"] == "j" else "0"
    assert project.run("--eval-judge=j", *options).code == 0
    assert (server.headers[-1]["Authorization"], server.headers[-1]["X-Team"]) == ("Bearer the-models-key", "blue")


def test_a_reply_with_no_verdict_is_asked_again_and_is_then_an_error(project, server, judge):
    def wavering(body):
        first = {"messages": body["messages"][:2]}
        is_corrected = "does not end with a valid JSON object" in last_text(body)
        return fair(first) if is_corrected and section(first, "response") != "5" else "Hmm."

    judge.reply = wavering
    run = project.run(*judge.options, out="run")
    assert (run.code, run.echo["scored"], len(judge.bodies)) == (1, 9, 40)
    assert (run.results[5]["reward"], run.results[5]["response"]) == (None, "5")
    assert run.results[5]["error"].startswith("the judge failed on right: its reply gives no verdict")
    judge.reply = fair
    resumed = project.run(*judge.options, "--eval-resume", out="run")
    assert (resumed.code, len(server.bodies), len(judge.bodies)) == (0, 10, 42)
    assert resumed.summary["usage"]["judge"]["prompt_tokens"] == 42 * 5000


def test_a_judge_that_refuses_the_key_stops_the_run_under_its_own_name(project, judge):
    judge.reply = lambda body: refusal(401, "who")
    assert "the judge: HTTP 401" in project.run(*judge.options).summary["problems"][0]


@pytest.mark.slow
def test_after_a_kill_only_the_calls_in_flight_are_repeated(project, server, judge, workers):
    async def stall(body):
        if len(judge.bodies) > 7:
            await asyncio.Event().wait()
        return fair(body)

    judge.reply = stall
    options = [*judge.options, "--eval-judge-concurrency=1", *workers]
    process = project.start(*options, out="run")
    wait_until(lambda: len(judge.bodies) == 8)
    wait_until(lambda: (project.path / "run/responses.jsonl").read_text().count("\n") == 10)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process, "run")
    judge.reply = fair
    run = project.run(*options, "--eval-resume", out="run")
    assert (values(run)["reward"], len(server.bodies), len(judge.bodies)) == (0.7, 10, 21)
    assert project.run(*options, "--eval-resume", "--eval-judge=other", out="run").code == 4


def test_saved_judgements_serve_only_the_same_request(project, server, judge):
    first = project.run(*judge.options, out="first")
    for name in ("responses.jsonl", "calls.jsonl"):
        (first.folder / name).unlink()

    def again(*args):
        judge.bodies.clear()
        return project.run("--eval-responses=first", *args, model=False)

    assert (values(again()), values(again(*judge.options)), judge.bodies) == (values(first), values(first), [])
    assert again("--eval-arg=polite=Is it kind?").code == 4
    assert (again("--eval-arg=polite=Is it kind?", *judge.options).code, len(judge.bodies)) == (0, 10)
    assert (again(*judge.options, "--eval-judge=other").code, len(judge.bodies), len(server.bodies)) == (0, 20, 10)


@pytest.mark.parametrize("empty", ["", " \n", "\u200b", "<think>Perhaps 7.</think>"])
def test_an_empty_response_meets_no_criterion_and_is_not_judged(project, server, judge, empty):
    server.reply = lambda body: empty if last_text(body) == "0" else last_text(body)
    run = project.run(*judge.options)
    assert (values(run), len(judge.bodies)) == ({"reward": 0.9, "right": 0.9, "polite": 0.9}, 18)
    assert "The response is empty" in run.results[0]["judgements"]["polite"]["reason"]


@pytest.mark.parametrize("lost", [[], ["results.jsonl"], ["responses.jsonl", "calls.jsonl"]], ids=str)
@pytest.mark.parametrize("refreshed", [False, True])
def test_resuming_pays_for_no_judgement_again(project, server, judge, refreshed, lost):
    """A run that was killed may have no results yet, and a baseline of two files has nothing else."""
    run = project.run(*judge.options, "--eval-examples=6")
    if refreshed:
        first, run = run, project.run(*judge.options, "--eval-examples=8", f"--eval-responses={run.folder}")
        assert run.summary["usage"]["judge"]["prompt_tokens"] == 4 * 5000
        shutil.rmtree(first.folder)
    for name in lost:
        (run.folder / name).unlink()
    resumed = project.run(*judge.options, "--eval-resume", out=run.folder.name)
    assert (values(resumed)["reward"], len(server.bodies), len(judge.bodies)) == (0.7, 10, 20)


@pytest.mark.slow
def test_refreshing_takes_the_judgements_that_an_early_stop_left_unscored(project, server, judge):
    options = [*judge.options, "--eval-arg=count=60"]
    stopped = project.run(*options, "--eval-gate=echo.reward >= 0.2", "--eval-stop-early", "--eval-stop-seed=1")
    assert 2 * len(stopped.results) < len(judge.bodies)
    refreshed = project.run(*options, f"--eval-responses={stopped.folder}")
    assert (refreshed.echo["scored"], len(server.bodies), len(judge.bodies)) == (60, 60, 120)


def test_a_saved_reply_that_gives_no_verdict_is_asked_again(project, judge):
    """Earlier releases accepted more forms."""
    run = project.run(*judge.options, out="run")
    (run.folder / "results.jsonl").unlink()
    calls = run.folder / "calls.jsonl"
    calls.write_text(calls.read_text().replace('\\"}"', '\\"} Or not."', 1))
    assert (project.run(*judge.options, "--eval-resume", out="run").code, len(judge.bodies)) == (0, 21)


@pytest.mark.parametrize(
    ("reply", "stands"),
    [
        ('I would give {"verdict": "yes"} only to a polite reply. This is rude.', False),
        ('{"verdict": "yes"}\nOn reflection:\n{"verdict": "partial"}', False),
        ('```json\n{\n"reason": "Kind.",\n"verdict": "yes"\n}\n```\nI hope that this verdict helps.', True),
        ('{"reason": "It says "please".", "verdict": "yes"}', True),
        ('<think>Perhaps {"verdict": "no"}</think>{"verdict": "yes"}\nDone.', True),
    ],
    ids=["quoted", "taken back", "words follow", "bad quotes", "after a draft"],
)
@pytest.mark.parametrize("reuse", [["--eval-resume"], ["--eval-responses=old"]], ids=["resumed", "refreshed"])
@pytest.mark.slow
def test_an_older_releases_judgement_is_reused_unless_it_may_be_misread(project, judge, reuse, reply, stands):
    """Those releases took each of these replies for a yes."""
    calls = project.run(*judge.options, "--eval-examples=1", out="old").folder / "calls.jsonl"
    yes = json.dumps({"reason": "So it seems.", "verdict": "yes"})
    calls.write_text(calls.read_text().replace(json.dumps(yes), json.dumps(reply)))
    judge.reply = lambda _: '{"reason": "It is rude.", "verdict": "no"}'
    run = project.run(*judge.options, "--eval-examples=1", *reuse, out="old" if "--eval-resume" in reuse else "new")
    assert (values(run)["polite"], len(judge.bodies)) == ((1, 2) if stands else (0, 3))


def test_shards_merge_and_report_without_the_judge_or_the_code(project, judge):
    whole, *shards = (project.run(*judge.options, *args) for args in ([], ["--eval-shard=1/2"], ["--eval-shard=2/2"]))
    (project.path / "test_echo.py").unlink()
    merged = project.command("merge", *(shard.folder for shard in shards))
    for again in (merged, project.command("report", merged.folder)):
        assert (values(again), again.summary["usage"]) == (values(whole), whole.summary["usage"])


def test_a_function_can_judge(project, judge):
    project.pytester.makepyfile(app="def judge(messages): return {'reason': 'Always.', 'verdict': 'no'}")
    assert values(project.run("--eval-judge=python:app:judge")) == {"reward": 0, "right": 0, "polite": 0}


@pytest.mark.slow
def test_a_published_judges_verdicts_are_replayed(project, judge, reference_data):
    file = reference_data / "nq/judged.jsonl"
    rows = {row["question"]: row for row in map(json.loads, file.read_text().splitlines())}
    judge.reply = lambda body: json.dumps(
        {"verdict": rows[section(body, "conversation").removeprefix("[user]\n")]["judge"]}
    )
    project.write(marked(f"cutscore({str(file)!r}, name='echo', reward='judge')"))
    run = project.run("--eval-model=column:prediction", *judge.options, model=False)
    assert (run.echo["metrics"]["reward"]["value"], len(judge.bodies)) == (pytest.approx(206 / 300), 300)
