"""No way of collecting or running a marked test loses its gate, or improves its score."""

import pytest

from tests.ordinary.conftest import numbers

OTHER = "import pytest\n@pytest.mark.cutscore(gate='reward >= 1')\ndef test_other(): pass"


def test_rerunning_the_last_failures_does_not_forget_a_markers_gate(suite, project, workers):
    suite.write(numbers())
    project.pytester.makepyfile(test_other=OTHER + "\ndef test_unit(): assert not __import__('os').environ['WRONG']")
    assert suite.run(wrong=range(10)).code == 1
    run = suite.run("--lf", *workers)
    assert (run.code, "test_echo.py has a marked test" in run.text) == (4, True)


@pytest.mark.parametrize("file", ["evals/test_echo", "evals/conftest"])
def test_a_gated_test_whose_file_or_folder_is_skipped_stops_the_run(suite, project, file):
    files = {"evals/test_echo": "import pytest" + numbers(), "evals/conftest": ""}
    files[file] = "import pytest\npytest.importorskip('absent_sdk')\n" + files[file]
    project.pytester.makepyfile(test_echo=OTHER, **{name.replace("echo", "sdk"): text for name, text in files.items()})
    run = suite.run()
    assert (run.code, "test_sdk.py has a marked test" in run.text) == (4, True)
    assert suite.run("--eval-partial").code == 0


SKIPPED_FILES = {
    "@pytest.mark.cutscore(**STRICT)\ndef test_a(): pass": 4,
    "from pytest import mark\npytestmark = [mark.cutscore]": 4,
    "import shared\ndef test_a(): pass": 0,
    "# @pytest.mark.cutscore(gate='reward >= 1')\ndef test_a(): 'pytest.mark.cutscore(gate=1)'": 0,
}


@pytest.mark.parametrize(("code", "exit_code"), SKIPPED_FILES.items())
def test_only_a_skipped_files_own_use_of_the_marker_stops_the_run(suite, project, code, exit_code):
    shared = "import pytest\ngated = pytest.mark.cutscore(gate='reward >= 1')"
    skipped = "import pytest\npytest.importorskip('absent_sdk')\n" + code
    project.pytester.makepyfile(test_echo=OTHER, test_sdk=skipped, shared=shared)
    assert suite.run().code == exit_code


@pytest.mark.parametrize("way", ["pytest_plugins = ['shared']", "import pytest; pytest.importorskip('app')"])
def test_resuming_sees_an_app_that_no_import_statement_of_the_test_leads_to(suite, project, way):
    project.pytester.syspathinsert()
    project.pytester.makepyfile(conftest=way, shared="import app", app="is_right = True")
    suite.write(numbers())
    assert suite.run(out="run").code == 0
    project.pytester.makepyfile(app="is_right = False")
    assert suite.run("--eval-resume", out="run").code == 4


@pytest.mark.parametrize("args", [("test_echo.py", "test_echo.py", "--keep-duplicates"), ("-n2", "--dist=each")])
def test_no_body_runs_twice(suite, args):
    suite.write(numbers())
    assert (suite.run(*args).code, suite.ran) == (4, [])


RECORDS_LATE = "assert not is_wrong(n); eval_record(metrics={'quality': 0.5})"


@pytest.mark.parametrize(("gate", "value"), [("quality >= 0.45", 0.35), ("quality <= 0.55", 0.65)])
def test_a_failed_assert_does_not_excuse_a_case_from_the_gate_on_a_metric(suite, project, workers, gate, value):
    marker = f"gate=['{gate}', 'reward >= 0.5'], metrics={{'quality': cutscore.Metric()}}"
    suite.write(numbers(marker, body=RECORDS_LATE, more=", eval_record"))
    assert suite.run(*workers).code == 0
    run = suite.run(*workers, wrong=range(3))
    result = run.gates[f"echo.{gate}"]
    assert (run.code, result["value"]) == (1, pytest.approx(value))
    assert result["reason"].endswith("cases that failed an assert before recording it (3) count at their worst")
    assert project.command("report", run.folder).gates == run.gates


def test_nor_from_the_gate_on_a_criterion(suite, project):
    project.pytester.makepyfile(app="def judge(messages): return {'reason': 'Always.', 'verdict': 'yes'}")
    marker = "gate=['kind >= 0.9', 'reward >= 0.5'], criteria={'kind': 'Is it kind?'}"
    suite.write(numbers(marker, body="assert not is_wrong(n); eval_record('Hello.')", more=", eval_record"))
    run = suite.run("--eval-judge=python:app:judge", wrong=range(3))
    assert (run.code, run.gates["echo.kind >= 0.9"]["value"]) == (1, pytest.approx(0.7))


