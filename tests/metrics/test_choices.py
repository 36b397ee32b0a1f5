import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.metrics.choices import chosen

OPTIONS = ["red", "green", "dark green", "vitamin C"]


@pytest.mark.parametrize(
    "text",
    [
        *("The answer is (B).", "**B**", "B. green", "green", "b", "(b)", "Green.", "It is green.", "answer: b"),
        *(r"So \boxed{\text{B}}", "B) green, since A is warm", "The answer is green, not red", "答案是B", "I think B"),
        *("Answer: A. No, the answer is B", "A. red\nB. green\n\n**Answer:** B", "B\n\nRed is too warm.", "Option B"),
        *("The answer is B, A is too warm", "Correct answer: B\nMost tempting wrong answer: A", "B is correct."),
        "2 + 2 = 4 → the answer is (B)",
        *("It is not red, so the correct option is:\n\n**B. green**", "B because it is cool", "### Answer\nB"),
        *("The answer is not listed, but the closest is (B).", "I think the answer is B.", "B. Grass has chlorophyll."),
        *("It has chlorophyll.\n\n**B. green**", "I'd go with B.", "<answer>B</answer>", '{"answer": "B"}'),
        *("So far so good.\n\n### ✅ Final Answer: **B. green**", "👉 The correct answer is B.", "Final answer → B"),
        *("Answer – B", "Answer: B\nWait, let me check. Yes.", "Answer: B. Option A is actually too warm."),
        *("The answer is A. Wait, no. So the answer is B.", "If it lives, it has chlorophyll, so the answer is B."),
        *("Based on the above analysis the answer is (B).", "Given this the answer is (B)", "Here is my answer: B"),
        *("Among the options given the correct answer is B.", "I am confident that the answer is B.", "Output (b)"),
        *("It follows that the answer is (B).", "This suggests the answer is B.", "In conclusion the answer is B"),
        *("The most plausible answer is B.", "The most appropriate choice is (B) green.", "The answer is clearly B."),
        *(
            "It is a leaf — the answer is B.",
            "It is a leaf.\n\nTherefore, **B** is the correct answer.",
            "Answer: B ✅",
        ),
        *("So option B is correct.", "The answer is B which is green.", '{"why": "a leaf", "final_answer": "B"}'),
        *("**Question:** Which colour?\nA. red\nB. green\n\nAnswer: B", "The answer is B.\n\nQuestion: And the sky?"),
    ],
)
def test_ways_to_choose(text):
    assert chosen(text, OPTIONS) == "B"


@pytest.mark.parametrize(
    ("text", "letter"), [("I say dark green", "C"), ("It is vitamin C", "D"), ("A because it is warm", "A")]
)
def test_other_answers(text, letter):
    assert chosen(text, OPTIONS) == letter


@pytest.mark.parametrize(
    "text",
    [
        *("A or B", "The answer is A or B", "Answer: A, B", "A/B", "(A) and (B)", "E", "", "not B", "B. red"),
        *("red or green", "A. red\nB. green", "A hard one", "C++", "U.S.A.", "ANSWER: N/A", "Answer: A/B"),
        *("Let P(A) be the chance, so", "I don't think the answer is B.", "We can rule out (B).", "(B) is wrong."),
        *("If the answer is B, grass is odd.", "The answer is B?", "A plant is green", "Answer: A good question"),
        *("The answer is (A). Or rather, the answer is (A) or (B).", "The answer is B = 2 T", "B. green is wrong"),
        *("(B) looks tempting, but it is wrong.", "Red, green and dark green are colours."),
        *("Answer:\nA. red\nB. green", "Answer: A; B", "We can rule out:\n(B)", "Let me see.\n(B) can be ruled out."),
        *("Given this I doubt the answer is B.", "Given that the answer is B, why?", "Given the wrong answer: B"),
        *("Based on this nobody thinks the answer is B.", "I am not confident that the answer is B.", "So B is wrong."),
        *("It hardly follows that the answer is B.", "So B is correct only in spring.", "Output (a) is worse."),
        *("Let me see. So A is correct. So B is correct.", "The least plausible answer is B."),
        *("So A is correct. The second claim holds too.", "Response A: too long.\nResponse B: good."),
    ],
)
def test_a_mention_or_a_hedge_is_no_choice(text):
    assert chosen(text, OPTIONS) is None


@pytest.mark.parametrize(
    "text",
    [
        *("The answer is A.\nI made an error. The real answer is B.", "Answer: A\nUpdated answer: B"),
        *("The answer is A. On reflection the answer is B.", "Answer: A\n\nHmm, it should be B.", "A. Wait, no: B"),
        *("The answer is A. Actually, it is green.", "The answer is B. If it were ripe, the answer would be A."),
        *("Answer: B\nNote: if it is ripe, then the answer is A.", "B is correct.\n\nA. This one is too warm."),
        *("A: Incorrect. Only green fits.", "So much for the others.\nA. red - wrong", "Answer: (A) (B) (C) (D)"),
        *(r"\boxed{A} or \boxed{B}", "Answer: A. red and B. green", "The answer is A. Red is wrong."),
        *("Answer: A. red or green", "Answer: A. red, green", "The answer is (A). Red is warm. Wait, it is green."),
        *("Answer: (A)(C)", "A) red, B) green, C) dark green", "A. red B. green"),
    ],
)
def test_a_choice_that_is_taken_back_or_contradicted_is_no_choice(text):
    assert chosen(text, OPTIONS) is None


