import json
import statistics
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import Example
from cutscore.benchmarks.fox.benchmark import Fox
from tests.benchmarks.fox.layouts import ENGLISH_PAGES

OCR_METRICS = [f"{name}_reward" for name in ("similarity", "bleu", "meteor", "f1_score", "precision", "recall")]
METRICS_OF = {
    **dict.fromkeys(["page_ocr", "region_ocr", "line_ocr", "color_ocr", "translation", "multi_page_ocr"], OCR_METRICS),
    **dict.fromkeys(["summary", "caption"], ("rouge_l_f_reward",)),
    "cross_page_vqa": ["accuracy_reward"],
}
PROTOCOLS = ["standard", "paper"]
PIECES = st.sampled_from([r"\boxed{", "}", "3", "Page ", "<think>", "</think>", ".", " ", "天气", "\ud800", "\0"])
TEXTS = st.lists(PIECES | st.text(max_size=4), max_size=12).map("".join)


def score(subtask, text, label, protocol="standard"):
    return Fox(protocol=protocol).score(Example(id="1", messages=[], target=label, tags={"subtask": subtask}), text)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("standard", [0.86667, 0.62402, 0.77734, 0.82353, 0.875, 0.77778]),
        ("paper", [0.86667, 0.61047, 0.85412, 0.82353, 0.77778, 0.875]),
    ],
)
def test_a_chinese_sentence(protocol, expected):
    result = score("translation", "今天天气不错，我们去公园散步。", "今天天气很好，我们去公园散步。", protocol)
    assert result.metrics == pytest.approx(dict(zip(OCR_METRICS, expected, strict=True)), abs=5e-6)


@pytest.mark.parametrize(
    ("subtask", "text", "label", "standard", "paper"),
    [
        ("summary", "A B C D E F C", "A C B", 0.4, 0.44444),
        ("caption", "今天天气很好", "今天天气很好", 1, 1),
        ("caption", "A cat.", "a cat", 1, 0.5),
        ("page_ocr", "abc\n", " \nabc", 1, 0.4),
        ("page_ocr", "<think>abd</think>abc", "abc", 1, 1),
        ("page_ocr", "maybe abd</think>abc", "abc", 1, 1),
        ("page_ocr", ".", "", 0, 0),
        ("summary", ".", "a", 0, 0),
        ("summary", "a", ".", 0, 0),
    ],
)
def test_rewards(subtask, text, label, standard, paper):
    rewards = [score(subtask, text, label, protocol).reward for protocol in PROTOCOLS]
    assert rewards == pytest.approx([standard, paper], abs=5e-6)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"\boxed{3}", "3"),
        (r"It is $\boxed{\text{Page } 03}$.", "3"),
        (r"\boxed{Page~3}", "3"),
        (r"\boxed{第３页}", "3"),
        (r"\boxed{1} no: \boxed{3}", "3"),
        (r"\boxed{3}</think>\boxed{13}", "13"),
        (r"\boxed{0}", "0"),
        ("Page 3", None),
        (r"\boxed{3 or 4}", None),
        (r"\boxed{3.5}", None),
        (r"\boxed{-3}", None),
        pytest.param(rf"\boxed{{{'3' * 5000}}}", None, id="too many digits"),
        pytest.param(rf"\boxed{{3{' ' * 10**6}x}}", None, id="a megabyte of spaces"),
        pytest.param("\\boxed{" * 150_000, None, id="a megabyte of boxes"),
    ],
)
def test_the_page_in_the_last_box_is_the_answer(text, answer):
    result = score("cross_page_vqa", text, "Page 3")
    assert (result.answer, result.reward) == (answer, answer == "3")


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("subtask", METRICS_OF)
def test_no_answer_scores_zero_on_every_metric_that_applies(subtask, protocol):
    for text in ("", " \n", r"<think>\boxed{3}", r"\boxed{3}</think>"):
        result = score(subtask, text, "3", protocol)
        assert (result.answer, result.reward, result.metrics) == (None, 0, dict.fromkeys(METRICS_OF[subtask], 0))


@pytest.mark.parametrize("protocol", PROTOCOLS)
@given(st.sampled_from(sorted(METRICS_OF)), TEXTS, TEXTS)
def test_any_response_scores_in_range(protocol, subtask, text, label):
    result = score(subtask, text, "Page 3" if subtask == "cross_page_vqa" else label, protocol)
    assert set(result.metrics) == set(METRICS_OF[subtask]) <= set(Fox.metrics)
    assert all(0 <= value <= 1 for value in result.metrics.values())
    assert result.reward == result.metrics[METRICS_OF[subtask][0]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "repeats", "label"), [("the ", 2**18, "the the the the"), ("的", 350_000, "的的的的")], ids=["en", "cn"]
)
def test_a_megabyte_of_one_word(unit, repeats, label):
    text = unit * repeats
    precision = 4 / repeats
    assert score("page_ocr", text, label).metrics == pytest.approx(
        {
            "similarity_reward": len(label) / len(text.strip()),
            "bleu_reward": (4 * 3 * 2 / (repeats * (repeats - 1) * (repeats - 2) * (repeats - 3))) ** 0.25,
            "meteor_reward": (1 - 0.5 / 4**3) * precision / (0.9 * precision + 0.1),
            **dict.fromkeys(["f1_score_reward", "precision_reward", "recall_reward"], 1),
        },
        rel=1e-9,
    )
    assert score("summary", text, label).reward == 8 / (repeats + 4)


def published_responses(folder, outputs):
    records = json.loads((folder / "focus_benchmark_test" / "en_page_ocr.json").read_bytes())
    ids = {record["image"]: f"en_page_ocr-{number}" for number, record in enumerate(records, 1)}
    rows = map(json.loads, (folder / f"{outputs}.jsonl").read_bytes().splitlines())
    return {ids[row["image"]]: row["response"] for row in rows}


def expected_means(folder, outputs, protocol):
    return pytest.approx(json.loads((folder / "expected.json").read_bytes())[outputs][protocol], abs=1e-9, rel=0)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("outputs", ["ocr_large", pytest.param("ocr_small", marks=pytest.mark.slow)])
def test_the_means_on_real_pages(reference_data, outputs, protocol):
    folder = reference_data / "fox"
    benchmark = Fox(source=str(folder / "focus_benchmark_test"), protocol=protocol, **ENGLISH_PAGES)
    responses = published_responses(folder, outputs)
    scores = [benchmark.score(example, responses[example.id]) for example in benchmark.examples()]
    means = {name: statistics.fmean(each.metrics[name] for each in scores) for name in OCR_METRICS}
    assert means == expected_means(folder, outputs, protocol)


@pytest.mark.slow
@pytest.mark.parametrize(("outputs", "protocol"), [("ocr_large", "standard"), ("ocr_small", "paper")])
def test_a_whole_run_on_real_pages(reference_data, tmp_path, outputs, protocol):
    folder = reference_data / "fox"
    lines = [json.dumps({"id": key, "response": text}) for key, text in published_responses(folder, outputs).items()]
    (tmp_path / "responses.jsonl").write_text("\n".join(lines))
    arguments = json.dumps({"source": str(folder / "focus_benchmark_test"), "protocol": protocol, **ENGLISH_PAGES})
    command = ["-m", "cutscore", "run", "fox", "--eval-responses=responses.jsonl", "-a", arguments, "-o", "run"]
    done = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = json.loads((tmp_path / "run" / "summary.json").read_bytes())["benchmarks"]["fox"]
    assert summary["scored"] == 112
    means = {name: summary["metrics"][name]["value"] for name in OCR_METRICS}
    assert means == expected_means(folder, outputs, protocol)
