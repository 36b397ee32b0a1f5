from dataclasses import replace

import pytest

from cutscore.core.escaping import printable
from cutscore.reports.comparison import comparison_lines, render_comparison_html
from cutscore.reports.differences import differences
from tests.reports.folders import case, judged, write_run
from tests.reports.hostile_benchmark import HOSTILE

CASES = [case(1), case(2)]


def labelled(*runs):
    return [(run.path.name, judged(run), run) for run in runs]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, []),
        ({"cases": CASES[::-1]}, []),
        ({"model": "n"}, ["model: m in #1, #3; n in #2"]),
        ({"sampling": {"temperature": 0}}, ["sampling temperature: not set in #1, #3; 0 in #2"]),
        ({"args": {"seed": 2}}, ["task argument seed: not set in #1, #3; 2 in #2"]),
        ({"signature": "v2"}, ["task signature: v1 in #1, #3; v2 in #2. These scores do not measure the same thing"]),
        ({"cases": CASES[:1]}, ["task examples: #1 has 2 and #2 has 1, with 1 in common"]),
        ({"cases": [case(1), case(2, target="no")]}, ["task examples: #1 has 2 and #2 has 2, with 1 in common"]),
        ({"cases": [case(1), case(2, prompt="Well?")]}, ["task prompts: #2 words 1 example differently from #1"]),
        ({"cases": [case(1), case(2, error="down")]}, ["task in #2: 1 of 2 scored, 1 error, 0 truncated, 0 unparsed"]),
        ({"cases": [case(1, benchmark="other")]}, ["task is not in #2", "other is not in #1, #3"]),
    ],
)
def test_what_differs(tmp_path, other, expected):
    usual = write_run(tmp_path / "a", CASES)
    assert list(differences(labelled(usual, write_run(tmp_path / "b", **{"cases": CASES} | other), usual))) == expected


def test_a_part_of_a_run_is_marked(tmp_path):
    [(label, summary, run)] = labelled(write_run(tmp_path, CASES))
    runs = [(label, replace(summary, complete=False), run), (label, replace(summary, shard="1/2"), run)]
    assert list(differences(runs)) == ["#1 is incomplete", "#2 is only shard 1/2 of a run"]


def test_the_text_chart(tmp_path):
    half = write_run(tmp_path / "half", [case(n, float(n % 2)) for n in range(100)])
    full = write_run(tmp_path / "full", [case(n) for n in range(100)])
    lines = [line.text for line in comparison_lines(labelled(half, full))]
    assert lines[4:7] == [
        "task       reward    95% interval    n   0                             1",
        "  #1 half   0.500  0.404 to 0.596  100  |            ---o---            |",
        "  #2 full   1.000  0.963 to 1.000  100  |                             -o|",
    ]
    assert "  The runs have the same model, sampling, arguments, examples and prompts." in lines


def test_real_runs_of_different_benchmarks_in_the_terminal(earlier, regressed, hostile):
    lines = comparison_lines(labelled(earlier.run, regressed.run, hostile.run))
    assert all(line.text.isprintable() and len(line.text) <= 100 for line in lines)
    assert not {"good", "bad"} & {line.tone for line in lines}
    charted = [line.text.split()[:3] for line in lines if line.text.endswith("|")]
    assert charted == [["#1", "earlier", "1.000"], ["#2", "regressed", "0.816"], *[["#3", "run", "0.000"]] * 2]
    assert "  - verbatim-copy is not in #3" in [line.text for line in lines]


def test_real_runs_of_different_benchmarks_in_a_browser(earlier, regressed, hostile, visit, tmp_path):
    runs = [*labelled(earlier.run, regressed.run), (HOSTILE, judged(hostile.run), hostile.run)]
    (tmp_path / "compare.html").write_text(render_comparison_html(runs), encoding="utf-8")
    page = visit(tmp_path / "compare.html")
    assert page.locator("article > table .value").all_inner_texts() == ["1.000", "0.816", "0.000", "0.000"]
    assert page.locator("article > table circle").count() == 4
    assert "sampling temperature: not set in #1, #3; 0.5 in #2" in page.inner_text("#differences")
    assert page.inner_text("#runs").count(printable(HOSTILE)) == 2
    assert page.locator("img, script").count() == 0