@pytest.mark.parametrize("answer", ["The answer is (B).", "B", "It is a leaf.\nB. green"])
@pytest.mark.parametrize(
    "question",
    ["Question: The sky is", "**Q2.** The sky is", "### Problem 2\nThe sky is", "The sky?\nA. x\nB. y\nC. z"],
)
def test_the_answer_to_a_question_that_the_model_invents_is_no_choice(answer, question):
    assert chosen(f"{answer}\n\n{question}\nThe answer is (C).", OPTIONS) is None


@pytest.mark.parametrize(
    ("options", "text", "letter"),
    [
        (["AA", "Aa", "aa"], "The answer is aa.", "C"),
        (["AA", "Aa", "aa"], "The answer is (C) aa.", "C"),
        (["CO", "Co"], "The answer is co.", None),
        (["CO", "Co"], "co", None),
        (["Sound", "Light"], "The answer is (A). Sound is not electromagnetic.", "A"),
        (["Sound", "Light"], "**Answer: A.** Sound waves need a medium.", "A"),
        (["Sound", "Light"], "The answer is A. Sound and light differ.", "A"),
        (["Sound", "Light"], "The answer is (A). Light, however, is electromagnetic.", "A"),
        (["init", "__init__"], "`__init__`", None),
        (["*args", "**args"], "The answer is **args.", None),
        (["1", "2", "3"], "1. Add them up.\n2. That gives three.", None),
        (["5", "6"], "The answer is 5:30.", None),
        (["", ""], "B. Wrong, Not wrong", "B"),
    ],
)
def test_options_that_look_alike_or_like_something_else(options, text, letter):
    assert chosen(text, options) == letter


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("I have no idea.", ["yes", "no"]),
        ("No idea.", ["yes", "no"]),
        ("The answer is no longer known.", ["yes", "no"]),
        ("−5", ["5", "6"]),
        (".5", ["5", "6"]),
        ("The answer is -5.", ["5", "6"]),
        ("ANSWER: N/A", [""] * 26),
    ],
)
def test_an_options_text_within_other_words_is_no_choice(text, options):
    assert chosen(text, options) is None


def test_mmlu_pro_is_read_as_published_where_one_answer_is_stated_and_not_at_all_in_a_loop(reference_data):
    rows = map(json.loads, (reference_data / "mmlu_pro/llama.jsonl").read_text().splitlines())
    counts = Counter()
    for row in rows:
        stated = set(re.findall(r"(?:answer|closest) is \(?([A-J])\b", row["generated_text"]))
        letter = chosen(row["generated_text"], row["options"])
        counts[len(stated), letter and letter == row["pred"]] += 1
    assert counts == {(1, True): 909, (1, None): 1, (0, None): 89, (2, False): 1}


@pytest.mark.parametrize(("text", "letter"), [("-5", "B"), ("It is 5.", "A"), ("It is 5.5", "C"), ("It is 15", None)])
def test_options_that_are_numbers(text, letter):
    assert chosen(text, ["5", "-5", "5.5"]) == letter


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["{", " ", "answer is ", "(" * 50 + "A B ", "*", "Q: x\n", "given this ", ". So "])
def test_a_megabyte(unit):
    assert chosen(unit * (1_000_000 // len(unit)) + "x", OPTIONS) is None


@given(st.text() | st.text("AB ().\n*or"), st.lists(st.text(max_size=5), min_size=2, max_size=4))
def test_any_text_gives_an_option_or_none_and_a_letter_gives_itself(text, options):
    assert chosen(text, options) in [None, *"ABCD"[: len(options)]]
    assert chosen("B", options) == "B"


@given(st.text(), st.sampled_from("ABCD"))
def test_a_final_statement_wins(text, letter):
    assert chosen(f"{text}\nThe answer is ({letter}).", OPTIONS) == letter


@pytest.mark.parametrize(
    ("text", "letter"),
    [
        ("B\n\nExplanation:\n- A: no\n- C: no", "B"),
        ("**A) red**\n\n### Reasoning\nB) green is too cool.\nC) dark green is too.", "A"),
        ("A) red\nExplanation: too warm.\nB) green\nExplanation: it fits.", None),
        ("A) red\nB) green\nExplanation: one of them.", None),
    ],
)
def test_a_first_line_is_the_choice_where_one_explanation_of_all_the_options_follows(text, letter):
    assert chosen(text, OPTIONS) == letter
