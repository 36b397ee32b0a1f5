import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.reports.diff import character_diff


@pytest.mark.parametrize(
    ("target", "answer", "changes"),
    [
        ("apple pie", "apple pies", [("apple pie", "", "s")]),
        ("one two three", "one too three", [("one t", "w", "o"), ("o three", "", "")]),
        ("start 1a2 finish", "start 3a4 finish", [("start ", "1a2", "3a4"), (" finish", "", "")]),
        (
            "今天天气很好，我们去公园",
            "今天天气不错，我们去公园",
            [("今天天气", "很好", "不错"), ("，我们去公园", "", "")],
        ),
        ("quick brown fox", "I cannot say", [("", "quick brown fox", "I cannot say")]),
        ("text", "", [("", "text", "")]),
    ],
)
def test_changes(target, answer, changes):
    assert character_diff(target, answer) == (changes, True)


@given(st.text("ab 好\n", max_size=80), st.text("ab 好\n", max_size=80))
def test_both_texts_can_be_read_back(target, answer):
    changes, _ = character_diff(target, answer)
    assert "".join(change.same + change.missing for change in changes) == target
    assert "".join(change.same + change.extra for change in changes) == answer


def test_a_slip_deep_in_a_huge_text_is_found():
    changes, whole = character_diff("ab" * 500_000 + "X the end", "ab" * 500_000 + "Y the end")
    assert whole
    assert [change[1:] for change in changes] == [("X", "Y"), ("", "")]
    assert len(changes[0].same) < 700


def test_huge_texts_that_part_early_are_compared_in_part():
    changes, whole = character_diff("word " * 200_000, "ward " * 200_000)
    assert not whole
    assert sum(len(change.same + change.extra) for change in changes) == 12_001
