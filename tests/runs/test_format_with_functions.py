"""A folder that af49d9b wrote, with gates from the ini file and a flag, and a function as model and as reward."""

import json
import shutil

import pytest

from tests.runs.test_formats import FORMATS

FOLDER = FORMATS / "1-af49d9b"
# The project that wrote it. Like the folder, it never changes.
TABLE = "id,prompt,target\na,1+1,2\nb,2+2,4\nc,3+3,6\n"
SUMS = """import os


def respond(messages):
    return os.environ.get("ANSWER") or str(2 * int(messages[-1]["content"][0]))


def same(answer, target, inputs):
    return answer == target
"""


@pytest.fixture
def sums(project):
    (project.path / "sums.py").write_text(SUMS)
    (project.path / "sums.csv").write_text(TABLE)
    shutil.copytree(FOLDER, project.path / "old")
    words = ["run", "sums.csv", "--eval-arg=reward=python:sums:same"]
    return lambda *options, **where: project.command(*words, *options, **where)


def test_it_opens_with_its_gates_and_its_baseline(project):
    own = json.loads((FOLDER / "summary.json").read_text())
    again = project.command("report", FOLDER)
    assert again.code == 1
    assert {text: gate["value"] for text, gate in again.gates.items()} == {g["gate"]: g["value"] for g in own["gates"]}
    assert again.summary["benchmarks"]["sums"]["metrics"] == own["benchmarks"]["sums"]["metrics"]


@pytest.mark.parametrize(("answer", "code"), [("", 0), ("0", 1)])
def test_its_baseline_goes_on_gating(sums, monkeypatch, answer, code):
    monkeypatch.setenv("ANSWER", answer)
    run = sums("-m", "python:sums:respond", "--eval-baseline=old/baseline")
    assert (run.code, run.gates["sums.reward.no_drop"]["value"]) == (code, -code)


def test_it_is_scored_again_and_not_resumed(sums):
    assert sums("--eval-responses=old").gates["sums.reward >= 0.9"]["value"] == 1 / 3
    assert sums("-m", "python:sums:respond", "--eval-resume", out="old").code == 4
