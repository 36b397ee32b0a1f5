"""No gate passes on a part of its plan."""

import pytest

from tests.support.project import marked, number, wrong_below

GATE = "echo.reward >= 0.5"


def assert_failed_closed(run, reason):
    assert run.code == 1
    assert (run.summary["passed"], run.gates[GATE]["value"]) == (False, None)
    assert reason in run.gates[GATE]["reason"]
    assert run.junit[f"gate[{GATE}]"][0] == "failure"


@pytest.fixture(autouse=True)
def gate_in_the_ini(project):
    project.ini(f"eval_gate = {GATE}")


@pytest.mark.parametrize(("keywords", "left_out"), [("not n3", 1), ("nothing", 10)])
def test_deselected_cases(project, workers, keywords, left_out):
    assert_failed_closed(project.run("-k", keywords, *workers), f"{left_out} of 10 planned cases were deselected")


def test_last_failed(project, server):
    server.reply = wrong_below(2)
    project.run("--eval-case-min=1")
    server.reply = wrong_below(0)
    assert_failed_closed(project.run("--lf"), "8 of 10 planned cases")


def test_last_failed_that_never_collects_the_benchmark(project):
    project.pytester.makepyfile(test_a="import os\ndef test_unit(): assert os.path.exists('mended')")
    project.run()
    (project.path / "mended").touch()
    assert_failed_closed(project.run("--lf"), "no case of echo ran")


def test_last_failed_after_only_a_gate_failed_judges_the_whole_plan(project, server):
    server.reply = wrong_below(10)
    project.run()
    again = project.run("--lf")
    assert (again.code, again.gates[GATE]["value"]) == (1, 0)


def test_exit_first(project, server):
    server.reply = wrong_below(1)
    assert_failed_closed(project.run("-x", "--eval-case-min=1"), "9 of 10 planned cases")


def test_a_skip_inside_the_test(project, workers):
    skip = "    if eval_example.id == 'n4':\n        pytest.skip()\n    grade ="
    project.write(marked("cutscore(Echo)").replace("    grade =", skip))
    assert_failed_closed(project.run(*workers), "1 of 10 planned cases")


@pytest.mark.slow
def test_a_crashed_worker_fails_the_gate_and_loses_no_response(project, server):
    crash = "    if eval_example.id == 'n4':\n        __import__('os')._exit(1)\n    grade ="
    project.write(marked("cutscore(Echo)").replace("    grade =", crash))
    assert_failed_closed(project.run("-n2", out="run"), "1 of 10 planned cases")
    project.write(marked("cutscore(Echo)"))
    assert project.run("--eval-resume", out="run").code == 0
    assert sorted(map(number, server.bodies)) == list(range(10))


def test_a_path_option_that_displaces_the_ini_file(project, server, tmp_path):
    project.run(out=tmp_path / "base")
    (tmp_path / "pytest.ini").write_text("[pytest]")
    run = project.run("--eval-baseline", str(tmp_path / "base"))
    assert (run.code, len(server.bodies)) == (4, 10)
    assert f"--eval-baseline={tmp_path / 'base'}" in run.text
    assert GATE in project.run(f"--eval-baseline={tmp_path / 'base'}").gates


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("eval_gate = ecoh.reward >= 0.5", "echo"),
        ("eval_gate = ECHO.reward >= 0.5", "echo"),
        ("eval_gate = fxo.reward >= 0.5", "fox"),
        ("eval_arg = ecoh.count=1", "echo"),
        (f"eval_gates = {GATE}", "eval_gate"),
    ],
)
def test_a_misspelt_ini_line_is_not_left_out(project, line, meant):
    project.ini(line)
    run = project.run()
    assert run.code == 4
    assert f"Did you mean {meant!r}?" in run.text


def test_a_flags_baseline_needs_a_benchmark_to_judge(project):
    project.ini()
    project.run(out="base")
    project.pytester.makepyfile(test_unit="def test_unit(): assert 1 + 1 == 2")
    assert project.run("--eval-baseline=base", "--eval-partial", "test_unit.py").code == 4


def test_another_plugins_path_option_that_displaces_the_ini_file(project, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]")
    run = project.run("--testrunuid", str(tmp_path))
    assert run.code == 4
    assert f"--testrunuid={tmp_path}" in run.text
