import random
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from cutscore.core.escaping import printable
from cutscore.reports.compare.contrasts import Entrant
from cutscore.reports.compare.differences import differences
from cutscore.reports.compare.history import history, story
from cutscore.reports.compare.standings import standings
from cutscore.reports.compare.views import Comparison
from tests.reports.folders import case, judged, write_run
from tests.reports.hostile_benchmark import HOSTILE

RIGHT = {"poor": 50, "best": 90, "close": 88}
CASES = [case(1), case(2)]


def labelled(*runs):
    return [(run.path.name, judged(run), run) for run in runs]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, []),
        ({"cases": CASES[::-1]}, []),
        ({"model": "n"}, ["model: m in a, c; n in b"]),
        ({"sampling": {"temperature": 0}}, ["sampling temperature: not set in a, c; 0 in b"]),
        ({"args": {"seed": 2}}, ["task argument seed: not set in a, c; 2 in b"]),
        (
            {"signature": "v2"},
            ["task scoring rules: v1 in a, c; v2 in b. These scores do not measure the same thing"],
        ),
        ({"cases": CASES[:1]}, ["task examples: a has 2 and b has 1, with 1 in common"]),
        ({"cases": [case(1), case(2, target="no")]}, ["task examples: a has 2 and b has 2, with 1 in common"]),
        ({"cases": [case(1), case(2, prompt="Well?")]}, ["task prompts: b words 1 example differently from a"]),
        ({"cases": [case(1), case(2, error="down")]}, ["task in b: 1 of 2 scored, 1 error"]),
        ({"cases": [case(1, benchmark="other")]}, ["task is not in b", "other is not in a, c"]),
    ],
)
def test_what_differs(tmp_path, other, expected):
    usual, same = (write_run(tmp_path / name, CASES) for name in "ac")
    assert list(differences(labelled(usual, write_run(tmp_path / "b", **{"cases": CASES} | other), same))) == expected


def test_a_part_of_a_run_is_marked(tmp_path):
    [(_, summary, run)] = labelled(write_run(tmp_path, CASES))
    runs = [("a", replace(summary, complete=False), run), ("b", replace(summary, shard="1/2"), run)]
    assert list(differences(runs)) == ["a is incomplete", "b is only shard 1/2 of a run"]


def right_up_to(folder, right, total=100, **fields):
    return write_run(folder, [case(n, float(n < right), **fields) for n in range(total)])


def entrants(*runs):
    return [Entrant(*each, "task") for each in labelled(*runs)]


def test_runs_are_ranked_with_their_cost_and_latency(tmp_path):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0}
    runs = [right_up_to(tmp_path / name, right, usage=usage, latency=right / 100) for name, right in RIGHT.items()]
    lines = Comparison([(run.path.name, judged(run, price={"": (10, 0)}), run) for run in runs]).lines()
    assert [line.text for line in lines[:5]] == [
        "task: On the 100 examples that they share, best scores highest, but cannot be told apart from close.",
        "task     reward    95% interval  cost  latency     gap",
        "  best    0.900  0.826 to 0.945  1.00   0.90 s                        highest",
        "  close   0.880  0.802 to 0.930  1.00   0.88 s  -0.020  cannot tell, p = 1.00",
        "  poor    0.500  0.404 to 0.596  1.00   0.50 s  -0.400       worse, p < 0.001",
    ]


@pytest.mark.parametrize(
    ("rights", "said"),
    [
        ([90, 90], "0 and 1 have the same score."),
        ([90, 90, 50], "0 and 1 share the highest score."),
        ([90, 90, 89], "0 and 1 share the highest score, but cannot be told apart from 2."),
        ([90, 89, 89], "0 scores highest, but cannot be told apart from 1 or 2."),
    ],
)
def test_the_first_of_equal_runs_is_not_called_the_highest(tmp_path, rights, said):
    lines = Comparison(labelled(*(right_up_to(tmp_path / str(n), right) for n, right in enumerate(rights)))).lines()
    assert f"that they share, {said}" in " ".join(" ".join(line.text for line in lines).split())
    assert sum(line.text.endswith("  highest") for line in lines) == rights.count(90)


