"""With no model, the plugin stays out of the way."""

import sys

import pytest

from tests.support.project import marked


def test_each_benchmark_is_skipped_once_without_loading_data(project):
    project.ini("eval_gate = echo.reward >= 0.9")
    project.write(marked("cutscore(Echo)") + marked("cutscore('absent.csv')", name="test_absent"))
    run = project.run("-rs", model=False)
    assert (run.code, [outcome for outcome, _ in run.junit.values()]) == (0, ["skipped", "skipped"])
    assert "give --eval-model" in run.text
    assert not run.folder.exists()


def test_an_unrelated_project_runs_as_before(pytester):
    pytester.makeconftest("def pytest_addoption(parser): parser.addoption('--model')")
    (pytester.mkpydir("fixtures") / "own.py").write_text("ANSWER = 42")
    pytester.makepyfile(
        """
        import sys
        import pytest
        from fixtures.own import ANSWER

        @pytest.fixture
        def response():
            return ANSWER

        def test_own(response, request):
            assert (response, request.config.getoption("--model")) == (42, "x")
            assert not {"openai", "pydantic", "numpy", "aiohttp", "datasets", "nltk", "jinja2"} & set(sys.modules)
        """
    )
    before = {path.name for path in pytester.path.iterdir()}
    result = pytester.runpytest_subprocess("--model=x", "-Werror")
    result.assert_outcomes(passed=1)
    assert [line for line in result.outlines if "cutscore" in line and not line.startswith("plugins:")] == []
    made = {path.name for path in pytester.path.iterdir()} - before
    assert {name for name in made if not name.startswith((".", "__", "runpytest", "std"))} == set()


def test_the_marker_can_be_set_on_a_module_or_a_class(project):
    project.write("\npytestmark = pytest.mark.cutscore(Echo)\n" + marked())
    assert project.run().echo["scored"] == 10
    method = marked().replace("(eval_", "(self, eval_", 1).replace("\n", "\n    ")
    project.write("\n@pytest.mark.cutscore(Echo)\nclass TestEcho:" + method)
    assert project.run().echo["scored"] == 10


def test_a_fixture_outside_a_marked_test_says_what_it_needs(project):
    project.write(marked())
    run = project.run(model=False)
    assert run.code == 1
    assert "needs a test marked" in run.text


@pytest.mark.parametrize("place", ["conftest", "further/down/conftest"])
def test_an_option_that_the_project_defines_too_gets_one_line(pytester, place):
    pytester.makepyfile(**{place: "def pytest_addoption(parser): parser.addoption('--eval-model')"})
    pytester.makepyfile(**{"further/down/test_own": "def test_own(): assert 1 + 1 == 2"})
    result = pytester.runpytest_subprocess()
    assert "Traceback" not in result.stderr.str() + result.stdout.str()
    assert result.ret == 0 or "-p no:cutscore" in result.stderr.str()
    pytester.runpytest_subprocess("-pno:cutscore").assert_outcomes(passed=1)


def test_a_private_name_that_pytest_drops_stops_only_a_run_that_evaluates(project):
    project.pytester.makeconftest("import _pytest.config.findpaths as module\ndel module.determine_setup")
    arguments = [sys.executable, "-m", "pytest", "--eval-examples=1"]
    assert project.pytester.run(*arguments).ret == 0
    result = project.pytester.run(*arguments, *project.server.options)
    assert result.ret == 4
    assert "cannot evaluate under pytest" in result.stderr.str()
