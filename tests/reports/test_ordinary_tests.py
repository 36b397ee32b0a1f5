"""What the reports say of a marked test, as a reviewer and its author read them."""

import pytest

from cutscore.reports.terminal.case import case_lines
from cutscore.runs.baselines import open_copy
from cutscore.runs.run import Run

TESTS = """
import os
import pytest

BROKEN = bool(os.environ.get("BROKEN"))

@pytest.mark.cutscore(tags=["team"])
@pytest.mark.parametrize("team, n", [("post" if n < 6 else "bank", n) for n in range(12)])
def test_bare(team, n):
    print("routing", n)
    if BROKEN and n == 11:
        raise OSError("the disk is full")
    assert not (BROKEN and team == "post"), f"{n} went astray"

@pytest.mark.cutscore
def test_chat(eval_record):
    style = "Be brief." if BROKEN else "Be kind."
    eval_record("No." if BROKEN else "Gladly.", prompt=f"{style}\\nHelp me.", context="We always help.")
    assert not BROKEN, "it refused"
"""


@pytest.fixture
def broken(project, monkeypatch):
    project.pytester.makepyfile(test_echo=TESTS)
    project.run("--cutscore", model=False, out="good")
    monkeypatch.setenv("BROKEN", "1")
    result = project.run("--cutscore", "--eval-baseline=good", "--eval-max-errors=1", model=False, out="bad")
    return result, project.path / "bad"


def test_the_markdown_alone_explains_a_regression(broken):
    report = (broken[1] / "report.md").read_text(encoding="utf-8")
    for expected in [
        "## ❌ Failed: `bare, chat`",
        "6 of 11 examples got worse and 0 better: the drop is more than chance. "
        "`team=post` fell most, from 1.000 to 0.000, and has 6 of the 6 that got worse.",
        "```diff\n [user]\n-Be kind.\n+Be brief.\n Help me.\n```",
        "- Baseline: good, 20",
        "reward 0.000, the baseline had 1.000\n\nReason:\n```text\n0 went astray",
        "Parameters:\n```text\nteam = post\nn = 0\n```\n\nOutput:\n```text\nrouting 0\n```",
        "Help me.\n```\n\nContext:\n```text\nWe always help.\n```\n\nResponse:\n```text\nNo.\n```\n\n"
        "Baseline's response:\n```text\nGladly.\n```",
        "- 1 error: `OSError: the disk is full`",
    ]:
        assert expected in report
    assert not [word for word in ("tests' own", "tokens", "request", "Target") if word in report]


def test_the_terminal_gives_the_reason_and_the_diff_and_no_model(broken):
    said = broken[0].text.partition("= cutscore =")[2].partition("\nreport: ")[0]
    assert "\n          -Be kind.\n          +Be brief.\n" in said
    assert "post-0: 0 went astray" in said
    assert not [word for word in ("model:", "tokens", "request") if word in said]

    run = Run.open(broken[1])
    shown = "\n".join(line.text for line in case_lines(run, open_copy(run.path, run.plan), "post-0"))
    assert (
        "parameters:\n    team = post\n    n = 0\n\noutput:\n    routing 0\n\nscore: reward 0.000\nreason: 0 went"
        in shown
    )
    assert "baseline's result:" in shown
    assert "response" not in shown
