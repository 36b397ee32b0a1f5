"""A baseline guards all that it measured: every test, all of them together, and each criterion."""

import pytest

from tests.ordinary.conftest import numbers

JUDGE = """
def judge(messages):
    text = messages[-1]["content"]
    return {"reason": "By the word.", "verdict": "no" if "Fool" in text and "kind?" in text else "yes"}
"""
JUDGED = "--eval-judge=python:app:judge"
RECORDS = "eval_record('Fool.' if is_wrong(n) else 'Hello.')"


def several(tests, *args, **kwargs):
    return "".join(numbers(*args, **kwargs).replace("test_echo", f"test_t{number}") for number in range(tests))


def failed(run):
    return {gate for gate, result in run.gates.items() if not result["passed"]}


def test_a_loss_that_is_too_small_in_each_test_fails_them_together(suite, project, workers):
    body = "eval_record(reward=3 if is_wrong(n) else 5)"
    suite.write(several(4, "metrics={'reward': cutscore.Metric(range=(1, 5))}", 12, body, ", eval_record"))
    suite.run(out="base")
    run = suite.run("--eval-baseline=base", *workers, wrong=range(3))
    assert (run.code, failed(run)) == (1, {"*.reward.no_drop"})
    assert run.gates["*.reward.no_drop"]["value"] == pytest.approx(-0.5 * 3 / 12)
    assert "*.reward.no_drop" in (run.folder / "report.md").read_text()
    assert project.command("report", run.folder).gates == run.gates


def test_a_test_with_a_paired_gate_of_its_own_is_not_among_them(suite):
    suite.write(several(2, ""))
    suite.run(out="base")
    run = suite.run("--eval-baseline=base", "--eval-gate=t0.reward.delta >= -0.5")
    assert "*.reward.no_drop" not in run.gates


@pytest.fixture
def judged(suite, project):
    def write(tests=1, count=8, criteria=("kind",)):
        questions = {name: f"Is it {name}?" for name in criteria}
        suite.write(several(tests, f"criteria={questions}", count, RECORDS, ", eval_record"))

    project.pytester.makepyfile(app=JUDGE)
    project.ini("eval_baseline = baseline")
    return write


def accept(suite, project):
    assert project.command("accept", suite.run(JUDGED).folder, out="baseline").code == 0
    return (project.path / "baseline" / "scores.txt").read_text()


def test_a_criterion_is_guarded_and_a_reviewer_sees_it(suite, project, judged):
    judged()
    assert accept(suite, project).splitlines()[0] == "t0\t0\t0\t1\tkind=1"
    assert suite.run(JUDGED).code == 0
    run = suite.run(JUDGED, wrong=range(8))
    assert (run.code, failed(run)) == (1, {"t0.kind.no_drop"})
    for gate in ("t0.kind.delta >= -1", "t0.kind.no_rise", "t0.reward.delta >= -0.1"):
        assert suite.run(JUDGED, f"--eval-gate={gate}", wrong=range(8)).code == 0


def test_one_criterion_that_falls_in_many_small_tests_fails_them_together(suite, project, judged):
    judged(tests=10, count=1, criteria=("kind", "short", "clear", "true", "calm"))
    accept(suite, project)
    run = suite.run(JUDGED, wrong=[0])
    assert (run.code, failed(run)) == (1, {"*.criteria.no_drop"})


def test_a_criterion_cannot_be_deleted_in_silence(suite, project, judged):
    judged(criteria=("kind", "short"))
    accept(suite, project)
    judged(criteria=("short",))
    run = suite.run(JUDGED)
    assert (failed(run), run.summary["needs_new_baseline"]) == ({"t0.kind.no_drop"}, True)


def test_a_run_that_gets_everything_wrong_cannot_be_the_baseline(suite, project):
    suite.write(numbers(count=3))
    refused = project.command("accept", suite.run(wrong=range(3)).folder, out="baseline")
    assert (refused.code, "lowest reward" in refused.text, refused.folder.exists()) == (4, True, False)
    assert project.command("accept", suite.run(wrong=range(2)).folder, out="baseline").code == 0


def test_accept_takes_the_latest_run_wherever_it_was_written(suite, project):
    suite.write(numbers(count=3))
    project.pytester.runpytest_inprocess("--cutscore")
    suite.run(wrong=[0], out="elsewhere/run")
    accepted = project.command("accept", out="baseline")
    assert "elsewhere/run is now the baseline" in accepted.text
    assert "model: the tests' own, 20" in accepted.text
    assert "echo: 0.667" in accepted.text


@pytest.mark.parametrize(("question", "code"), [("Is it {{ n }}?", 4), ("Does it leave {{ name }} unfilled?", 0)])
def test_braces_in_a_criterion_are_refused_only_where_they_name_a_value(suite, judged, project, question, code):
    project.ini()
    suite.write(numbers(f"criteria={{'kind': {question!r}}}", 1, RECORDS, ", eval_record"))
    assert suite.run(JUDGED).code == code
