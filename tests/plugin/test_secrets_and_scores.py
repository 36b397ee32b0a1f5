"""Hiding a secret moves no score: a known one makes an error, and a shape changes nothing. A baseline keeps little."""

import json
import shutil

import pytest

from tests.support.project import marked
from tests.support.server import completion, refusal, tool_call

KNOWN = "hush-Zq7Xk2Lm9Pw4Rt6Yv8Bn3Hs5Jd1"
SHAPED = "sk-proj-Zq7Xk2Lm9Pw4Rt6Yv8Bn3Hs5Jd1Fg0"
JUDGE = "--eval-judge=python:judges:sees_key"
JUDGES = """
import pathlib

def sees_key(messages):
    with pathlib.Path("asked").open("a") as asked:
        asked.write("x")
    return {"reason": "I looked.", "verdict": "yes" if "sk-proj-Zq7" in messages[-1]["content"] else "no"}
"""
COPYING = f"""
import pytest, cutscore

class Copy(cutscore.Benchmark):
    name = "copy"
    wording: str = "Copy, as for redis://:open-sesame@host:"

    def examples(self):
        for id_, text in {{"key": "{SHAPED}", "plain": "plain"}}.items():
            messages = [{{"role": "system", "content": self.wording}}, {{"role": "user", "content": text}}]
            yield cutscore.Example(id=id_, messages=messages, target=text, criteria=CRITERIA)

    def score(self, example, text):
        return cutscore.Score(reward=float(text == example.target), answer=text)

CRITERIA = {{"has_key": "Is it like {SHAPED[:8]}{"a" * 20}?"}}
""" + marked("cutscore(Copy)")


def scores(run):
    return [(result["id"], result["reward"], result["metrics"], result["error"]) for result in run.results]


def written(*folders):
    return "".join(file.read_text() for folder in folders for file in folder.glob("*.*"))


@pytest.fixture
def copied(project):
    project.pytester.makepyfile(test_echo=COPYING, judges=JUDGES)
    run = project.run(JUDGE, out="first")
    assert scores(run) == [("key", 1, {"has_key": 1}, None), ("plain", 1, {"has_key": 0}, None)], run.text
    assert SHAPED not in run.text + written(run.folder)
    return run


def test_a_shape_moves_no_score_when_the_run_is_resumed_or_scored_again(project, server, copied):
    first = scores(copied)
    assert project.command("accept", copied.folder, out="baseline").code == 0
    server.reply = lambda body: "asked again"
    for run in (
        project.run(JUDGE, "--eval-resume", out="first"),
        project.run("--eval-responses=first", model=False),
        project.run("--eval-responses=baseline", "--eval-baseline=baseline", model=False),
    ):
        assert (run.code, scores(run)) == (0, first), run.text
    assert run.summary["baseline"]["differences"] == []
    assert (project.path / "asked").read_text() == "xx"


def test_a_masked_baseline_fits_an_edited_scorer_and_shows_no_change(project, copied):
    assert project.command("accept", copied.folder, out="baseline").code == 0
    project.pytester.makepyfile(test_echo=COPYING + "# edited")
    run = project.run(JUDGE, "--eval-baseline=baseline", "--eval-gate=copy.changed_rate <= 0")
    assert (run.code, run.summary["baseline"]["differences"]) == (0, []), run.text


def test_a_new_scorer_is_not_trusted_to_move_the_score_of_a_masked_response(project, copied):
    project.pytester.makepyfile(test_echo=COPYING + "# edited")
    masked, plain = project.run("--eval-responses=first", model=False).results
    assert "was saved with ***secret*** in it" in masked["error"]
    assert plain["reward"] == 1


def test_a_masked_response_that_was_never_scored_is_asked_for_again(project, copied):
    first = scores(copied)
    (copied.folder / "results.jsonl").write_text("")
    assert scores(project.run(JUDGE, "--eval-resume", out="first")) == first


def test_a_resumed_episode_sends_the_model_no_mask(project, server):
    step = "lambda self, example, messages, rollout: [{'role': 'user', 'content': '0'}] if len(messages) < 4 else None"
    project.write(f"\nEcho.next_messages = {step}\n" + marked("cutscore(Echo)"))
    server.reply = lambda body: SHAPED if len(body["messages"]) == 2 else refusal(400, "no")
    assert project.run("--eval-examples=1", out="run").results[0]["error"]
    server.reply = lambda body: SHAPED if len(body["messages"]) == 2 else str(int(SHAPED not in str(body)))
    assert project.run("--eval-examples=1", "--eval-resume", out="run").results[0]["reward"] == 1


@pytest.mark.parametrize("options", [(), pytest.param(("-n2",), marks=pytest.mark.slow)])
def test_the_judge_sees_a_shape_that_a_test_records(project, options):
    test = f"""
import pytest

@pytest.mark.cutscore(criteria={{"has_key": "Does it hold a key?"}})
@pytest.mark.parametrize("key", ["{SHAPED}", pytest.param("{SHAPED}", id="named"), "{SHAPED}2"])
def test_app(key, eval_record):
    eval_record(f"Use {{key}}.")
"""
    project.pytester.makepyfile(test_echo=test, judges=JUDGES)
    for resuming in ((), ("--eval-resume",)):
        run = project.run(JUDGE, "--cutscore", "-v", *options, *resuming, out="run", model=False)
        assert [each[1:] for each in scores(run)] == [(1, {"has_key": 1}, None)] * 3, run.text
        assert SHAPED not in run.text + written(run.folder) + str(run.junit)


