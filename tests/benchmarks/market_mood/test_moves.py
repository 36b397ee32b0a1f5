import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.benchmarks.market_mood.moves import DIRECTIONS, Move, in_required_form, read_moves, written

FRAGMENTS = [*DIRECTIONS, *"\n -−+.,:%*e019٣\0\ud800ſİ", "not ", "<think>", "</think>", "1e999", "Rİſe", "by "]
RESPONSES = st.one_of(st.text(), st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))


@pytest.mark.parametrize(
    ("text", "direction", "percent"),
    [
        ("Fall\n-1.20%", "Fall", -1.2),
        ("Neutral\n0%", "Neutral", 0),
        ("Fall\n0.0%", "Fall", 0),
        ("Fall\n+0.3%", "Fall", 0.3),
        ("Rise\n1.2%", "Rise", 1.2),
        ("<think>Fall\n-1%</think>\n\nRise \r\n\r\n+2%\r\n", "Rise", 2),
    ],
)
def test_the_required_form(text, direction, percent):
    assert read_moves(text, 1) == [Move(direction, percent)]
    assert in_required_form(text, 1)


@pytest.mark.parametrize(
    ("text", "direction", "percent"),
    [
        ("maybe Rise</think>Fall", "Fall", None),
        ("**Fall**\n−1.2 %", "Fall", -1.2),
        ("**Fall**\n1.2%", "Fall", -1.2),
        ("Fall\n1.2%", "Fall", -1.2),
        ("Neutral\n0.2", "Neutral", 0.2),
        ("Rise\n0.0109", "Rise", 0.0109),
        ("rise\n-.5%", "Rise", -0.5),
        ("FALL\n-1,2%", "Fall", -1.2),
        ("Rise\n1e-2%", "Rise", 0.01),
        ("Rise\n1e999%", "Rise", None),
        ("Fall -1.2%", "Fall", -1.2),
        ("Fall by 1.2 percent", "Fall", -1.2),
        ("Rise - 1.2%", "Rise", 1.2),
        ("Rise—1.2%", "Rise", 1.2),
        ("- Rise\n- 1.2%", "Rise", 1.2),
        ("1. Rise\n2. +1.2%", "Rise", 1.2),
        ("Direction: Neutral\nChange for 2019-02-14: -0.2%", "Neutral", -0.2),
        ("### Direction:\nFall\n### Change:\n-1.2", "Fall", -1.2),
        ('{"direction": "Neutral", "change": -0.2}', "Neutral", -0.2),
        ("```\nFall\n-1.2%\n```", "Fall", -1.2),
        ("<answer>Fall\n-1.2%</answer>", "Fall", -1.2),
        ("\\boxed{\\text{Neutral}}\n$-0.2\\%$", "Neutral", -0.2),
        ("Stocks may rise or fall by 3%.\nRise in oil hurts.\nFall\n-1.2%\nThey may rise later.", "Fall", -1.2),
        ("Rise\n+1%\nOn second thought:\nFall\n-2%", "Fall", -2),
        ("I expect the S&P 500 to rise by 0.8%.", "Rise", 0.8),
        ("Rise\n+0.8% (after 0.3% yesterday)", "Rise", 0.8),
        ("Neutral\nThe expected change is about -0.2%.", "Neutral", -0.2),
        ("Neutral\nPercentage change: ~.2%", "Neutral", 0.2),
        ("Rise\n0.5-1.0%", "Rise", None),
        ("Rise\n0.5%-1.0%", "Rise", None),
        ("Rise\n0.5% to 1.0%", "Rise", None),
        ("Rise\n2019-02-14", "Rise", None),
        ("Rise\nThe S&P 500 looks strong", "Rise", None),
        ("Rise\nInflation is at 3% and easing.", "Rise", None),
        ("Rise (70% confidence)\n+0.8%", "Rise", 0.8),
        ("Rise\nConfidence: 70%", "Rise", None),
        ("Rise\n+1%\nYesterday: Fall, -2%", "Rise", 1),
    ],
)
def test_a_loose_form(text, direction, percent):
    assert read_moves(text, 1) == [Move(direction, percent)]
    assert not in_required_form(text, 1)


@pytest.mark.parametrize(
    "text",
    [
        "",
        ".",
        "-1.2%",
        "<think>Rise",
        "<think>Rise\n+1%</think>",
        "Rise, Fall or Neutral",
        "Rise/Fall\n+1%",
        "Rise\nFall\nNeutral",
        "It will not rise.",
        "It won't fall.",
        "Stocks could rise.\nOr they could fall.",
        "A surprise windfall",
        "Oil prices rise on Monday, says one headline.",
        "I doubt that it will fall.",
        "Least likely: Fall",
    ],
)
def test_no_answer(text):
    assert read_moves(text, 1) == [None]
    assert not in_required_form(text, 1)


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("Day 1: Rise\n+1%\n\nDay 2 - Fall, 2%", [Move("Rise", 1), Move("Fall", -2)]),
        ("Rise\nFall\n-2%", [Move("Rise", None), Move("Fall", -2)]),
        ("Rise\n+1%", [Move("Rise", 1), None]),
        ("Neutral\n0%\nRise\n+1%\nFall\n-2%", [Move("Rise", 1), Move("Fall", -2)]),
        ("Both will rise.", [None, None]),
    ],
)
def test_two_days_in_a_loose_form(text, moves):
    assert read_moves(text, 2) == moves
    assert not in_required_form(text, 2)


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["\\boxed{", "word ", "Rise ", "Rise\n", "Rise\n1%\n", "1", "1,", "-", " ", ":", "<a"])
def test_a_megabyte_of_one_thing_after_an_answer(unit):
    (move,) = read_moves("Rise\n" + unit * (1_000_000 // len(unit)), 1)
    assert move.direction == "Rise"


@pytest.mark.parametrize(
    ("percent", "line"), [(-1.2, "-1.20%"), (100 * 0.0109, "+1.09%"), (-1e-9, "+0.00%"), (10.12345, "+10.12345%")]
)
def test_written(percent, line):
    assert written("Fall", percent) == f"Fall\n{line}"


@given(st.lists(st.tuples(st.sampled_from(DIRECTIONS), st.floats(-50, 50)), min_size=1, max_size=5), RESPONSES)
def test_what_is_written_is_read_back_whatever_the_reasoning(moves, reasoning):
    text = f"{reasoning}</think>" + "\n".join(written(*move) for move in moves)
    assert read_moves(text, len(moves)) == [Move(direction, round(percent, 6)) for direction, percent in moves]
    assert in_required_form(text, len(moves))


@given(RESPONSES, st.integers(1, 3))
def test_any_text_gives_a_finite_move_or_none_for_each_day(text, days):
    moves = read_moves(text, days)
    assert len(moves) == days
    assert all(move.direction in DIRECTIONS and math.isfinite(move.percent or 0) for move in moves if move)
