import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.reports.diff import LONG, difference, telling_difference

FILLER = " ".join(f"word{n}" for n in range(100))


def marked(old, new):
    marks = {"same": "{}", "del": "[-{}]", "ins": "[+{}]", "fold": "<{}>"}
    return "".join(marks[kind].format(text) for kind, text in difference(old, new))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("apple pie", "apple pies", "apple [-pie][+pies]"),
        ("one two three", "one too three", "one [-two][+too] three"),
        ("It is 142000.", "It is 162000.", "It is [-142000.][+162000.]"),
        ("142000", "162000", "[-142000][+162000]"),
        ('{"sum":1,420.5,"paid":true}', '{"sum":1,620.5,"paid":true}', '{"sum":[-1,420.5][+1,620.5],"paid":true}'),
        ("start 1a2 finish", "start 3a4 finish", "start [-1a2][+3a4] finish"),
        ("今天天气很好，我们去公园", "今天天气不错，我们去公园", "今天天气[-很好][+不错]，我们去公园"),
        ("quick brown fox", "I cannot say", "[-quick brown fox][+I cannot say]"),
        ("text", "", "[-text]"),
    ],
)
def test_short_texts_differ_by_whole_words_and_numbers(old, new, expected):
    assert marked(old, new) == expected


def test_long_texts_differ_by_word_and_fold_what_is_the_same():
    pieces = difference(f"{FILLER} colour {FILLER}", f"{FILLER} color {FILLER}")
    assert [kind for kind, _ in pieces] == ["same", "fold", "same", "del", "ins", "same", "fold", "same"]
    assert (pieces[3].text, pieces[4].text) == ("colour", "color")
    assert pieces[1].text == f"{len(FILLER) + 1 - len(pieces[0].text) - len(pieces[2].text)} characters the same"


@pytest.mark.parametrize(("old", "new"), [("a\nb c", "a b c"), ("every one", "everyone"), ("line", "line\n")])
@pytest.mark.parametrize("lead", ["Well, ", f"{FILLER} "])
def test_other_white_space_is_no_misread_word(lead, old, new):
    assert {kind for kind, _ in telling_difference(lead + old, lead + new)} - {"fold"} == {"same", "space"}


def test_long_chinese_is_not_one_word():
    assert "[-很好][+不错]" in marked("今天" * LONG + "很好，我们去公园", "今天" * LONG + "不错，我们去公园")


TEXTS = st.lists(st.sampled_from(["a", "b ", "好", "\n", "one two ", FILLER]), max_size=40).map("".join)


@given(TEXTS, TEXTS)
def test_the_pieces_account_for_both_texts(old, new):
    pieces = difference(old := old[:5000], new := new[:5000])
    for text, own in ((old, "del"), (new, "ins")):
        at = 0
        for kind, part in pieces:
            if kind == "fold":
                at += int(part.split()[0].replace(",", ""))
            elif kind in ("same", own):
                assert text.startswith(part, at)
                at += len(part)
        assert at == len(text)


def test_a_slip_deep_in_a_huge_text_is_found():
    shown = marked("ab " * 500_000 + "X the end", "ab " * 500_000 + "Y the end")
    assert shown.startswith("<1,499,960 characters the same>")
    assert shown.endswith("ab [-X][+Y] the end")


def test_huge_texts_that_part_early_are_compared_in_part():
    shown = marked("word " * 200_000, "ward " * 200_000)
    assert shown.endswith("<the rest is too long to compare>")
    assert len(shown) < 50_000
