"""With no model, the plugin stays out of the way."""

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
    run = project.run()
    assert run.code == 1
    assert "needs a test marked" in run.text