def test_nor_when_the_run_stops_early(suite):
    marker = "gate=['quality >= 0.4', 'reward >= 0.1'], metrics={'quality': cutscore.Metric()}"
    suite.write(numbers(marker, 200, RECORDS_LATE, ", eval_record"))
    run = suite.run("--eval-stop-early", "--eval-stop-seed=1", wrong=range(0, 200, 2))
    assert (run.code, run.gates["echo.quality >= 0.4"]["passed"], len(suite.ran) < 200) == (1, False, True)


def test_but_it_raises_no_alarm_against_a_baseline_that_failed_it_too(suite):
    suite.write(numbers("metrics={'quality': cutscore.Metric()}", 20, RECORDS_LATE, ", eval_record"))
    suite.run(wrong=range(8), out="base")
    assert suite.run("--eval-baseline=base", "--eval-gate=echo.quality.no_drop", wrong=range(8)).code == 0


STRICTER = "pytest.mark.cutscore(gate='reward >= 1')"


def test_a_gate_on_one_set_of_parameters_is_refused(suite):
    suite.write(numbers().replace("range(10)", f"[0, pytest.param(1, marks={STRICTER})]"))
    run = suite.run()
    assert (run.code, "on the function, its class or its module" in run.text) == (4, True)


def test_and_one_that_a_hook_adds(suite, project):
    hook = f"import pytest\ndef pytest_collection_modifyitems(items):\n    items[0].add_marker({STRICTER})"
    project.pytester.makeconftest(hook)
    suite.write(numbers())
    assert suite.run().code == 4


@pytest.mark.parametrize("concurrent", [False, True])
def test_a_body_that_returns_its_comparison_is_an_error_and_no_pass(suite, concurrent):
    suite.write(numbers(f"gate='reward >= 0.5', concurrent={concurrent}", 2, "return n == 7"))
    run = suite.run("-W", "ignore")
    assert (run.code, [line["reward"] for line in run.results]) == (1, [None, None])


@pytest.mark.parametrize("concurrent", [False, True])
def test_an_expected_failure_has_one_verdict_wherever_it_is_given(suite, project, concurrent):
    suite.write("pytestmark = pytest.mark.xfail" + numbers(f"concurrent={concurrent}", 2))
    first = suite.run(wrong=[1], out="run")
    codes = [first.code, project.command("report", first.folder).code, suite.run("--eval-resume", out="run").code]
    assert (codes, [line["reward"] for line in first.results]) == ([0, 0, 0], [1, 0])


UNITTEST = "import unittest\n@pytest.mark.cutscore(gate='reward >= 0')\nclass Test(unittest.{}):\n    {}"
COMPARES = numbers("gate='reward >= 0'", 1, "return n == 7")
ASYNC_COMPARES = COMPARES.replace("def test", "async def test")
UNCHECKED = {
    "asyncio": "@pytest.mark.asyncio" + ASYNC_COMPARES,
    "anyio": "@pytest.mark.anyio" + ASYNC_COMPARES,
    "recwarn": "@pytest.mark.usefixtures('recwarn')" + COMPARES,
    "unittest": UNITTEST.format("TestCase", "def test_echo(self): return False"),
    "async unittest": UNITTEST.format("IsolatedAsyncioTestCase", "async def test_echo(self): return False"),
    "never awaited": UNITTEST.format("TestCase", "async def test_echo(self): assert False"),
    "generator": UNITTEST.format("TestCase", "def test_echo(self): assert False; yield"),
    "thread": "def check(): assert False"
    + numbers("gate='reward >= 0'", 1, "thread = threading.Thread(target=check); thread.start(); thread.join()"),
}


@pytest.mark.parametrize("way", UNCHECKED)
def test_a_check_of_which_pytest_only_warns_or_says_nothing_is_an_error(suite, way):
    suite.write(UNCHECKED[way])
    run = suite.run("-W", "ignore", *(["-p", way] if way in ("asyncio", "anyio") else []))
    assert (run.code, [line["reward"] for line in run.results]) == (1, [None])


