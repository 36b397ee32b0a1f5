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
    "deleted": lambda file: file.unlink(),
    "renamed": lambda file: file.rename(file.with_name("check_echo.py")),
    "function renamed": lambda file: file.write_text(file.read_text().replace("def test_echo", "def check_echo")),
    "skipped": lambda file: file.write_text("import pytest\npytest.importorskip('absent_module')"),
}


def assert_missed(run, server):
    assert (run.code, server.bodies) == (4, [])
    assert "names echo, which this run did not collect" in run.text
    assert "--eval-partial" in run.text


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("args", [(), ("tests",), ("-m", "not slow"), ("-k", "other")], ids=str)
def test_a_gate_whose_test_is_no_longer_collected_stops_the_run(project, server, folders, loss, args):
    LOSSES[loss](folders)
    assert_missed(project.run(*args), server)


@pytest.mark.slow
def test_it_does_so_under_xdist(project, server, folders):
    folders.unlink()
    assert_missed(project.run("-n2", "tests"), server)


@pytest.mark.parametrize(
    "args", [("--ignore=tests",), ("-o", "testpaths=more"), ("more",), ("more/test_other.py::test_other",)], ids=str
)
def test_a_benchmark_that_is_not_collected_is_left_out_only_on_request(project, server, folders, args):
    assert_missed(project.run(*args), server)
    run = project.run(*args, "--eval-partial")
    assert (run.code, run.summary["not_applied"]) == (0, [GATE])
    assert "not applied" in run.verdict
    assert project.command("report", run.folder).summary["not_applied"] == [GATE]


@pytest.mark.parametrize("args", [("-k", "other"), ("--deselect=tests",)], ids=str)
def test_deselecting_a_benchmark_that_was_collected_leaves_it_out(project, folders, args):
    run = project.run(*args)
    assert (run.code, run.summary["not_applied"]) == (0, [GATE])


def test_an_error_in_collection_excuses_nothing(project, folders):
    folders.write_text("import absent_module")
    run = project.run("--continue-on-collection-errors", "--eval-partial")
    assert (run.code, run.gates[GATE]["passed"]) == (1, False)
    assert project.command("report", run.folder).gates[GATE]["passed"] is False


def test_a_baselines_benchmark_that_is_no_longer_collected_stops_the_run(project, server, folders):
    project.ini()
    project.run(out="base")
    server.bodies.clear()
    folders.unlink()
    assert_missed(project.run("--eval-baseline=base"), server)
    assert project.run("--eval-baseline=base", "--eval-partial").summary["not_applied"] == ["echo.reward.no_drop"]


@pytest.mark.parametrize(("file", "name"), [("tickets.csv", "tickets"), ("tickets.de.csv", "tickets-de")])
def test_cutscore_run_excuses_only_a_registered_benchmark_or_a_table_that_exists(project, server, file, name):
    project.ini("eval_gate =", f"  {name}.reward >= 0.5", "  fox.reward >= 0.5")
    for table in (file, "support.csv"):
        (project.path / table).write_text("prompt,target\n1,1\n")
    assert len(project.command("run", "support.csv", *server.options).summary["not_applied"]) == 2
    (project.path / file).unlink()
    run = project.command("run", "support.csv", *server.options)
    assert (run.code, f"names {name}," in run.text) == (4, True)


def test_two_sets_of_sampling_settings_are_refused(project, server):
    run = project.command("run", "verbatim-copy", "-S", '{"top_p": 0.5}', "-S", '{"seed": 1}', *server.options)
    assert (run.code, server.bodies, "one JSON object" in run.text) == (4, [], True)


def test_two_models_are_refused(project, server):
    run = project.command("run", "verbatim-copy", "-m", "a", "-m", "b", "-b", server.url)
    assert (run.code, server.bodies) == (4, [])
    assert "given more than once (a, b)" in run.text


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


@pytest.mark.slow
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
@pytest.mark.slow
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


@pytest.mark.parametrize(
    "gate", ["echo.latency_p95.delta <= 5", "echo[odd=1].unparsed_rate.no_rise", "echo.reward.delta <= 0.5"]
)
def test_no_other_paired_gate_switches_off_the_guard_on_the_reward(project, server, gate):
    project.run(out="base")
    server.reply = wrong_below(10)
    run = project.run("--eval-baseline=base", f"--eval-gate={gate}")
    assert (run.code, run.gates[gate]["passed"], run.gates["echo.reward.no_drop"]["passed"]) == (1, True, False)


@pytest.mark.parametrize("gate", ["echo.reward.delta >= -0.1", "echo.reward.no_rise"])
def test_a_paired_gate_on_the_whole_reward_takes_its_place(project, gate):
    project.run(out="base")
    assert list(project.run("--eval-baseline=base", f"--eval-gate={gate}").gates) == [gate]


def test_the_least_reward_holds_where_the_test_asserts_nothing_and_needs_a_model(project, server):
    project.write(marked("cutscore(Echo)").replace("assert grade.passed, grade.explain()", ""))
    server.reply = wrong_below(1)
    assert [project.run("--eval-case-min=1", model=model).code for model in (True, False)] == [1, 4]
