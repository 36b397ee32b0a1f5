"""The same results and gates give the same verdict from a run, from `report` and from `merge`."""

import os
import shutil
from unittest.mock import patch

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from cutscore.runs.records import Result
from cutscore.runs.results import with_failure
from tests.support.project import marked, number
from tests.support.server import refusal

TESTS = (
    marked("cutscore(Echo, count=6)")
    + """
import os

def fate(n):
    return os.environ["FATES"].split()[n]

@pytest.fixture
def resource(n):
    yield
    assert fate(n) != "wrong-then-teardown"

@pytest.mark.cutscore(tags="odd")
@pytest.mark.parametrize("n, odd", [pytest.param(n, n % 2, marks=[pytest.mark.xfail] * (n == 5)) for n in range(6)])
def test_own(n, odd, resource):
    1 / (fate(n) != "error")
    assert fate(n) == "right"
"""
)
FATES = st.lists(
    st.sampled_from(["right"] * 6 + ["wrong"] * 3 + ["error", "wrong-then-teardown"]), min_size=6, max_size=6
)
GATES = ["own.reward >= 0.5", "own.reward >= 1", "own[odd=1].reward >= 0", "own.reward <= 1", "echo.reward >= 0.5"]
STORIES = {
    "fates": FATES,
    "before": st.none() | st.lists(st.sampled_from(["right", "wrong"]), min_size=6, max_size=6),
    "gates": st.lists(st.sampled_from(GATES), min_size=1, max_size=3, unique=True),
    "max_errors": st.sampled_from([0, 12]),
}

UNSHRUNK = [Phase.explicit, Phase.generate]  # each story is several runs


def figures(run):
    """The summary, but for the details of rechecks. A run that is sure to fail cuts those short, and a shard later."""
    summary = run.summary
    for benchmark in summary["benchmarks"].values():
        benchmark["broken"] = sorted(benchmark["broken"] + benchmark.pop("unconfirmed"))
        del benchmark["rechecks"]
    summary["gates"] = [each["passed"] if ".broken" in each["gate"] else each for each in summary["gates"]]
    del summary["uncounted"]
    return summary


def verdict(run):
    outcomes = {name: outcome for name, (outcome, _) in run.junit.items() if name.startswith("gate")}
    return run.code, figures(run), outcomes, [line["failed"] for line in run.results]


def assert_one_verdict(project, server, fates, before, gates, max_errors, *workers):
    def run(fates, *args, **where):
        answers = {"right": str, "error": lambda n: refusal(400, "no")}
        server.reply = lambda body: answers.get(fates[number(body)], lambda n: "no")(number(body))
        with patch.dict(os.environ, FATES=" ".join(fates)):
            return project.run(f"--eval-max-errors={max_errors}", *args, **where)

    project.write(TESTS)
    shutil.rmtree(project.path / "base", ignore_errors=True)
    judging = [f"--eval-gate={gate}" for gate in gates]
    against = ["--eval-baseline=base"] if before else []
    if before:
        run(before, out="base")
    whole = run(fates, *judging, *against, *workers)
    judging += [*against, f"--eval-max-errors={max_errors}"]
    shards = [run(fates, f"--eval-shard={index}/2", *against, *workers).folder for index in (1, 2)]
    assert verdict(project.command("merge", *shards, *judging)) == verdict(whole)
    for folder in (whole.folder, run(fates, "--eval-gate=own.reward >= 0", *against).folder):
        again = project.command("report", folder, *judging)
        warnings = [each for each in again.summary["warnings"] if "replace the run's own" not in each]
        assert figures(again) | {"warnings": warnings} == figures(whole)
        assert again.code == whole.code
    assert project.command("report", whole.folder, *judging).summary == whole.summary


@settings(max_examples=2, phases=UNSHRUNK)
@given(**STORIES)
@example(fates=["wrong"] + ["right"] * 5, before=None, gates=["own.reward >= 0.5"], max_errors=0)
def test_in_one_process(project, server, fates, before, gates, max_errors):
    assert_one_verdict(project, server, fates, before, gates, max_errors)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [(), ("-n2",)], ids=["serial", "xdist"])
@settings(max_examples=int(os.environ.get("CUTSCORE_STORIES", 6)), phases=UNSHRUNK)
@given(**STORIES)
def test_at_length(project, server, workers, fates, before, gates, max_errors):
    assert_one_verdict(project, server, fates, before, gates, max_errors, *workers)


@given(
    st.builds(
        Result,
        benchmark=st.just("b"),
        failed=st.booleans(),
        failed_assert=st.booleans(),
        expected_failure=st.booleans(),
        failed_otherwise=st.booleans(),
    )
)
def test_whether_a_test_fails_follows_from_the_facts_and_the_gates_alone(result):
    covered, uncovered = (with_failure(result, is_covered=each) for each in (True, False))
    assert covered.failed == result.failed_otherwise
    assert uncovered.failed == (result.failed_otherwise or (result.failed_assert and not result.expected_failure))
    assert with_failure(covered, is_covered=False) == uncovered