def test_a_thread_that_dies_of_something_else_leaves_the_score_alone(suite):
    suite.write(numbers(count=1, body="thread = threading.Thread(target=lambda: 1 / n); thread.start(); thread.join()"))
    assert suite.run("-W", "ignore").code == 0


PASSES = "\n    def test_echo(self): pass"
AROUND_THE_BODY = {
    "setUp": UNITTEST.format("TestCase", "def setUp(self): assert False" + PASSES),
    "tearDown": UNITTEST.format("TestCase", "def tearDown(self): self.fail()" + PASSES),
    "asyncSetUp": UNITTEST.format("IsolatedAsyncioTestCase", "async def asyncSetUp(self): assert False" + PASSES),
    "cleanup": UNITTEST.format("TestCase", "def test_echo(self): self.addCleanup(self.fail)"),
    "late fixture": "@pytest.fixture\ndef db(): assert False"
    + numbers("gate='reward >= 0'", 1, "request.getfixturevalue('db')", ", request"),
}


@pytest.mark.parametrize("where", AROUND_THE_BODY)
def test_an_assert_in_setting_up_or_tearing_down_is_an_error_and_no_wrong_answer(suite, where):
    suite.write(AROUND_THE_BODY[where])
    run = suite.run()
    assert (run.code, [line["reward"] for line in run.results]) == (1, [None])


@pytest.mark.parametrize("call", ["eval_record('Hello.', reward=None)", "pass"])
def test_a_declared_reward_that_is_not_recorded_is_an_error(suite, call):
    suite.write(numbers("metrics={'reward': cutscore.Metric()}", 1, call, ", eval_record"))
    run = suite.run()
    assert (run.code, run.results[0]["reward"], "recorded none" in run.text) == (1, None, True)


SOFT_CHECKS = {
    "check": "from pytest_check import check; check.is_true(n)",
    "assume": "pytest.assume(n)",
}


@pytest.mark.filterwarnings("ignore::pluggy.PluggyTeardownRaisedWarning")
@pytest.mark.parametrize("mark", ["", "@pytest.mark.xfail"])
@pytest.mark.parametrize("plugin", SOFT_CHECKS)
def test_a_check_that_raises_nothing_scores_0(suite, plugin, mark):
    suite.write(mark + numbers("gate='reward >= 0.5'", 2, SOFT_CHECKS[plugin]))
    run = suite.run("-p", plugin)
    assert (run.code, [line["reward"] for line in run.results]) == (0, [0, 1])


IN_A_THREAD = "thread = threading.Thread(target=lambda: exec('assert n', {'n': n})); thread.start(); thread.join()"


@pytest.mark.parametrize(("name", "body"), [*SOFT_CHECKS.items(), ("thread", IN_A_THREAD)])
def test_and_among_concurrent_bodies_it_stops_the_run(suite, name, body):
    suite.write(numbers("gate='reward >= 0', concurrent=True", 4, body))
    run = suite.run("-W", "ignore", *(["-p", name] if name in SOFT_CHECKS else []))
    assert (run.code, run.results[0]["reward"]) == (1, None)
    assert name in run.text.partition("concurrent=True cannot go with")[2][:40]


@pytest.mark.parametrize("deselecting", [("-m", "not cutscore"), ("-k", "unit")])
def test_a_run_that_was_asked_to_score_and_scores_nothing_does_not_pass(suite, deselecting, workers):
    suite.write(numbers() + "\ndef test_unit(): pass")
    run = suite.run(*deselecting, *workers)
    assert (run.code, "no test to score" in run.text) == (4, True)
    assert suite.run(*deselecting, "--eval-partial", *workers).code == 0


def test_nor_does_one_in_which_every_test_skips(suite):
    suite.write(numbers("", 2, "pytest.skip('no key')"))
    assert suite.run().code == 1


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="subtests came with pytest 9")
@pytest.mark.parametrize(
    "body",
    ["with subtests.test(): pytest.skip()\n    assert n", "with subtests.test(): assert n\n    n or pytest.skip()"],
)
def test_a_skip_beside_a_subtest_hides_no_score(suite, body):
    suite.write(numbers("gate='reward >= 0.5'", 2, body, ", subtests"))
    run = suite.run()
    assert (run.code, [line["reward"] for line in run.results]) == (0, [0, 1])


def test_a_run_that_kept_its_calls_text_is_not_resumed_as_one_that_hides_it(suite):
    suite.write(numbers())
    suite.run(out="run")
    assert suite.run("--eval-resume", "--eval-hide-calls", out="run").code == 4