def test_runs_that_score_alike_say_so_in_place_of_an_empty_list(tmp_path, visit):
    runs = [right_up_to(tmp_path / name, right) for name, right in [("a", 90), ("b", 90), ("c", 50)]]
    (tmp_path / "compare.html").write_text(Comparison(labelled(*runs)).html(), encoding="utf-8")
    page = visit(tmp_path / "compare.html")
    page.click(".standings th a:text-is('b')")
    expect(page.locator("#status")).to_have_text("No example has different rewards in these runs")
    assert page.inner_text("#narrowed").startswith("b against a.")
    page.click(".standings th a:text-is('c')")
    page.fill("#search", "yes.")  # only the other run said this
    expect(page.locator("#status")).to_have_text("1 to 25 of 40")


def test_a_gap_that_is_real_between_two_runs_may_be_chance_among_more(tmp_path):
    best, *others = entrants(*(right_up_to(tmp_path / str(n), 84 if n else 90) for n in range(3)))
    # Six of six flips go one way, and the data chose which of the runs leads.
    assert standings([best, others[0]])[1].contrast.p_value == pytest.approx(2 / 2**6)
    assert [place.contrast.p_value for place in standings([best, *others])[1:]] == pytest.approx([6 / 2**6] * 2)


def test_equal_runs_are_seldom_told_apart(tmp_path):
    draw = random.Random(1)
    runs = [write_run(tmp_path / str(n), [case(i, float(draw.random() < 0.6)) for i in range(40)]) for n in range(60)]
    held = entrants(*runs)
    trials = [standings(draw.sample(held, 5))[1:] for _ in range(100)]
    assert sum(any(place.contrast.is_real for place in places) for places in trials) <= 5


def test_a_run_does_not_win_by_lacking_the_hard_examples(tmp_path):
    places = standings(entrants(right_up_to(tmp_path / "easy", 70, total=80), right_up_to(tmp_path / "all", 78)))
    assert [(each.entrant.label, each.reward.value, each.reward.n) for each in places] == [
        ("all", 78 / 80, 80),
        ("easy", 70 / 80, 80),
    ]


def test_what_cannot_be_ranked_is_listed_with_the_reason(tmp_path):
    killed = right_up_to(tmp_path / "killed", 100)
    killed.faults = ["the run was interrupted"]
    runs = [
        killed,
        write_run(tmp_path / "lenient", [case(n) for n in range(100)], signature="v2"),
        right_up_to(tmp_path / "few", 9, total=9),
        *(right_up_to(tmp_path / name, right) for name, right in RIGHT.items()),
    ]
    assert [place.excluded for place in standings(entrants(*runs))] == [
        *[""] * 3,
        "it did not finish",
        "it is scored by other rules than close",
        "it can be compared with close on 9 of that run's 100 examples",
    ]


def test_history_marks_real_changes_and_skips_what_does_not_pair(tmp_path):
    runs = [right_up_to(tmp_path / str(n), right) for n, right in enumerate([90, 89, 60, 90])]
    runs.insert(2, right_up_to(tmp_path / "relabelled", 0, target="other"))
    steps = history(entrants(*runs))
    assert [(step.previous and step.previous.label, step.direction) for step in steps] == [
        (None, ""),
        ("0", ""),
        (None, ""),
        ("1", "fell"),
        ("2", "rose"),
    ]


