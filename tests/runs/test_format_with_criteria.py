"""A folder that c00d960 wrote for two marked tests, and the baseline that it accepted."""

import json
import shutil

import pytest

from tests.runs.test_formats import FORMATS, assert_holds

FOLDER = FORMATS / "1-c00d960"
# The project that wrote it. Like the folder, it never changes.
TEST = """import os

import pytest


@pytest.mark.cutscore(gate="reward >= 0.5", criteria={"polite": "Is it polite?"})
@pytest.mark.parametrize("case", [{"n": 1}, {"n": 2}, pytest.param({"n": 3}, id="three")])
def test_double(case, eval_record):
    answer = "wrong" if str(case["n"]) in os.environ.get("WRONG", "") else str(2 * case["n"])
    eval_record(answer)
    assert answer == str(2 * case["n"])


@pytest.mark.cutscore
def test_hello():
    assert "hello" not in os.environ.get("WRONG", "")
"""
JUDGE = """def judge(messages):
    return '{"reason": "It is.", "verdict": "yes"}'
"""


def test_it_opens_whole_with_its_own_verdict(project):
    own = json.loads((FOLDER / "summary.json").read_text())
    again = project.command("report", FOLDER)
    assert (again.code, own["passed"]) == (0, True)
    assert_holds(again.gates, {gate["gate"]: {"value": gate["value"], "passed": True} for gate in own["gates"]})
    assert_holds(again.summary["benchmarks"], own["benchmarks"])


@pytest.fixture
def desk(project, monkeypatch):
    def run(wrong):
        monkeypatch.setenv("WRONG", wrong)
        return project.run("--cutscore", "--ignore=test_echo.py", model=False)

    (project.path / "test_desk.py").write_text(TEST)
    (project.path / "judge.py").write_text(JUDGE)
    shutil.copytree(FOLDER / "baseline", project.path / "baseline")
    project.ini("eval_baseline = baseline", "eval_judge = python:judge:judge")
    return run


def test_its_baseline_goes_on_gating_and_guards_its_examples_with_no_new_accept(desk):
    same, worse = desk("2"), desk("2 hello")
    assert (same.code, same.gates["double.polite.no_drop"]["passed"], same.summary["warnings"]) == (0, True, [])
    assert (worse.code, worse.summary["benchmarks"]["hello"]["broken"]) == (1, ["hello"])


def test_it_still_pairs_when_the_file_moves_and_a_function_gets_a_namesake(desk, project):
    (project.path / "test_desk.py").rename(project.path / "test_moved.py")
    assert desk("2").code == 0
    (project.path / "test_moved.py").rename(project.path / "test_desk.py")
    project.pytester.makepyfile(test_new="import pytest\n@pytest.mark.cutscore\ndef test_double(): pass")
    assert desk("2").summary["benchmarks"]["desk-double"]["pairing"]["paired"] == 3


def test_it_can_be_accepted_again(desk, project):
    accepted = project.command("accept", FOLDER, out="baseline")
    assert (accepted.code, "1 better, 1 worse" in accepted.text, desk("1").code) == (0, True, 0)
