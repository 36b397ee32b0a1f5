"""Exit 0 means that every gate was judged and passed, or that the verdict's line says what was left out."""

import os
import subprocess
import sys

import pytest

from tests.support.project import ECHO, marked, wrong_below

GATE = "echo.reward >= 0.5"
OTHER = ECHO.replace("echo", "other").replace("Echo", "Other") + marked("cutscore(Other)", name="test_other")


@pytest.fixture
def folders(project):
    """`echo` in tests/ beside a unit test, and `other` in more/."""
    project.ini(f"eval_gate = {GATE}")
    (project.path / "test_echo.py").rename(project.pytester.mkdir("tests") / "test_echo.py")
    project.pytester.makepyfile(**{"tests/test_unit": "def test_unit(): assert 1 + 1 == 2", "more/test_other": OTHER})
    return project.path / "tests/test_echo.py"


LOSSES = {
    "renamed": lambda file: file.rename(file.with_name("check_echo.py")),
    "switched off": lambda file: file.rename(file.with_name("test_echo.py.off")),
    "function renamed": lambda file: file.write_text(file.read_text().replace("def test_echo", "def check_echo")),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("paths", [(), ("tests",), (".",), ("tests", "more")], ids=str)
def test_a_gate_whose_test_is_no_longer_collected_fails(project, folders, loss, paths):
    LOSSES[loss](folders)
    run = project.run(*paths)
    assert (run.code, run.gates[GATE]["passed"]) == (1, False)


def test_it_fails_under_xdist_and_again_in_a_report(project, folders):
    LOSSES["renamed"](folders)
    run = project.run("-n2", "tests")
    assert (run.code, project.command("report", run.folder).code) == (1, 1)


@pytest.mark.parametrize("args", [("--ignore=tests",), ("--deselect=tests",), ("-o", "testpaths=more")], ids=str)
def test_only_naming_others_leaves_a_gate_out(project, folders, args):
    assert project.run(*args).code == 1


def test_a_deleted_test_fails_its_gate_whatever_filter_the_ini_has(project, folders):
    project.ini(f"eval_gate = {GATE}", "addopts = -m 'not slow'")
    assert project.run("-k", "other").code == 0
    folders.unlink()
    assert project.run().code == 1


@pytest.mark.parametrize("args", [("more",), ("-k", "other"), ("more/test_other.py::test_other",)], ids=str)
@pytest.mark.parametrize("loss", [None, "renamed"])
def test_a_gate_that_the_user_left_out_is_named_in_the_verdict(project, folders, args, loss):
    if loss:
        LOSSES[loss](folders)
    run = project.run(*args)
    assert (run.code, run.summary["not_applied"]) == (0, [GATE])
    assert "not applied" in run.verdict


def test_a_baselines_benchmark_that_is_no_longer_collected_fails(project, folders):
    project.ini()
    project.run(out="base")
    LOSSES["renamed"](folders)
    run = project.run("--eval-baseline=base")
    assert (run.code, run.gates["echo.reward.no_drop"]["passed"]) == (1, False)


def test_a_worker_that_dies_late_in_collection(project):
    project.pytester.makeconftest(
        """
        import os, pathlib, time, pytest

        @pytest.hookimpl(trylast=True)
        def pytest_xdist_node_collection_finished():
            pathlib.Path("collected").touch()

        def pytest_collection_modifyitems():
            while os.environ.get("PYTEST_XDIST_WORKER") == "gw1":
                if os.path.exists("collected"):
                    os._exit(0)
                time.sleep(0.02)
        """
    )
    run = project.run("-n2", "--max-worker-restart=0", f"--eval-gate={GATE}")
    assert run.code == 1
    assert "ended before its benchmarks could run" in run.text


@pytest.mark.parametrize(("wrong", "code"), [(10, 1), (0, 0)])
def test_the_gates_decide_after_pytest_exit(project, server, wrong, code):
    server.reply = wrong_below(wrong)
    project.write(marked("cutscore(Echo)") + "\ndef test_later():\n    pytest.exit('done', returncode=0)")
    assert project.run(f"--eval-gate={GATE}").code == code


def test_pytest_exit_in_a_worker(project, server):
    server.reply = wrong_below(10)
    project.write(marked("cutscore(Echo)") + "\ndef test_later():\n    pytest.exit('done', returncode=0)")
    assert project.run(f"--eval-gate={GATE}", "-n2").code != 0


@pytest.mark.parametrize("hook", ["configure", "sessionstart", "collection_finish", "sessionfinish"])
def test_pytest_exit_in_a_hook(project, server, hook):
    server.reply = wrong_below(10)
    project.pytester.makeconftest(f"import pytest\ndef pytest_{hook}():\n    pytest.exit('done', returncode=0)")
    assert project.run(f"--eval-gate={GATE}").code == 1


@pytest.mark.parametrize("option", ["--collect-only", "--fixtures", "--markers", "--help", "--setup-plan"])
def test_a_session_that_only_informs_exits_0(project, server, option):
    assert (project.run(f"--eval-gate={GATE}", option).code, server.bodies) == (0, [])


@pytest.mark.parametrize(("program", "wrong", "code"), [("pytest", 10, 1), ("cutscore", 10, 1), ("cutscore", 0, 0)])
def test_output_that_nobody_reads_changes_nothing(project, server, program, wrong, code):
    server.reply = wrong_below(wrong)
    (project.path / "echo.csv").write_text("prompt,target\n1,1\n2,2\n")
    words = ["run", "echo.csv"] if program == "cutscore" else []
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", program, *words, *server.options, f"--eval-gate={GATE}", "--eval-out=run"]
    done = subprocess.run(words, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == code
    assert (project.path / "run/summary.json").exists()


def test_the_header_says_when_the_default_no_drop_is_off(project):
    project.run(out="base")
    assert "no_drop is off" not in project.run("--eval-baseline=base").text
    assert (
        "echo.reward.no_drop is off"
        in project.run("--eval-baseline=base", "--eval-gate=echo[odd=1].reward.no_drop").text
    )
