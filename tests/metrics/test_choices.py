import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.choices import chosen

OPTIONS = ["red", "green", "dark green", "vitamin C"]


@pytest.mark.parametrize(
    "text",
    [
        *("The answer is (B).", "**B**", "B. green", "green", "b", "(b)", "Green.", "It is green.", "answer: b"),
        *(r"So \boxed{\text{B}}", "B) green, since A is warm", "Not A; B", "The answer is green, not red", "答案是B"),
        *("A is wrong, so B", "Answer: A. No, the answer is B", "A. red\nB. green\n\n**Answer:** B", "I think B"),
        *("The answer is B, A is too warm", "A plant is green", "Answer: A good guess is B", "Option B"),
    ],
)
def test_ways_to_choose(text):
    assert chosen(text, OPTIONS) == "B"


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        ("A good guess is C", "C"),
        ("I say dark green", "C"),
        ("It is vitamin C", "D"),
        ("A because it is warm", "A"),
        *((text, None) for text in ["A or B", "The answer is A or B", "Answer: A, B", "A/B", "(A) and (B)", "E", ""]),
        *(
            (text, None)
            for text in ["not B", "B. red", "red or green", "A. red\nB. green", "A hard one", "C++", "U.S.A."]
        ),
    ],
)
def test_other_answers(text, letter):
    assert chosen(text, OPTIONS) == letter


@pytest.mark.parametrize(("text", "letter"), [("-5", "B"), ("It is 5.", "A"), ("It is 5.5", "C"), ("It is 15", None)])
def test_options_that_are_numbers(text, letter):
    assert chosen(text, ["5", "-5", "5.5"]) == letter


@pytest.mark.parametrize("unit", ["{", " ", "answer is ", "(" * 50 + "A B ", "*"])
def test_a_megabyte(unit):
    assert chosen(unit * (1_000_000 // len(unit)) + "x", OPTIONS) is None


@given(st.text() | st.text("AB ().\n*or"), st.lists(st.text(max_size=5), min_size=2, max_size=4))
def test_any_text_gives_an_option_or_none_and_a_letter_gives_itself(text, options):
    assert chosen(text, options) in [None, *"ABCD"[: len(options)]]
    assert chosen("B", options) == "B"


@given(st.text(), st.sampled_from("ABCD"))
def test_a_final_statement_wins(text, letter):
    assert chosen(f"{text}\nThe answer is ({letter}).", OPTIONS) == letter
