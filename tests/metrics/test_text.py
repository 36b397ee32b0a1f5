import json
import os
import subprocess
import sys
import warnings

import nltk
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutscore.metrics.text import bleu, meteor, rouge_l, set_overlap, similarity, token_f1
from cutscore.metrics.tokens import token_pair

METRICS = [similarity, rouge_l, token_f1, bleu, meteor]
RESPONSE, LABEL = "今天天气不错，我们去公园散步。", "今天天气很好，我们去公园散步。"
ANY_TEXT = st.text(st.characters() | st.sampled_from("ab .\n天气\ud800\x00"))
SENTENCES = st.lists(st.sampled_from(["a", "b", "c", "B"]), max_size=25).map(" ".join)


@pytest.mark.parametrize(
    ("metric", "response", "target", "expected"),
    [
        (similarity, "kitten", "sitting", 4 / 7),
        (similarity, "", "", 1),
        (similarity, "a\ud800", "a\ud801", 0.5),
        (similarity, RESPONSE, LABEL, 0.86667),
        (bleu, RESPONSE, LABEL, 0.62402),
        (meteor, RESPONSE, LABEL, 0.77734),
        (token_f1, RESPONSE, LABEL, 0.82353),
        (token_f1, "a a b", "a c", 0.5),
        (token_f1, "Paris.", "paris", 0),
        (rouge_l, LABEL, LABEL, 1),
        (rouge_l, RESPONSE, LABEL, 11 / 13),
        (rouge_l, "A B C D E F C", "A C B", 0.4),
        (rouge_l, "Café, s'il", "cafe\u0301 s il", 1),
        (rouge_l, "café", "cafè", 0),
        (rouge_l, "दिन", "दीन", 0),
        (rouge_l, "done ✔️", "done", 1),
        (meteor, "the Cars stop", "the auto stopped", 1 - 0.5 / 27),
    ],
)
def test_values(metric, response, target, expected):
    assert metric(response, target) == pytest.approx(expected, abs=5e-6)


def test_precision_and_recall_in_chinese():
    overlap = set_overlap(*token_pair(RESPONSE, LABEL))
    assert (overlap.precision, overlap.recall) == (7 / 8, 7 / 9)


def test_bleu_of_three_words_is_nltks_value_and_gives_no_warning():
    assert bleu("one two three", "one two three") == pytest.approx(sys.float_info.min**0.25, rel=1e-9, abs=0)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("text", ["some words", LABEL])
@pytest.mark.parametrize("nothing", ["", "."])
def test_nothing_on_either_side_scores_zero(metric, text, nothing):
    assert metric(nothing, text) == metric(text, nothing) == 0
    assert 0 <= metric(nothing, nothing) <= 1


@pytest.mark.parametrize("metric", METRICS)
@given(ANY_TEXT, ANY_TEXT)
def test_any_text_gets_a_float_in_range(metric, response, target):
    for value in (metric(response, target), metric(target, target)):
        assert isinstance(value, float)
        assert 0 <= value <= 1


@given(st.lists(st.text("abé天", min_size=1), min_size=4).map(" ".join))
def test_a_copy_gets_full_marks(text):
    assert [metric(text, text) for metric in (similarity, rouge_l, token_f1, bleu)] == [1, 1, 1, 1]
    assert meteor(text, text) == pytest.approx(1 - 0.5 / len(token_pair(text, text)[0]) ** 3)


@given(ANY_TEXT, ANY_TEXT.filter(bool))
def test_similarity_equals_nltks(a, b):
    assert similarity(a, b) == 1 - nltk.edit_distance(a, b) / max(len(a), len(b))


@settings(max_examples=200)
@given(SENTENCES, SENTENCES)
def test_bleu_equals_nltks(response, target):
    with warnings.catch_warnings(action="ignore"):
        expected = nltk.translate.bleu([target.split()], response.split())
    assert bleu(response, target) == expected


@given(SENTENCES.filter(bool), SENTENCES.filter(bool))
def test_set_overlap_equals_nltks(response, target):
    sets = set(target.split()), set(response.split())
    overlap = set_overlap(response.split(), target.split())
    assert (overlap.precision, overlap.recall) == (nltk.precision(*sets), nltk.recall(*sets))
    assert token_f1(response, target) == pytest.approx(nltk.f_measure(*sets), abs=1e-15)


@pytest.mark.parametrize("outputs", ["ocr_large", pytest.param("ocr_small", marks=pytest.mark.slow)])
def test_every_published_score_is_reproduced(reference_data, outputs):
    folder = reference_data / "fox"
    records = json.loads((folder / "focus_benchmark_test" / "en_page_ocr.json").read_bytes())
    labels = {record["image"]: record["conversations"][1]["value"] for record in records}
    rows = [json.loads(line) for line in (folder / f"{outputs}.jsonl").read_bytes().splitlines()]
    assert len(rows) == 112
    for row in rows:
        pair = row["response"], labels[row["image"]]
        overlap = set_overlap(*token_pair(*pair))
        ours = {
            "bleu": bleu(*pair),
            "meteor": meteor(*pair),
            "f_measure": token_f1(*pair),
            "precision": overlap.precision,
            "recall": overlap.recall,
            "edit_dist": 1 - similarity(*pair),
        }
        assert ours == pytest.approx(row["published"], abs=1e-9, rel=0), row["image"]


@pytest.mark.slow
def test_a_new_process_imports_little_and_jieba_leaves_no_trace(tmp_path):
    code = f"""
import sys
from cutscore.metrics import text
print(sorted({{"nltk", "jieba", "numpy", "rouge_score"}} & set(sys.modules)))
sys.pycache_prefix = {str(tmp_path / "compiled")!r}
print(round(text.token_f1({RESPONSE!a}, {LABEL!a}), 5))
"""
    shared = tmp_path / "shared"
    shared.mkdir()
    environment = {**os.environ, "TMPDIR": str(shared)}
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, text=True, env=environment)
    assert (done.stdout, done.stderr) == ("[]\n0.82353\n", "")
    assert not list(shared.iterdir())


@pytest.mark.parametrize("metric", [rouge_l, token_f1])
@pytest.mark.parametrize(
    ("response", "rest"),
    [
        ("วันนี้อากาศดี", "มาก"),
        ("ມື້ນີ້ອາກາດດີ", "ຫຼາຍ"),
        ("ថ្ងៃនេះអាកាសធាតុល្អ", "ណាស់"),
        ("ဒီနေ့ရာသီဥတု", "ကောင်း"),
        ("དེ་རིང་གནམ་གཤིས་", "ཡག"),
        ("きょうはいいてんき", "ですね"),
    ],
)
def test_scripts_without_spaces_get_credit_for_a_part(metric, response, rest):
    assert 0.7 < metric(response, response + rest) < 1
    assert metric(rest, response) < 0.4
