"""A folder of plain test functions as one benchmark."""

import pytest

from tests.ordinary.conftest import HEADER


def scenarios(*names):
    return HEADER + "".join(
        f"\ndef test_{name}():\n    ran('{name}')\n    assert not is_wrong('{name}')\n" for name in names
    )


def ten(topic):
    return [f"{topic}{number}" for number in range(10)]


@pytest.fixture
def evals(project):
    """Writes files of the suite, which starts with thirty functions in three."""

    def write(**files):
        project.pytester.makepyfile(**{f"tests/evals/test_{name}": text for name, text in files.items()})

    (project.path / "test_echo.py").unlink()
    project.ini("eval_suite = tests/evals")
    write(**{topic: scenarios(*ten(topic)) for topic in "abc"})
    return write


def of(run, name="evals"):
    return run.summary["benchmarks"][name]


def rewards(run):
    return {line["id"]: line["reward"] for line in run.results}


BASE = "--eval-baseline=base"
THRESHOLD = "--eval-gate=evals.reward >= 0.8"


def test_its_functions_are_one_benchmark_with_a_slice_for_each_file(suite, evals, project, workers):
    project.pytester.makepyfile(test_unit="def test_unit(): pass")
    run = suite.run(THRESHOLD, *workers, wrong=["a0", "a1"])
    assert (run.code, list(run.summary["benchmarks"]), len(run.results)) == (0, ["evals"], 30)
    slices = {name: each["reward"]["value"] for name, each in of(run)["slices"].items()}
    assert slices == {"file=test_a.py": 0.8, "file=test_b.py": 1, "file=test_c.py": 1}
    assert (rewards(run)["test_a0"], run.junit["test_a2"]) == (0, ("passed", {"reward": "1.0"}))


def test_without_the_flag_it_changes_nothing(evals, project, monkeypatch):
    project.ini("eval_suite = tests/evals\n  nowhere")
    monkeypatch.setenv("WRONG", "a0")
    result = project.pytester.runpytest_inprocess()
    result.assert_outcomes(passed=29, failed=1)
    assert not (project.path / "eval-runs").exists()


def test_a_week_of_pull_requests_needs_no_accept(suite, evals, project, workers):
    suite.run(wrong=["a0"], out="base")
    evals(a=scenarios(*ten("a")[1:9], "added"), b=scenarios(*ten("b")[:9], "renamed", "c0"))
    evals(c=scenarios(*ten("c")).replace("ran('c1')", "pass"), moved=scenarios("a0"))
    run = suite.run(BASE, *workers, wrong=["a0"])
    assert (run.code, of(run)["pairing"]) == (0, {"paired": 28, "new": 3, "changed": 0, "removed": 2, "edited": 0})
    assert {"test_b.py::test_c0", "test_c.py::test_c0"} < rewards(run).keys()
    assert run.summary["baseline"]["differences"] == ["evals: these tests were edited: test_c1"]
    assert project.command("report", run.folder).summary == run.summary
    assert suite.run(BASE, *workers, wrong=["a0", "added"]).junit["test_added"][0] == "failure"


def test_shards_and_resuming(suite, evals, project):
    evals(skip="import pytest\ndef test_skip(): pytest.skip('does not apply')")
    whole = suite.run(THRESHOLD, wrong=["b3"], out="whole")
    shards = [suite.run(THRESHOLD, f"--eval-shard={index}/2", wrong=["b3"]).folder for index in (1, 2)]
    ran = project.path / "tests/evals/ran"
    assert (len(ran.read_text().split()), project.command("merge", *shards).summary) == (60, whole.summary)
    assert (suite.run("--eval-resume", out="whole").code, len(ran.read_text().split())) == (0, 60)


@pytest.mark.parametrize(
    "part", [["tests/evals/test_a.py"], ["-k", "test_a.py"], [f"--ignore=tests/evals/test_{each}.py" for each in "bc"]]
)
def test_a_part_is_compared_only_when_the_user_says_that_it_is_one(suite, evals, project, workers, part):
    suite.run(out="base")
    run = suite.run(BASE, *part, *workers)
    assert (run.code, "--eval-partial" in run.text, "cutscore accept" in run.text) == (1, True, False)
    run = suite.run(BASE, THRESHOLD, "--eval-partial", *part, *workers)
    assert (run.code, of(run)["pairing"]["paired"], run.summary["not_applied"]) == (0, 10, ["evals.reward >= 0.8"])
    assert "partial" in run.verdict
    assert project.command("report", run.folder).summary == run.summary
    assert "only a part" in project.command("accept", run.folder).text
    assert suite.run(BASE, "--eval-partial", *part, *workers, wrong=ten("a")).code == 1


