import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge import Rouge
from rouge_score.rouge_scorer import RougeScorer

from cutscore.metrics.rouge import union_rouge_l
from cutscore.metrics.text import rouge_l

ASCII = st.text(st.sampled_from("abA1_ .,'\n") | st.characters(max_codepoint=127))
PROSE = st.lists(st.sampled_from([*"abcdefgA", "天", ".", "a.", "..", "\n"]), min_size=1, max_size=25).map(" ".join)


def by_rouge_score(response, target):
    return RougeScorer(["rougeL"]).score(target, response)["rougeL"].fmeasure


@given(ASCII, ASCII)
def test_ascii_scores_as_with_rouge_scores_own_tokenizer(response, target):
    assert rouge_l(response, target) == by_rouge_score(response, target)


@settings(max_examples=15)
@given(st.randoms(use_true_random=True), st.integers(2, 60))
def test_long_texts_score_as_with_rouge_score(generator, vocabulary):
    words = [*"abc", *(f"w{number}" for number in range(vocabulary))]
    response, target = (" ".join(generator.choices(words, k=length)) for length in (700, 90))
    assert rouge_l(response, target) == pytest.approx(by_rouge_score(response, target), abs=1e-15)


@settings(max_examples=150)
@given(PROSE, PROSE)
def test_the_union_equals_the_rouge_packages(hypothesis, reference):
    texts = [" ".join(text.split()) for text in (hypothesis, reference)]
    if all(text.strip(".") for text in texts):
        assert union_rouge_l(hypothesis, reference) == Rouge(["rouge-l"]).get_scores(*texts)[0]["rouge-l"]["f"]
    else:
        assert union_rouge_l(hypothesis, reference) == 0


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("A C B", "A B C D E F C", 4 / 9),
        ("", "a", 0),
        ("a", ".", 0),
        pytest.param("a b c", "a " * 5000 + "c", 0.8, id="past the package's recursion limit"),
    ],
)
def test_union_values(hypothesis, reference, expected):
    assert union_rouge_l(hypothesis, reference) == pytest.approx(expected, abs=1e-8)
