"""Whatever commands pass a right model must not pass one that is always wrong, or always silent.

`CUTSCORE_STORIES=100` tries more of them.
"""

import json
import os
import shutil
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.project import marked, number
from tests.support.server import completion

JUDGE = """
def judge(messages):
    return {"reason": "By the word.", "verdict": "no" if "Wrong" in messages[-1]["content"] else "yes"}

def same(answer, target, inputs):
    return answer == target
"""
# For each reward: its arguments, a row's target, and the right answer.
REWARDS = {
    "exact": ({}, str, str),
    "contains": ({"reward": "contains"}, str, "It is {}.".format),
    "qa": ({"reward": "qa"}, str, str),
    "similarity": ({"reward": "similarity"}, str, str),
    "numeric": ({"parser": "last_number"}, str, "So we get {}".format),
    "label": ({"reward": "label"}, lambda n: "ab"[n % 2], lambda n: "ab"[n % 2]),
    "choice": (
        {"reward": "choice", "choices_column": ""},
        lambda n: "AB"[n % 2],
        lambda n: f"The answer is {'AB'[n % 2]}.",
    ),
    "json": ({"reward": "json"}, lambda n: {"n": n}, lambda n: json.dumps({"n": n})),
    "judge": ({"reward": "judge", "criteria": {"kind": "Does it avoid being rude?"}}, str, str),
    "function": ({"reward": "python:judge:same"}, str, str),
}
ORDINARY = """
import os, pytest

@pytest.mark.cutscore(tags="odd", cluster={cluster!r}, concurrent={concurrent})
@pytest.mark.parametrize("n, odd, page", [(n, n % 2, n % 3) for n in range({rows})])
def test_echo(n, odd, page, eval_record):
    eval_record(answer := os.environ.get("BAD_ANSWER", str(n)))
    assert answer == str(n)
"""
# Several tests in one run, each a benchmark or all one suite. With criteria they assert nothing.
SEVERAL = """
import os, pytest

pytestmark = pytest.mark.cutscore(**{arguments!r})
"""
ONE_OF_SEVERAL = """
def test_t{n}(eval_record):
    eval_record(answer := os.environ.get("BAD_ANSWER", "right"))
    assert answer == "right" or {is_judged}
"""
HARMLESS_GATES = ["echo.error_rate <= 0", "echo.latency_p95 <= 60"]
HARMLESS_PAIRED_GATES = ["echo.latency_p95.delta <= 60", "echo[odd=0].truncated_rate.no_rise", "echo.reward.delta <= 1"]


@st.composite
def stories(draw):
    has_baseline = draw(st.booleans())
    guards = ["echo.reward >= 0.5", "echo.reward.low > 0.1"]
    guards += [None, "echo.reward.no_drop", "echo.reward.delta >= -0.1"] * has_baseline
    others = draw(st.lists(st.sampled_from(HARMLESS_GATES + HARMLESS_PAIRED_GATES * has_baseline), unique=True))
    reward = draw(st.sampled_from(sorted(REWARDS)) | st.sampled_from(["test", "concurrent test"]))
    later_commands = st.sampled_from(["resume", "report", *["refresh", "rescore"] * (reward in REWARDS)])
    return {
        "rows": draw(st.sampled_from([1, 2, 4, 11, 24])),
        "clusters": draw(st.booleans()),
        "reward": reward,
        "has_baseline": has_baseline,
        "gates": [*filter(None, [draw(st.sampled_from(guards))]), *others],
        "in_ini": draw(st.booleans()),
        "in_shards": draw(st.booleans()),
        # Each says whether the command is given the gates and the baseline again.
        "later": draw(st.lists(st.tuples(later_commands, st.booleans()), max_size=3)),
        "bad_answer": draw(st.sampled_from(["Wrong.", "", None])),
    }