def test_a_run_of_other_paths_is_refused_and_suggests_no_accept(suite, evals, project):
    project.pytester.makepyfile(test_other="import pytest\n@pytest.mark.cutscore\ndef test_other(): pass")
    project.ini("eval_suite = tests/evals", "eval_baseline = base")
    project.command("accept", suite.run().folder, out="base")
    run = suite.run("test_other.py")
    assert (run.code, "the suite evals" in run.text, suite.run("test_other.py", "--eval-partial").code) == (4, True, 0)


def test_all_of_its_files_by_name_are_the_whole(suite, evals, project):
    (project.path / "tests/evals/data").mkdir()
    assert suite.run(THRESHOLD, *(f"tests/evals/test_{topic}.py" for topic in "abc")).code == 0


def test_nothing_excuses_the_last_failures_alone(suite, evals):
    suite.run(wrong=["a0"], out="base")
    assert suite.run(BASE, "--eval-partial", "--lf").code == 1


def test_a_file_that_skips_whole_is_missed_only_if_the_baseline_has_it(suite, evals):
    evals(d=scenarios("d"))
    suite.run(out="base")
    evals(d="import pytest; pytest.importorskip('absent_sdk')")
    assert (suite.run(THRESHOLD).code, suite.run(BASE).code) == (0, 1)


def test_one_name_on_several_tests_makes_a_suite_too(suite, evals, project):
    project.ini()
    marked = "\npytestmark = pytest.mark.cutscore(name='shop', gate='reward >= 0.8')"
    evals(a=scenarios(*ten("a")) + marked, b=scenarios("b0") + marked)
    run = suite.run(wrong=["b0"], out="base")
    assert (run.code, list(run.gates), len(run.results)) == (0, ["shop.reward >= 0.8"], 11)
    assert "partial" in suite.run(BASE, "tests/evals/test_a.py").verdict


OWN_MARKERS = """
@pytest.mark.cutscore(gate="reward >= 0.5", tags="n", metrics={"size": cutscore.Metric()})
@pytest.mark.parametrize("n", range(4))
def test_hard(n, eval_record):
    eval_record(metrics={"size": 1})
    assert not is_wrong(n)

@pytest.mark.cutscore(name="apart")
def test_apart(): pass
"""


def test_a_markers_gate_is_for_the_marked_tests(suite, evals):
    evals(d=HEADER + OWN_MARKERS)
    run = suite.run(wrong=[0])
    gate = "evals[node=tests/evals/test_d.py::test_hard].reward >= 0.5"
    assert (run.code, run.gates[gate]["value"], list(run.summary["benchmarks"])) == (0, 0.75, ["evals", "apart"])
    assert suite.run(wrong=range(3)).gates[gate]["passed"] is False
    other = suite.run("--eval-gate=evals.size >= 1", wrong=["a0"])
    assert (other.junit["test_a0"][0], other.gates["evals.size >= 1"]["passed"]) == ("failure", True)


def test_a_namesake_changes_an_unnamed_tests_name_and_not_its_baseline(suite, evals, project):
    project.ini()
    marked = "\npytestmark = pytest.mark.cutscore"
    evals(a=scenarios("rag", "vat") + marked)
    suite.run(wrong=["rag"], out="base")
    evals(b=scenarios("rag") + marked)
    project.ini("eval_baseline = base")
    run = suite.run(wrong=["rag"])
    assert {name: each["pairing"]["paired"] for name, each in run.summary["benchmarks"].items()} == {
        "a-rag": 1,
        "vat": 1,
        "b-rag": 0,
    }


MODELS = """
@pytest.fixture(params={models})
def model(request):
    return request.param

@pytest.mark.parametrize("n", range(6))
def test_sum(model, n, eval_record):
    eval_record(cutscore.Response(text="Six.", usage=cutscore.Usage(prompt_tokens=9, completion_tokens=1)))
    assert model != "bad" and (n or model == "big")

def test_plain(): pass
"""


def test_variants_stand_side_by_side_and_pair_when_one_is_swapped(suite, evals, workers):
    def run(models, *args, **where):
        evals(a=HEADER + MODELS.format(models=models), b="", c="")
        return suite.run("--eval-variant=model", "--eval-price=1e6,0", *args, *workers, **where)

    first = run(["big", "small"], out="base")
    assert (of(first)["variants"]["model=small"]["cost"], of(first)["slices"]["model=big"]["reward"]["n"]) == (54, 6)
    for text in (first.text, *((first.folder / name).read_text() for name in ("report.md", "report.html"))):
        assert "54.00" in text
    swapped = run(["big", "tiny"], BASE)
    assert (swapped.code, of(swapped)["pairing"]["paired"]) == (0, 13)
    assert swapped.summary["baseline"]["differences"] == ["evals: model=tiny replaced model=small"]
    assert run(["big", "bad"], BASE).code == 1


