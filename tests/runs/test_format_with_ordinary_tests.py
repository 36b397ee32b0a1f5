"""A folder of an ordinary test with a scale and a `versus`, and the baseline that `accept` wrote for it."""

import json
import shutil

import pytest

from cutscore.runs.records import result_line
from cutscore.runs.run import Run
from tests.runs.test_formats import FORMATS, assert_holds

FOLDER = FORMATS / "1-ordinary"
# The project that wrote it. Like the folder, it never changes.
TEST = """import os

import pytest

from cutscore import Metric

CRITERIA = {
    "clear": {"question": "How clear is it?", "scale": [1, 5]},
    "better": {"question": "Which is better?", "versus": "baseline"},
}


@pytest.mark.cutscore(gate="reward >= 0.5", tags=["kind"], metrics={"length": Metric(range=(0, 10))}, criteria=CRITERIA)
@pytest.mark.parametrize("kind, n", [("odd", 1), ("even", 2), ("odd", 3)])
def test_double(kind, n, eval_record):
    answer = "wrong" if str(n) in os.environ.get("WRONG", "") else str(2 * n)
    eval_record(answer, prompt=f"{n}+{n}", target=str(2 * n), context="Sums.", metrics={"length": len(answer)})
    assert answer == str(2 * n)
"""
JUDGE = """def judge(messages):
    text = messages[-1]["content"]
    if "Which is better?" in text:
        return '{"reason": "Alike.", "verdict": "tie"}'
    return '{"reason": "Short.", "verdict": 4}'
"""


def test_it_opens_with_its_gates_and_its_baseline(project):
    own = json.loads((FOLDER / "summary.json").read_text())
    again = project.command("report", FOLDER)
    assert again.code == 1
    verdicts = {gate["gate"]: {"value": gate["value"], "passed": gate["passed"]} for gate in own["gates"]}
    assert_holds(again.gates, verdicts)
    assert_holds(again.summary["benchmarks"], own["benchmarks"])


def test_every_field_of_its_results_is_read():
    run = Run.open(FOLDER)
    lines = [json.loads(line) for line in (FOLDER / "results.jsonl").read_text().splitlines()]
    for line, (key, result) in zip(lines, run.results.items(), strict=True):
        assert_holds(json.loads(result_line(result, run.transcript(key))), line, str(key))


@pytest.mark.parametrize(("wrong", "code", "change"), [("", 0, 0), ("3", 1, -1 / 3)])
def test_its_baseline_goes_on_gating(project, monkeypatch, wrong, code, change):
    (project.path / "test_sums.py").write_text(TEST)
    (project.path / "judge.py").write_text(JUDGE)
    shutil.copytree(FOLDER / "baseline", project.path / "baseline")
    project.ini("eval_baseline = baseline", "eval_judge = python:judge:judge")
    monkeypatch.setenv("WRONG", wrong)
    run = project.run("test_sums.py", "--cutscore", model=False)
    assert (run.code, run.gates["double.reward.no_drop"]["value"]) == (code, pytest.approx(change))
    assert run.gates["double.better.no_drop"]["passed"]
