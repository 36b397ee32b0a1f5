import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.benchmarks.ifeval.instructions import CHECKS, checked_arguments
from tests.benchmarks.standard.rows import IFEVAL

ENGLISH, GERMAN = "the weather is very nice today", "das wetter ist heute sehr schön"
# Each kind's arguments, a text that follows it, and one that just fails to.
CASES = {
    "keywords:existence": ({"keywords": ["c++", "tea"]}, "C++ and teas", "c and tea"),
    "keywords:frequency": ({"keyword": "tea", "relation": "less than", "frequency": 2}, "Tea", "Tea, tea"),
    "keywords:forbidden_words": ({"forbidden_words": ["tea"]}, "A team", "A Tea."),
    "keywords:letter_frequency": ({"letter": "#", "let_relation": "at least", "let_frequency": 2}, "#a #b", "#a b"),
    "language:response_language": ({"language": "de"}, GERMAN, ENGLISH),
    "length_constraints:number_sentences": (
        {"relation": "less than", "num_sentences": 3},
        "Dr. Li paid 3.50 for it. Good!",
        "Take plan B. The rest can wait. Good!",
    ),
    "length_constraints:number_words": ({"relation": "at least", "num_words": 3}, "a b c", "a - b"),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a\n***\n***\nb"),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        'a\n\n"So, b',
        "a\n\nSoon b",
    ),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[a] [b]", "[a] [b"),
    "detectable_content:postscript": ({"postscript_marker": "P.P.S"}, "a\np. p. s. b", "a\nP.S. b"),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "**a**\n* b\n  - c", "* a\n* b\n* c"),
    "detectable_format:constrained_response": ({}, "My answer is no.", "My answer is never."),
    "detectable_format:number_highlighted_sections": ({"num_highlights": 2}, "*a* **b**", "**a** * *"),
    "detectable_format:multiple_sections": ({"section_spliter": "Day", "num_sections": 2}, "Day 1 Day 2", "Day 1 Day"),
    "detectable_format:json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:title": ({}, "<<A>>\nb", "<< >>\nb"),
    "combination:two_responses": ({}, "a\n******\nb", "a\n******\na"),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi", "Hi. Say hi."),
    "startend:end_checker": ({"end_phrase": "Bye."}, '"Hi. bye."', "Bye. Hi."),
    "startend:quotation": ({}, '"a"', '"'),
    "change_case:capital_word_frequency": ({"capital_relation": "at least", "capital_frequency": 2}, "OK, GO", "OK Go"),
    "change_case:english_capital": ({}, ENGLISH.upper(), GERMAN.upper()),
    "change_case:english_lowercase": ({}, ENGLISH, ENGLISH.capitalize()),
    "punctuation:no_comma": ({}, "a b", "a, b"),
}


@pytest.mark.parametrize("kind", CHECKS)
def test_each_instruction(kind):
    given_arguments, follows, fails = CASES[kind]
    arguments = checked_arguments(kind, {"padding": None, **given_arguments})
    assert (CHECKS[kind](follows, **arguments), CHECKS[kind](fails, **arguments)) == (True, False)


@pytest.mark.parametrize(
    ("text", "strict", "loose"), [("two words", 2, 2), ("Sure, here:\ntwo words", 1, 2), ("one,", 0, 0), (" ", 0, 0)]
)
def test_strict_and_loose(local, text, strict, loose):
    benchmark = local("ifeval", {"train": IFEVAL})
    score = benchmark.score(benchmark.examples()[0], text)
    assert score.counts == {"strict": strict, "loose": loose, "instructions": 2}
    assert (score.reward, score.metrics["prompt_loose"]) == (strict == 2, loose == 2)
    assert ("punctuation:no_comma" in (score.reason or "")) == (strict < 2)


@pytest.mark.parametrize(
    ("text", "follows"),
    [("ಇಂದು ಹವಾಮಾನ ತುಂಬಾ ಚೆನ್ನಾಗಿದೆ", True), (f"{ENGLISH}, or ಚೆನ್ನಾಗಿದೆ as they say in the south", False), ("1 + 2!", False)],
)
def test_one_word_does_not_decide_the_language(text, follows):
    assert CHECKS["language:response_language"](text, "kn") is follows


def test_the_detector_is_seeded_and_the_librarys_own_is_left_alone():
    import langdetect

    state = random.getstate()
    # Unseeded, the library's verdict on so few words changes from call to call.
    assert len({CHECKS["language:response_language"]("ok sure", "fi") for _ in range(20)}) == 1
    assert (langdetect.DetectorFactory.seed, random.getstate()) == (None, state)


@pytest.mark.parametrize("mark", "!.[*<")
def test_the_endless_punctuation_of_a_broken_server_gets_a_verdict(mark):
    verdicts = {kind: CHECKS[kind](mark * 200_000, **arguments) for kind, (arguments, _, _) in CASES.items()}
    assert not verdicts["length_constraints:number_words"]


@given(st.text(st.sampled_from('ab A.*<>[]"\n,-`1\ud800é'), max_size=40) | st.text(max_size=20))
def test_any_text_gets_a_verdict(text):
    assert {type(CHECKS[kind](text, **arguments)) for kind, (arguments, _, _) in CASES.items()} == {bool}
