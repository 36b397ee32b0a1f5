"""Bad usage exits 4 with one message, before any request."""

import pytest

from tests.support.project import marked

MISTAKES = {
    "--eval-gate=ecoh.reward >= 0.9": "Did you mean 'echo'?",
    "--eval-gate=echo.rewrad >= 0.9": "Did you mean 'reward'?",
    "--eval-gate=echo[od=1].reward >= 0.9": "Did you mean 'odd'?",
    "--eval-gate=echo[odd=7].reward >= 0.9": "no example of this run has odd=7",
    "--eval-gate=echo.reward": "it compares nothing",
    "--eval-gate=echo.reward.no_drop": "needs --eval-baseline",
    "--eval-gate=fox.reward >= 0.9": "fox, which is not selected",
    "--eval-arg=cuont=3": "Did you mean 'count'?",
    "--eval-arg=echo.cuont=3": "Did you mean 'count'?",
    "--eval-arg=ecko.count=3": "Did you mean 'echo'?",
    "--eval-arg=count=many": "count='many': Input should be a valid integer",
    "--eval-arg=count=0": "echo has no examples",
    "--eval-arg=count": "must look like KEY=VALUE",
    "--eval-model=": "--eval-model is empty",
    "--eval-examples=0": "--eval-examples: Input should be greater than or equal to 1",
    "--eval-case-min=nan": "--eval-case-min: Input should be a finite number",
    "--eval-sampling={top_k: 1}": "--eval-sampling: not valid JSON",
    '--eval-sampling={"n": 4}': "'n' is set by --eval-rollouts",
    '--eval-sampling={"top_p": 1e999}': "--eval-sampling: not valid JSON",
    "--eval-price=3": "give two prices",
    "--eval-shard=0/2": "I from 1 to N",
    "--eval-header=nocolon": "must look like 'Name: value'",
    "--eval-base-url=localhost:1": "must look like http://",
    "--eval-api-key-var=NO_SUCH_VARIABLE": "NO_SUCH_VARIABLE is not set",
    "--eval-baseline=nowhere": "is not a run folder: it does not exist",
    "--eval-responses=saved.jsonl": "not both",
}


def assert_refused(run, server, message):
    assert (run.code, server.bodies) == (4, [])
    assert run.text.count(message) == run.text.count("ERROR") == 1
    assert "Traceback" not in run.text
    assert not (run.folder / "run.json").exists()


@pytest.mark.parametrize("option", MISTAKES)
def test_a_mistake_is_named(project, server, option):
    assert_refused(project.run(option), server, MISTAKES[option])


@pytest.mark.parametrize("option", ["--eval-gate=echo.rewrad >= 0.9", "--eval-arg=echo.cuont=3"])
@pytest.mark.slow
def test_a_mistake_is_named_once_under_xdist(project, server, option):
    assert_refused(project.run(option, "-n2"), server, MISTAKES[option])


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        (marked("cutscore('verbatim-cpy')"), "Did you mean 'verbatim-copy'?"),
        (marked("cutscore(Echo, cuont=1)"), "Did you mean 'count'?"),
        ("import unittest\n@pytest.mark.cutscore(Echo)\nclass T(unittest.TestCase):\n def test(_): ...", "plain test"),
        (marked("cutscore"), "takes one benchmark"),
        (marked("cutscore('absent.csv')"), "no data file absent.csv"),
        (marked("cutscore(Echo, name='a.b')"), "only letters, digits"),
        (marked("cutscore(Echo)") + marked("cutscore(Echo)", name="test_again"), "both run echo"),
        (marked("cutscore(Echo)", "parametrize('x', [1, 2])").replace("(eval_", "(x, eval_", 1), "repeats the case"),
    ],
)
def test_a_bad_marker_is_named(project, server, tests, message):
    project.write(tests)
    assert_refused(project.run(), server, message)


def test_a_benchmark_that_cannot_load_does_no_harm_when_deselected(project):
    project.write(marked("cutscore(Echo)") + marked("cutscore('absent.csv')", name="test_absent"))
    assert project.run("-k", "not absent").code == 0


def test_examples_that_differ_between_workers_are_refused(project, server):
    project.write("\nimport os\n" + marked("cutscore(Echo, offset=os.getpid())"))
    assert_refused(project.run("-n2"), server, "did not build the same examples")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--eval-gate=echo.reward >= 0.9"], "--eval-gate has nothing to check"),
        (["--eval-model=m"], "OPENAI_API_KEY is not set"),
    ],
)
def test_a_missing_model_or_key_is_named(project, server, args, message):
    assert_refused(project.run(*args, model=False), server, message)


def test_a_shard_needs_its_seed_given(project, server):
    project.write(marked("cutscore('verbatim-copy')"))
    assert_refused(project.run("--eval-shard=1/2"), server, "--eval-arg=verbatim-copy.seed=N")


def test_an_existing_run_is_never_overwritten(project, server):
    before = project.run(out="kept").results
    again = project.run(out="kept")
    assert (again.code, again.results, len(server.bodies)) == (4, before, 10)
    assert "never overwritten" in again.text
