import json
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutscore
from cutscore.benchmarks.verbatim_copy.texts import _fragments
from cutscore.benchmarks.verbatim_copy.words import WORDS

KINDS = ["words", "json", "csv", "codes", "mixed"]
ARGUMENTS = st.fixed_dictionaries(
    {
        "num_samples": st.integers(1, 4),
        "content_type": st.sampled_from(["all", *KINDS]),
        "target_length": st.integers(1, 12) | st.integers(1, 700),
        "mean_fragment_length": st.none() | st.integers(1, 50),
        "seed": st.integers(),
    }
)


def examples(**args):
    return list(cutscore.load("verbatim-copy", **{"seed": 1} | args).examples())


@given(ARGUMENTS)
def test_texts_are_exact_repeatable_and_score_1_when_copied(args):
    benchmark = cutscore.load("verbatim-copy", **args)
    built = list(benchmark.examples())
    assert built == examples(**args)
    for example in built:
        assert len(example.target) == len(example.target.strip()) == args["target_length"]
        assert example.messages[-1]["content"].endswith(example.target)
        score = benchmark.score(example, f"Here:\n<answer>\n{example.target}\n</answer>")
        assert (score.reward, score.metrics) == (1, {"exact_match": 1, "levenshtein_similarity": 1})


@given(st.text())
def test_any_other_answer_scores_0_and_stays_in_range(text):
    score = cutscore.load("verbatim-copy").score(examples(num_samples=1)[0], f"<answer>{text}</answer>")
    assert score.reward == 0
    assert 0 <= score.metrics["levenshtein_similarity"] < 1


def test_the_mix_and_its_default_lengths():
    built = examples()
    assert Counter((example.tags["content_type"], len(example.target)) for example in built) == {
        ("words", 200): 20,
        ("json", 500): 20,
        ("csv", 500): 20,
        ("codes", 300): 25,
        ("mixed", 600): 15,
    }
    assert {example.tags["content_type"] for example in built[:5]} == set(KINDS)
    assert len({example.target for example in built + examples(seed=2)}) == 200


def test_each_kind_looks_like_its_name():
    words, records, rows, codes, mixed = (examples(content_type=kind)[0].target for kind in KINDS)
    assert set(words.split()[:-1]) <= set(WORDS)
    assert list(json.loads(records.splitlines()[0].strip("[,"))) == ["name", "email", "address"]
    assert {row.count(",") for row in rows.splitlines()[:-1]} == {3}
    assert [len(group) for group in codes.splitlines()[0].split("-")] == [8, 4, 4, 4, 12]
    assert '"email"' in mixed
    assert "sku,product" in mixed


@given(st.integers(1, 40), st.randoms(use_true_random=True))
def test_fragments_are_half_to_one_and_a_half_times_the_mean(mean, rng):
    assert mean / 2 <= len(next(_fragments("x" * 200, mean, rng))) <= mean * 1.5


def test_fragments_break_words():
    (example,) = examples(content_type="words", num_samples=1, mean_fragment_length=5)
    assert len(set(example.target.split()) - set(WORDS)) > 10


def test_another_process_builds_the_same_texts():
    code = "import cutscore; print([e.target for e in cutscore.load('verbatim-copy', seed=1).examples()])"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == str([example.target for example in examples()])


@pytest.mark.parametrize(
    ("text", "answer", "similarity"),
    [
        ("<answer>abcd</answer>", "abcd", 1),
        ("<answer>abXd</answer>", "abXd", 0.75),
        ("<answer>abcd</answer><answer>ab</answer><answer>abcd", "ab", 0.5),
        ("<answer>abcd</answer></think>no", None, 0),
        ("<think><answer>abcd</answer>", None, 0),
        ("abcd", None, 0),
        ("<answer>" * 125_000, None, 0),
    ],
    ids=lambda value: str(value)[:30],
)
def test_scores(text, answer, similarity):
    score = cutscore.load("verbatim-copy").score(cutscore.Example(id="a", messages=[], target="abcd"), text)
    assert (score.answer, score.reward, score.metrics["levenshtein_similarity"]) == (
        answer,
        similarity == 1,
        similarity,
    )