def write_project(project, story):
    project.pytester.makepyfile(judge=JUDGE)
    if story["reward"] not in REWARDS:
        cluster, concurrent = "page" if story["clusters"] else None, "concurrent" in story["reward"]
        project.pytester.makepyfile(
            test_echo=ORDINARY.format(cluster=cluster, concurrent=concurrent, rows=story["rows"])
        )
        return
    arguments, target, _ = REWARDS[story["reward"]]
    rows = [{"prompt": str(n), "target": target(n), "odd": n % 2, "page": n % 3} for n in range(story["rows"])]
    (project.path / "echo.jsonl").write_text("\n".join(map(json.dumps, rows)))
    arguments = arguments | {"tag_columns": ["odd"]} | ({"cluster_column": "page"} if story["clusters"] else {})
    project.write(marked(f"cutscore('echo.jsonl', **{arguments!r})"))


def exit_codes(project, story):
    """Of each command of the story that gives a verdict."""

    def judging(again=True, baseline=True):
        options = {"gate": story["gates"], "baseline": ["base"] * (story["has_baseline"] and baseline)}
        in_ini = [f"eval_{key} =" + "".join(f"\n  {each}" for each in some) for key, some in options.items() if some]
        project.ini(*in_ini * (again and story["in_ini"]))
        return [f"--eval-{key}={each}" for key in options for each in options[key]] * (again and not story["in_ini"])

    judge = "--eval-judge=python:judge:judge"
    if story["in_shards"]:
        shards = [project.run(judge, *judging(), f"--eval-shard={index}/2").folder for index in (1, 2)]
        run = project.command("merge", *shards, *judging(again=False))
    else:
        run = project.run(judge, *judging())
    yield run.code
    for command, again in story["later"]:
        if command == "report":
            yield project.command("report", run.folder, *judging(again)).code
            continue
        if command == "resume":
            run = project.run(judge, "--eval-resume", *judging(again), out=run.folder)
        else:
            asks = command == "refresh"
            run = project.run(judge, f"--eval-responses={run.folder}", *judging(again, baseline=not asks), model=asks)
        yield run.code


@pytest.mark.slow
@settings(max_examples=int(os.environ.get("CUTSCORE_STORIES", 16)))
@given(story=stories())
def test_what_passes_a_right_model_fails_a_wrong_one(project, server, story):
    write_project(project, story)
    project.ini()
    shutil.rmtree(project.path / "base", ignore_errors=True)
    server.reply = lambda body: REWARDS[story["reward"]][2](number(body))
    if story["has_baseline"]:
        project.run("--eval-judge=python:judge:judge", out="base")
    assert set(exit_codes(project, story)) == {0}
    server.reply = lambda body: completion(story["bad_answer"])
    with patch.dict(os.environ, BAD_ANSWER=story["bad_answer"] or ""):
        assert set(exit_codes(project, story)) == {1}


@pytest.mark.parametrize("stories", [2, pytest.param(12, marks=pytest.mark.slow)])
def test_no_accepted_baseline_of_several_tests_passes_a_run_in_which_they_got_worse(project, stories):
    @settings(max_examples=int(os.environ.get("CUTSCORE_STORIES", stories)))
    @given(st.sampled_from([12, 2, 5]), st.booleans(), st.booleans(), st.sampled_from(["Wrong.", ""]), st.booleans())
    def tell(tests, is_suite, is_judged, bad_answer, in_shards):
        def run():
            if not in_shards:
                return project.run(*options, model=False)
            shards = [project.run(*options, f"--eval-shard={index}/2", model=False).folder for index in (1, 2)]
            return project.command("merge", *shards)

        arguments = {"name": "all"} if is_suite else {}
        arguments |= {"criteria": {"kind": "Does it avoid being rude?"}} if is_judged else {}
        bodies = "".join(ONE_OF_SEVERAL.format(n=n, is_judged=is_judged) for n in range(tests))
        project.pytester.makepyfile(judge=JUDGE, test_echo=SEVERAL.format(arguments=arguments) + bodies)
        project.ini("eval_baseline = base")
        shutil.rmtree(project.path / "base", ignore_errors=True)
        run()
        assert (project.command("accept", out="base").code, run().code) == (0, 0)
        with patch.dict(os.environ, BAD_ANSWER=bad_answer):
            worse = run()
            assert (worse.code, project.command("report", worse.folder).code) == (1, 1)
            if not is_judged:  # nor can it be made the baseline
                assert (project.command("accept", out="base").code, run().code) == (4, 1)

    options = ["--cutscore", "--eval-judge=python:judge:judge"]
    tell()
