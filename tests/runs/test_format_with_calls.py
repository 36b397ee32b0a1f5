"""A released folder with what the first one lacks: turns, a judge, a table and a saved baseline."""

import json
import shutil

import pytest

from cutscore.runs.records import result_line
from cutscore.runs.run import Run
from tests.runs.test_formats import FORMATS, assert_holds

FOLDER = FORMATS / "1-calls"
# The project that wrote it. Like the folder, it never changes.
TABLE = "id,prompt,target\nlate,My parcel is late,sorry\nlost,My parcel is lost,sorry\n"
DESK = """
import os

import pytest

from cutscore import Benchmark, Example, Score


def respond(messages, tools):
    if tools and messages[-1]["role"] == "user":
        call = {"id": "c1", "type": "function", "function": {"name": "count", "arguments": "{}"}}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    if os.environ.get("RUDE", "?") in messages[-1]["content"]:
        return "Go away"
    return messages[-1]["content"] if tools else "sorry"


def judge(messages):
    verdict = "no" if "Go away" in messages[-1]["content"] else "yes"
    return {"reason": "By the word.", "verdict": verdict}


class Stock(Benchmark):
    name = "stock"

    def examples(self):
        tools = [{"type": "function", "function": {"name": "count", "parameters": {"type": "object"}}}]
        yield Example(id="bolts", messages=[{"role": "user", "content": "How many?"}], target="17", tools=tools)

    def next_messages(self, example, messages, rollout):
        calls = messages[-1].get("tool_calls") or ()
        return [{"role": "tool", "tool_call_id": call["id"], "content": "17"} for call in calls]

    def score(self, example, text):
        return Score(reward=float(text == example.target), answer=text)


@pytest.mark.cutscore(Stock)
def test_stock(eval_example, eval_response, eval_grade):
    eval_grade(eval_example, eval_response)


@pytest.mark.cutscore("replies.csv", reward="judge", criteria={"polite": "Is it polite?"})
def test_replies(eval_example, eval_response, eval_grade):
    eval_grade(eval_example, eval_response)
"""
TOO_FEW = ["replies.reward.no_drop", "replies.polite.no_drop"]
MODELS = ["--eval-model=python:desk:respond", "--eval-judge=python:desk:judge"]


@pytest.fixture
def desk(project):
    (project.path / "desk.py").write_text(DESK)
    (project.path / "replies.csv").write_text(TABLE)
    shutil.copytree(FOLDER, project.path / "old")
    return lambda *options: project.run("desk.py", *options, model=False)


def test_it_opens_whole_without_its_baseline_or_its_code(project):
    own = json.loads((FOLDER / "summary.json").read_text())
    again = project.command("report", FOLDER)
    # One of its two replies got worse, which is too few to tell from chance. That release let it pass.
    assert (again.code, [text for text, gate in again.gates.items() if not gate["passed"]]) == (1, TOO_FEW)
    del own["passed"]
    gates = [{key: gate[key] for key in ("gate", "value")} for gate in own.pop("gates")]
    assert_holds(dict(enumerate(again.summary["gates"])), dict(enumerate(gates)))
    assert_holds(again.summary | {"serving": again.serving}, own)
    assert again.summary["benchmarks"]["replies"]["flips"] == {"worse": 1, "better": 0, "same": 1}


def test_every_field_of_its_results_is_read():
    run = Run.open(FOLDER)
    lines = [json.loads(line) for line in (FOLDER / "results.jsonl").read_text().splitlines()]
    for line, (key, result) in zip(lines, run.results.items(), strict=True):
        assert_holds(json.loads(result_line(result, run.transcript(key))), line, str(key))


def test_as_a_baseline_it_catches_a_worse_model(desk, monkeypatch):
    monkeypatch.setenv("RUDE", "")
    gates = ["stock.reward.delta >= 0", "replies.polite.delta >= 0"]
    run = desk(*MODELS, "--eval-baseline=old", *(f"--eval-gate={gate}" for gate in gates))
    assert (run.code, [run.gates[gate]["value"] for gate in gates]) == (1, [-1, -0.5])


def test_its_turns_and_judgements_are_scored_again_with_no_call(desk):
    run = desk("--eval-responses=old")
    assert [text for text, gate in run.gates.items() if not gate["passed"]] == TOO_FEW
    rewards = {name: each["metrics"]["reward"]["value"] for name, each in run.summary["benchmarks"].items()}
    assert rewards == {"stock": 1, "replies": 0.5}
