import math
from dataclasses import replace

from cutscore.reports.terminal.case import case_lines
from cutscore.reports.terminal.lines import Line
from cutscore.stats.intervals import Estimate
from tests.reports.folders import case, judged, summary_lines, write_run


def texts(summary, run, baseline=None, *, verbose=True):
    return [line.text for line in summary_lines(summary, run, baseline, verbose=verbose)]


def test_the_verbose_summary_of_a_small_run(tmp_path):
    usage = {"prompt_tokens": 100, "completion_tokens": 5}
    cases = [case(n, float(n >= 10), tags={"kind": "ab"[n % 2], "only": "one"}, usage=usage) for n in range(100)]
    run = write_run(tmp_path, cases, args={"seed": 7, "length": None}, notes=["A note."], sampling={"temperature": 0})
    summary = judged(
        run,
        "task.reward >= 0.9",
        price={"": (2, 10)},
        not_applied={"fox.reward >= 0.5": "its benchmark was not selected"},
    )
    assert texts(summary, run) == [
        "          reward    95% interval    n",
        "task       0.900  0.826 to 0.945  100",
        "  kind=a   0.900  0.786 to 0.957   50",
        "  kind=b   0.900  0.786 to 0.957   50",
        "  examples: 100 of 100 scored",
        "  speed:   5.0 completion tokens a response",
        "  args:    seed=7",
        "  note:    A note.",
        "",
        "model:    m, temperature=0",
        "usage:    10,000 prompt and 500 completion tokens, 0 retries, cost 0.0250",
        f"PASS  task.reward >= 0.9: {summary.gates[0].reason}",
        "----  fox.reward >= 0.5: not applied; its benchmark was not selected",
        "PASSED: 1 of 1 gate passed; 1 gate not applied",
    ]


def test_a_real_regression(regressed, earlier):
    run = regressed.run
    summary = judged(run, "verbatim-copy.reward >= 0.5", baseline=earlier.run, max_errors=2)
    *lines, _ = summary_lines(summary, run, earlier.run, verbose=False)
    figures = lines[1].text.split()
    assert figures[:2] + figures[5:8] == ["verbatim-copy", "0.816", "38", "1.000", "-0.184"]
    assert Line("  examples: 38 of 40 scored, 2 errors, 1 truncated, 1 with no answer found", "warning") in lines
    assert [line.tone for line in lines if "2 request errors like" in line.text] == ["bad"]
    reason = "1 of 2 gates failed; at most 40 examples of each benchmark ran; 2 failed requests tolerated"
    assert lines[-1] == Line(f"FAILED: {reason}", "bad")
    assert max(len(line.text) for line in lines) <= 100
    assert lines[-1].text in regressed.output


def test_a_many_valued_tag_shows_its_lowest_values_and_says_so(tmp_path):
    run = write_run(tmp_path, [case(n, 1 - n / 50, tags={"user": str(n)}) for n in range(50)])
    lines = texts(judged(run), run)
    assert [line.split()[0] for line in lines[2:8]] == [f"user={n}" for n in range(49, 43, -1)]
    assert lines[8] == "  (user: of 50 values, the 6 lowest are shown; summary.json has all)"


def test_arguments_are_all_listed_within_the_width(tmp_path):
    run = write_run(tmp_path, [case(1)], args={"pattern": "x" * 90, "size": 5, "seed": 7})
    lines = texts(judged(run), run)
    assert ("           size=5, seed=7" in lines, max(map(len, lines))) == (True, 100)


def test_long_and_wide_labels_keep_the_columns(tmp_path):
    run = write_run(tmp_path, [case(1, tags={"t": "中文"}), case(2, tags={"t": "long" * 15 + "x" * 30 + "end"})])
    header, _, *slices = texts(judged(run), run)[:4]
    assert {len(line.replace("中文", "wide")) for line in slices} == {len(header)} == {100}
    assert any("...x" in line or "xend" in line for line in slices)


def test_a_value_that_is_absent_or_not_a_number_is_not_shown_as_one(tmp_path):
    run = write_run(tmp_path, [case(1, error="down")])
    summary = judged(run)
    assert texts(summary, run)[1].split() == ["task", "n/a", "0"]
    unknown = replace(summary.benchmarks["task"], metrics={"reward": Estimate(math.nan, math.nan, math.nan, 3)})
    assert texts(replace(summary, benchmarks={"task": unknown}), run)[1].split() == ["task", "n/a", "3"]


def test_many_causes_and_warnings_are_counted_and_not_listed(tmp_path):
    run = write_run(tmp_path, [case(letter, error=f"cause {letter}") for letter in "abcdefgh"])
    lines = texts(replace(judged(run), warnings=[f"warning {n}" for n in range(500)]), run)
    assert "errors:   3 errors of 3 other causes" in lines
    assert "warning:  summary.json has 490 more warnings" in lines
    assert len(lines) < 30


def test_hostile_text_does_not_drive_the_terminal(hostile):
    run = hostile.run
    lines = texts(judged(run, max_errors=2), run)
    assert all(line.isprintable() for line in lines)
    assert sum(r"\x1b[2J" in line for line in lines) >= 4


def test_a_reason_keeps_its_lines_and_the_summary_only_the_first_few(tmp_path):
    reason = "assert 'b' == 'a'\n\n  - a\n  + b\n  ? ^\x1b[2J" + "\nPASSED: no" * 9
    run = write_run(tmp_path, [case("x", 0.0, reason=reason)])
    summary = "\n".join(texts(judged(run, "task.reward >= 1"), run))
    assert (
        "\n          x: assert 'b' == 'a'\n              - a\n              + b\n              ? ^\\x1b[2J\n" in summary
    )
    assert (summary.count("PASSED: no"), "(and 7 more lines)" in summary) == (2, True)
    shown = "\n".join(line.text for line in case_lines(run, None, "x"))
    assert "\nreason: assert 'b' == 'a'\n          - a\n          + b\n" in shown
    assert shown.count("\n        PASSED: no") == 9