def test_an_object_as_a_variant_is_known_by_its_id(suite, evals):
    evals(a=HEADER + MODELS.format(models="[pytest.param(object(), id='one'), pytest.param(object(), id='two')]"))
    assert list(of(suite.run("--eval-variant=model"))["variants"]) == ["model=one", "model=two"]


def test_a_set_with_an_id_pairs_whatever_it_holds(suite, evals, workers):
    sets = "[pytest.param(uuid.uuid4(), id='mine'), str(pathlib.Path(__file__).parent)]"
    evals(d=f"{HEADER}\nimport uuid\n@pytest.mark.parametrize('x', {sets})\ndef test_d(x): pass")
    suite.run(*workers, out="base")
    run = suite.run(BASE, *workers)
    assert (run.code, of(run)["pairing"]["paired"], of(run)["pairing"]["edited"]) == (0, 32, 1)
    assert {"test_d[mine]", "test_d[tests/evals]"} < rewards(run).keys()


RAISING = """
import pydantic

@pytest.mark.cutscore(raises=pydantic.ValidationError, concurrent={})
@pytest.mark.parametrize("text", ["1", "one", "late"])
def test_d(text):
    if text == "late":
        raise TimeoutError
    pydantic.TypeAdapter(int).validate_python(text)
"""


@pytest.mark.parametrize("concurrent", [False, True])
def test_an_exception_that_the_marker_names_is_a_wrong_answer(suite, evals, workers, concurrent):
    evals(d=HEADER + RAISING.format(concurrent))
    run = suite.run(THRESHOLD, "--eval-max-errors=1", *workers)
    assert (run.code, [rewards(run)[f"test_d[{text}]"] for text in ("1", "one", "late")]) == (0, [1, 0, None])


SKIPPING = """
import os, pytest

@pytest.fixture(autouse=True)
def api(request):
    if request.node.name.removeprefix("test_") in os.environ["DOWN"].split():
        pytest.skip("no answer")
"""


@pytest.fixture
def skipping(suite, evals, project, monkeypatch):
    def run(names, *args, **where):
        monkeypatch.setenv("DOWN", " ".join(names))
        return suite.run(*args, **where)

    project.pytester.makeconftest(SKIPPING)
    return run


def test_a_few_scenarios_may_skip_and_the_verdict_counts_them(skipping, evals, workers):
    evals(d="import pytest\n@pytest.mark.skip\ndef test_d(): pass")
    run = skipping(["a0", "b0"], THRESHOLD, *workers, out="base")
    assert (run.code, "3 examples skipped" in run.verdict) == (0, True)
    assert skipping(["a0", "b0"], BASE, *workers).code == 0


def test_but_not_many_nor_one_that_the_baseline_scored(skipping, project, workers):
    many = skipping(ten("a"), THRESHOLD, *workers, out="many")
    assert (many.code, "over a fifth" in many.text) == (1, True)
    assert project.command("report", many.folder).summary == many.summary
    assert skipping(ten("a"), THRESHOLD, "--eval-baseline=many", *workers).code == 0
    assert skipping([], "--eval-baseline=many", *workers, wrong=["a0"]).junit["test_a0"][0] == "failure"
    project.command("accept", skipping([]).folder, out="base")
    assert skipping(["a0"], BASE, *workers).code == 1
    assert "skipped 10 of the 30" in project.command("accept", many.folder, out="base").text


def test_accept_also_counts_skip_marks(suite, evals, project):
    project.command("accept", suite.run().folder, out="base")
    evals(a=scenarios(*ten("a")) + "\npytestmark = pytest.mark.skipif(True, reason='no key')")
    assert "skipped 10 of the 30" in project.command("accept", suite.run().folder, out="base").text


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--eval-suite=tests/evalz"], "tests/evalz does not exist"),
        (["--eval-suite=other/evals"], "both named evals"),
        (["--eval-suite=empty=other/evals"], "other/evals has no test"),
        (["--eval-variant=modle"], "'modle', which is not a parameter"),
    ],
)
def test_bad_input_gets_one_message(suite, evals, project, workers, args, message):
    (project.path / "other/evals").mkdir(parents=True)
    run = suite.run(*args, *workers)
    assert (run.code, run.text.count(message), run.folder.exists()) == (4, 1, False)