@pytest.mark.parametrize(
    ("later", "said"),
    [
        ([], "No later run shows whether it recovered"),
        ([61], "It has not recovered: 2 is still 0.290 below 0"),
        ([61, 90], "It recovered at 3"),
        ([88], "It recovered at 2, which is 0.020 below 0; that may be chance"),
    ],
)
def test_a_history_says_where_it_fell_in_which_slice_and_whether_it_recovered(tmp_path, later, said):
    def run(name, right):
        return write_run(tmp_path / name, [case(n, float(n < right), tags={"half": str(n // 50)}) for n in range(100)])

    runs = [run(str(n), right) for n, right in enumerate([90, 60, *later])]
    assert " ".join(story(history(entrants(*runs)))[0][1]) == (
        "The reward fell by 0.300 at 1. Against 0, 30 of 100 examples got worse and 0 better. "
        f"half=1 fell most, from 0.800 to 0.200, and has all 30 that got worse. {said}."
    )


def test_rows_and_marks_lead_to_the_examples_that_differ_and_fit_a_phone(tmp_path, visit):
    runs = [right_up_to(tmp_path / f"nightly-2026-03-01-{name}", right) for name, right in RIGHT.items()]
    (tmp_path / "compare.html").write_text(Comparison(labelled(*runs), over_time=True).html(), encoding="utf-8")
    page = visit(tmp_path / "compare.html")
    page.click(".standings th a:has-text('close')")
    expect(page.locator(".case-id")).to_have_text(["task 88", "task 89"])
    assert [side.inner_text().split()[:4] for side in page.locator(".side").all()] == [
        ["nightly-2026-03-01-best,", "reward", "1.000", "yes."],
        ["nightly-2026-03-01-close,", "reward", "0.000", "no."],
    ]
    page.locator(".history circle").nth(1).click()
    expect(page.locator("#status")).to_have_text("1 to 25 of 40")
    assert page.input_value("#pair") == "nightly-2026-03-01-best against nightly-2026-03-01-poor"

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".standings th a").first.bounding_box()["height"] < 32
    assert "Cost" not in page.text_content(".standings")


def test_a_historys_list_opens_on_the_fall(tmp_path):
    runs = [right_up_to(tmp_path / str(n), right) for n, right in enumerate([89, 90, 88, 50])]
    page = Comparison(labelled(*runs), over_time=True).html()
    assert re.search('"pair":"(.*?)"', page)[1] == "3 against 2"


def test_a_page_that_is_cut_has_examples_of_each_pair(tmp_path, monkeypatch):
    monkeypatch.setattr("cutscore.reports.html.case_data._MOST_EXAMPLES", 6)
    runs = [right_up_to(tmp_path / name, right) for name, right in [("a", 90), ("b", 89), ("c", 50), ("d", 10)]]
    page = Comparison(labelled(*runs)).html()
    assert "".join(re.findall('"pair":"(.) against a"', page)) == "bcccdd"


def test_real_runs_of_different_benchmarks_in_the_terminal(earlier, regressed, hostile):
    lines = Comparison(labelled(earlier.run, regressed.run, hostile.run)).lines()
    assert all(line.text.isprintable() and len(line.text) <= 100 for line in lines)
    assert not {"good", "bad"} & {line.tone for line in lines}
    charted = [line.text.split()[:2] for line in lines if re.match(r"  \w+ +\d\S+ +\S+ to ", line.text)]
    assert charted == [["earlier", "1.000"], ["regressed", "0.816"], *[["run", "0.000"]] * 2]
    assert "  - verbatim-copy is not in run" in [line.text for line in lines]


def test_real_runs_of_different_benchmarks_in_a_browser(earlier, regressed, hostile, visit, tmp_path):
    runs = [*labelled(earlier.run, regressed.run), (HOSTILE, judged(hostile.run), hostile.run)]
    (tmp_path / "compare.html").write_text(Comparison(runs).html(), encoding="utf-8")
    page = visit(tmp_path / "compare.html")
    assert page.locator("article > table .value").all_inner_texts() == ["1.000", "0.816", "0.000", "0.000"]
    assert page.locator("article > table circle").count() == 4
    assert "; 0.5 in regressed" in page.inner_text("#differences")
    assert page.inner_text("#runs").count(printable(HOSTILE)) == 2
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


@pytest.mark.parametrize("part", ["scorer_digest", "scoring"])
def test_runs_that_other_code_scored_are_not_ranked_together(tmp_path, part):
    old, new = (right_up_to(tmp_path / name, 90) for name in ("old", "new"))
    task = new.plan.benchmarks["task"]
    edited = replace(task, examples=[replace(task.examples[0], scorer_digest="edited"), *task.examples[1:]])
    new.plan = replace(new.plan, **({"scoring": 1} if part == "scoring" else {"benchmarks": {"task": edited}}))
    assert [place.excluded for place in standings(entrants(old, new))] == ["", "it is scored by other rules than new"]
    (difference,) = differences(labelled(old, new))
    assert ("old predates corrections" if part == "scoring" else "new scored 1 example by other code") in difference
