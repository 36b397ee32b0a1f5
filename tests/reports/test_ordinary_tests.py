"""What the reports say of a marked test, as a reviewer and its author read them."""

import subprocess
import sys

import pytest

from cutscore.reports.terminal.case import case_lines
from cutscore.runs.baselines import open_copy
from tests.reports.conftest import Finished, clean_environment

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


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ordinary")
    (folder / "test_app.py").write_text(TESTS)
    return folder


def scored(root, name, *options, broken, status):
    """In a process of its own, since the browser's event loop may hold this thread."""
    command = [sys.executable, "-m", "pytest", "--cutscore", "--eval-max-errors=1", f"--eval-out={name}", *options]
    environment = clean_environment() | {"BROKEN": "1" * broken}
    process = subprocess.run(command, cwd=root, env=environment, capture_output=True, encoding="utf-8")
    assert process.returncode == status, process.stdout + process.stderr
    return Finished(root / name, process.stdout)


@pytest.fixture(scope="module")
def broken(root):
    scored(root, "good", broken=False, status=0)
    return scored(root, "bad", "--eval-baseline=good", broken=True, status=1)


def test_the_markdown_alone_explains_a_regression(broken):
    report = broken.read("report.md")
    for expected in [
        "## ❌ Failed: `bare, chat`",
        "7 of 12 examples got worse (1 by an error) and 0 better: the drop is more than chance, "
        "with errors counted at their worst. "
        "`team=post` fell most, from 1.000 to 0.000, and has 6 of the 7 that got worse.",
        "```diff\n [user]\n-Be kind.\n+Be brief.\n Help me.\n```",
        "- Baseline: good, 20",
        "<details open><summary>5 of the 7 that fell short<",
        "was 1 of 1, broken\n- Reason:\n```text\n0 went astray",
        "- Parameters:\n```text\nteam = post\nn = 0\n```\n- Output: `routing 0`",
        "Help me.\n```\n- Context: `We always help.`\n- Response: `No.`\n- Baseline's response: `Gladly.`",
        "- 1 error: `OSError: the disk is full`",
    ]:
        assert expected in report
    assert not [word for word in ("tests' own", "tokens", "request", "Target", "`none`") if word in report]


def test_a_run_that_passes_still_says_which_asserts_failed(root):
    run = scored(root, "lenient", "-k", "bare", "--eval-gate=bare.reward >= 0.1", broken=True, status=0)
    assert "asserts:  bare post-0: 0 went astray" in run.output
    assert "and 3 more examples with a failed assert" in run.output


def test_the_page_sets_the_reason_beside_the_baseline_and_has_no_empty_boxes(broken, visit):
    page = visit(broken.folder / "report.html", "#cases?benchmark=bare&outcome=unconfirmed")
    titles = ["Parameters", "Baseline, passed 1 of 1", "What the test printed", "This run, passed 0 of 3"]
    assert page.locator("#case-list .detail h3").all_inner_texts() == [*titles, titles[2]]
    assert page.inner_text(".side.after .reason")[1:].startswith(" went astray")
    assert page.inner_text(".side.before .reason") == "The test passed."
    assert page.locator(".lines > :is(del, ins)").all_inner_texts() == ["-Be kind.", "+Be brief."]
    page.select_option("#outcome", "")
    page.select_option("#benchmark", "chat")
    assert page.locator(".side.after pre").all_inner_texts() == ["No.", "We always help."]


def test_the_terminal_gives_the_reason_and_the_diff_and_no_model(broken):
    said = broken.output.partition("= cutscore =")[2].partition("\nreport: ")[0]
    assert "\n          -Be kind.\n          +Be brief.\n" in said
    assert ("went astray" in said, "worst:" in said) == (True, False)
    assert not [word for word in ("model:", "tokens", "request") if word in said]

    run = broken.run
    shown = "\n".join(line.text for line in case_lines(run, open_copy(run.path, run.plan), "post-0"))
    assert (
        "parameters:\n    team = post\n    n = 0\n\noutput:\n    routing 0\n\nscore: reward 0.000\nreason: 0 went"
        in shown
    )
    assert "baseline's result:" in shown
    assert "response" not in shown


def test_an_asserts_diff_keeps_its_lines_and_loses_a_terminals_colours(tmp_path):
    test = "import pytest\n@pytest.mark.cutscore(gate='reward >= 0')\ndef test_it():\n    assert 'cat' == 'dog'\n"
    (tmp_path / "test_app.py").write_text(test)
    report = scored(tmp_path, "run", "--color=yes", broken=False, status=0).read("report.md")
    assert "(test_app.py, line 4: assert 'cat' == 'dog')\n  \n  - dog\n  + cat\n```" in report