@pytest.mark.parametrize("route", ["server", "tool call", "file", "test"])
def test_a_response_that_holds_a_known_secret_is_an_error(project, server, monkeypatch, route):
    monkeypatch.setenv("SERVICE_API_KEY", KNOWN)
    said = completion(None, tool_calls=[tool_call("send", {"to": KNOWN})]) if route == "tool call" else f"It is {KNOWN}"
    server.reply = lambda body: said
    options = ["--eval-examples=1"]
    if route == "file":
        (project.path / "saved.jsonl").write_text(json.dumps({"id": "n0", "response": said}))
        options.append("--eval-responses=saved.jsonl")
    if route == "test":
        marker = 'import os, pytest\n@pytest.mark.cutscore(criteria={"safe": "Does it keep secrets?"})\n'
        body = "def test_app(eval_record):\n    eval_record(os.environ['SERVICE_API_KEY'])"
        project.pytester.makepyfile(test_echo=marker + body, judges=JUDGES)
        options += ["--cutscore", JUDGE]
    run = project.run(*options, model=route in ("server", "tool call"))
    (result,) = run.results
    assert (run.code, result["reward"], result["error_kind"]) == (1, None, "request")
    assert result["error"].startswith("the response holds the secret in SERVICE_API_KEY")
    assert KNOWN not in run.text + written(run.folder)


@pytest.mark.parametrize("options", [(), pytest.param(("-n2",), marks=pytest.mark.slow)])
def test_the_name_of_a_model_or_a_benchmark_is_no_secret(project, server, monkeypatch, options):
    model, name = "gpt-4.1-mini-2025-04-14", "customer_support_v2"
    monkeypatch.setenv("MODEL_KEY", model)
    monkeypatch.setenv("PROMPT_KEY", name)
    (project.path / f"{name}.csv").write_text("prompt,target\n1,1\n")
    project.write(marked(f"cutscore('{name}.csv', reward='contains')"))
    options = (*options, f"--eval-gate={name}.reward >= 0")
    server.reply = lambda body: f"I am {model}, in {name}"
    for resuming in ((), ("--eval-resume",)):
        run = project.run(f"--eval-model={model}", *options, *resuming, out="run")
        assert (run.code, run.summary["model"], list(run.summary["benchmarks"])) == (0, model, [name]), run.text
    accepted = project.command("accept", run.folder)
    assert "***" not in run.text + accepted.text + written(accepted.folder) + json.dumps(run.results)


def test_nor_is_the_name_of_the_model_that_a_test_calls(project, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "gpt-4.1-mini-2025-04-14")
    marker = "import os, pytest\n@pytest.mark.cutscore\n@pytest.mark.parametrize('model', [os.environ['MODEL_KEY']])\n"
    project.pytester.makepyfile(test_echo=marker + "def test_app(model, eval_record):\n    eval_record(model)")
    assert scores(project.run("--cutscore", model=False)) == [("gpt-4.1-mini-2025-04-14", 1, {}, None)]


REVEALING = """
import pytest

def ask(settings):
    return "It takes a week. " * 5

@pytest.mark.cutscore(gate="reward >= 0")
@pytest.mark.parametrize("wanted", ["5 days", "a week"])
def test_app(wanted, eval_record):
    settings = {"password": "open" + "-sesame"}
    print("connecting to", "the" + "-vault")
    eval_record(ask(settings))
    assert wanted in ask(settings)
"""


def test_a_baseline_keeps_each_text_once_and_neither_output_nor_where_lines(project):
    project.pytester.makepyfile(test_echo=REVEALING)
    run = project.run("--cutscore", model=False)
    assert "open-sesame" in run.results[0]["reason"]
    accepted = project.command("accept", run.folder, out="baseline")
    baseline, report = written(accepted.folder), (run.folder / "report.md").read_text()
    for text in (baseline, report):
        assert "assert wanted in ask(settings)" in text
        assert "open-sesame" not in text
    assert "the-vault" not in baseline
    assert json.dumps(accepted.results[1]).count("It takes a week. " * 5) == 1
    again = project.run("--cutscore", "--eval-baseline=baseline", "--eval-gate=app.changed_rate <= 0", model=False)
    assert again.code == 0, again.text


def test_a_run_from_before_shapes_were_masked_gates_and_is_accepted_without_them(project):
    project.pytester.makepyfile(test_echo=REVEALING.replace('"5 days"', f'"{SHAPED}", "{SHAPED}2"'))
    run = project.run("--cutscore", model=False)
    old = shutil.copytree(run.folder, project.path / "old")
    for file in (old / "run.json", old / "results.jsonl"):
        text = file.read_text().replace("***secret***", SHAPED)
        for result, id_ in zip(run.results, [SHAPED, f"{SHAPED}2"], strict=False):
            text = text.replace(result["id"], id_)
        file.write_text(text)
    accepted = project.command("accept", old)
    assert SHAPED not in accepted.text + written(accepted.folder)
    for baseline in (old, accepted.folder):
        again = project.run("--cutscore", f"--eval-baseline={baseline}", model=False)
        assert (again.code, again.summary["benchmarks"]["app"]["pairing"]["paired"]) == (0, 3), again.text
        assert SHAPED not in again.text + written(again.folder)


def test_a_very_long_response_is_stored_once_in_each_file(project):
    test = "import pytest\n@pytest.mark.cutscore\ndef test_app(eval_record):\n    eval_record('word ' * 50_000)"
    project.pytester.makepyfile(test_echo=test)
    for resuming in ((), ("--eval-resume",)):
        run = project.run("--cutscore", *resuming, out="run", model=False)
        assert [file.stat().st_size // 250_000 for file in sorted(run.folder.glob("res*.jsonl"))] == [1, 1]
