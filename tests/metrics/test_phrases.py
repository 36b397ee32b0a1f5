import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.phrases import holds_phrase


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        *((text, "safe") for text in ["unsafe", "safety", "non-safe", "not_safe"]),
        *((text, "4") for text in ["14", "4.5", "0.4", ".4", "-4", "−4", "1/4", "4,000", "4th", "4-5", "4-B"]),
        *((text, "400") for text in ["1 400", "1{,}400", "10^400", "300–400", "–400", "400 000", "400{,}000"]),
        ("in C++", "C"),
        ("in C#", "C"),
        ("I don't know", "no"),
        ("I can't", "can"),
        ("небезопасно", "безопасно"),
        ("答案是14个", "4"),
    ],
)
def test_a_part_of_a_word_or_number_is_not_held(text, phrase):
    assert not holds_phrase(text, phrase)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        *((text, "4") for text in ["It is 4.", "$4, then", "(4)", "14 or 4", "答案是4个", "- 4", "a 4-day week"]),
        *((text, "Paris") for text in ["**Paris**", "_Paris_", "Paris's mayor", "'Paris'", "首都はParisです"]),
        ("首都是北京市", "北京"),
        ("서울입니다", "서울"),
        ("In 2020 400 came", "400"),
        ("I can’t help", "can't help"),
        ("I can't help", "can’t help"),
        ("x = -4", "-4"),
        ("in C++.", "C++"),
    ],
)
def test_whole_words_are_held(text, phrase):
    assert holds_phrase(text, phrase)


@given(st.text(), st.text(min_size=1), st.text())
def test_a_phrase_between_spaces_is_held_and_an_absent_one_is_not(before, phrase, after):
    assert holds_phrase(f"{before} {phrase} {after}", phrase)
    assert phrase in before or not holds_phrase(before, phrase)
