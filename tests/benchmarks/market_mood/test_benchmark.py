import hashlib
import json
import math
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from cutscore import Example, InputError, SetMetric
from cutscore.benchmarks.market_mood.benchmark import HUB_DATASET, MarketMood
from cutscore.benchmarks.market_mood.moves import DIRECTIONS, written
from cutscore.benchmarks.market_mood.sample import write_sample
from cutscore.stats.formulas import Formula
from tests.benchmarks.market_mood.rows import json_lines, row, saved
from tests.benchmarks.market_mood.test_moves import RESPONSES
from tests.support.hub import MockHub

TARGETS = st.lists(st.builds(written, st.sampled_from(DIRECTIONS), st.floats(-50, 50)), min_size=1, max_size=7)


def example_of(target):
    return Example(id="x", messages=[], target=target)


def prompt_of(example):
    (message,) = example.messages
    return message["content"]


@cache
def sample(**args):
    return MarketMood(source="sample", **args).examples()


def value_of(benchmark, name, scores):
    metric = benchmark.declared_metrics()[name]
    if not isinstance(metric, SetMetric):
        return np.mean([score.metrics[name] for score in scores])
    formula = Formula(metric.formula, benchmark.class_names())
    return formula(np.sum([[formula.row(score.labels, score.counts)] for score in scores], axis=0))[0]


@pytest.mark.parametrize(
    ("text", "tolerance", "classification", "regression", "form", "answer"),
    [
        ("Fall\n-1.2%", 0.5, 1, 1, 1, {"direction": "Fall", "percent": -1.2}),
        ("Fall\n-1.2", 0.5, 1, 1, 0, {"direction": "Fall", "percent": -1.2}),
        ("Fall\n-0.7%", 0.5, 1, math.exp(-1), 1, {"direction": "Fall", "percent": -0.7}),
        ("Neutral\n-0.2%", 2, 0, math.exp(-0.5), 1, {"direction": "Neutral", "percent": -0.2}),
        ("Fall\n1e308%", 1e-300, 1, 0, 0, {"direction": "Fall", "percent": -1e308}),
        ("Fall", 0.5, 1, 0, 0, {"direction": "Fall", "percent": None}),
        ("-1.2%", 0.5, 0, 0, 0, None),
    ],
)
def test_score(text, tolerance, classification, regression, form, answer):
    score = MarketMood(tolerance=tolerance).score(example_of("Fall\n-1.20%"), text)
    assert score.reward == pytest.approx(classification + 0.5 * regression + 0.2 * form)
    assert score.metrics == {
        "reward_classification": classification,
        "reward_regression": pytest.approx(regression),
        "reward_format": form,
        "accuracy": classification,
        "coverage": answer is not None,
    }
    assert (score.answer, score.labels) == (answer, [("Fall", answer and answer["direction"])])


@given(TARGETS, RESPONSES)
def test_the_target_gets_full_marks_and_any_text_stays_in_range(targets, text):
    benchmark, example = MarketMood(batch_size=len(targets)), example_of("\n".join(targets))
    best, score = benchmark.score(example, example.target), benchmark.score(example, text)
    assert (best.reward, set(best.metrics.values())) == (1.7, {1})
    assert 0 <= score.reward <= (0 if score.answer is None else 1.7)
    assert all(0 <= value <= 1 for value in score.metrics.values())
    assert not any(isinstance(benchmark.declared_metrics()[name], SetMetric) for name in score.metrics)


def test_each_day_counts_once_though_a_batch_is_short():
    benchmark = MarketMood(batch_size=3)
    full = benchmark.score(example_of("Rise\n+1.00%\nFall\n-1.00%\nRise\n+1.00%"), "Rise\n+1%\nRise\n+1%")
    short = benchmark.score(example_of("Fall\n-1.00%"), "Fall\n-1%")
    assert full.reward == pytest.approx((1.5 + 0.5 * math.exp(-4)) / 3)
    assert [value_of(benchmark, name, [full, short]) for name in ("accuracy", "coverage")] == [2 / 4, 3 / 4]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(DIRECTIONS), st.sampled_from([*DIRECTIONS, "?"])), min_size=1))
def test_set_metrics_equal_scikit_learns(pairs):
    from sklearn.metrics import precision_recall_fscore_support

    benchmark = MarketMood()
    scores = [benchmark.score(example_of(written(truth, 0)), text) for truth, text in pairs]
    precision, recall, f1, days = precision_recall_fscore_support(
        *zip(*pairs, strict=True), labels=DIRECTIONS, zero_division=0
    )
    expected = {"f1": f1.mean(), "weighted_f1": f1 @ days / len(pairs), "precision": precision[0], "recall": recall[0]}
    assert {name: value_of(benchmark, name, scores) for name in expected} == pytest.approx(expected)
    assert all(benchmark.metrics[name].not_by == ("label",) for name in expected)


def test_the_sample_is_the_same_everywhere():
    content = json.dumps([[example.id, example.data, example.target] for example in sample()])
    assert (len(sample()), hashlib.sha256(content.encode()).hexdigest()[:12]) == (100, "42539a87feaf")


def test_reading_the_samples_headlines_beats_a_constant_but_is_not_perfect():
    right = 0
    for example in sample(split="train"):
        tone = len(re.findall("Beat|Record|Lift|Brightens|Picks Up", example.data))
        tone -= len(re.findall("Miss|Dry Up|Warn|Threaten|Layoffs", example.data))
        right += example.tags["label"] == ("Rise" if tone > 1 else "Fall" if tone < -1 else "Neutral")
    commonest = max(Counter(example.tags["label"] for example in sample(split="train")).values())
    assert commonest + 45 < right < 255


def test_arguments_that_choose_examples_or_word_the_prompt():
    assert sample(max_examples=7) == sample()[:7]
    assert {example.tags["label"] for example in sample()[:3]} == set(DIRECTIONS)
    assert sample(split="valid") == sample(split="validation")
    assert not {example.id for example in sample()} & {example.id for example in sample(split="valid")}
    assert sample(seed=1) != sample()
    plain, thinking = sample(use_think=False)[0], sample()[0]
    assert (plain.data, "<think>" in prompt_of(plain), "<think>" in prompt_of(thinking)) == (thinking.data, False, True)
    assert [(example.tags, example.target.count("%")) for example in sample(batch_size=4)] == [({}, 4)] * 25


@pytest.mark.parametrize(
    "args", [{"max_examples": 0}, {"tolerance": 0}, {"test_size": 20}, {"batch_size": 0}, {"split": "dev"}]
)
def test_bad_arguments(args):
    with pytest.raises(ValidationError, match=next(iter(args))):
        MarketMood(**args)


@pytest.fixture(scope="module")
def sample_rows(tmp_path_factory):
    write_sample(folder := tmp_path_factory.mktemp("sample"))
    return [json.loads(line) for line in (folder / "test.jsonl").read_text().splitlines()]


@settings(max_examples=40)
@given(st.data(), st.integers(1, 120), st.sampled_from([0.3, 0.8, 1]), st.booleans(), st.integers(0, 9))
def test_no_prompt_holds_its_answer(tmp_path, sample_rows, data, batch_size, test_size, shuffle, seed):
    rows = data.draw(st.permutations(sample_rows))[: data.draw(st.integers(1, 100))]
    source = str(saved(tmp_path, rows))
    asked = []
    for example in MarketMood(
        source=source, batch_size=batch_size, test_size=test_size, shuffle=shuffle, seed=seed
    ).examples():
        prompt = prompt_of(example)
        dates = re.findall(r"^Date: (.*)$", prompt, re.MULTILINE)
        priced = re.findall(r"^([\d-]{10}),", prompt, re.MULTILINE)
        assert len(priced) == 8 * len(dates)
        assert not set(priced) & set(dates)
        assert not set(prompt.split("\n")) & set(DIRECTIONS)
        by_date = {cells["date"]: cells["label"] for cells in rows}
        assert example.target.split("\n")[::2] == [by_date[day] for day in dates]
        asked += dates
    assert len(set(asked)) == len(asked) == math.ceil(round(test_size * len(rows), 9))


def test_the_hub_is_read_at_its_pinned_revision():
    benchmark = MarketMood(split="validation", tolerance=1)
    with MockHub() as hub:
        files = {"valid.jsonl": json_lines([row(1)]), "test.jsonl": json_lines([row(2)])}
        hub.publish(HUB_DATASET, files, "9b8aef736cbaf6a7e9645ac20e8bd9b2344734d2")
        hub.publish(HUB_DATASET, {"valid.jsonl": json_lines([row(3)])}, "b" * 40)
        (example,) = benchmark.examples()
        latest = MarketMood(split="valid", revision="main")
        assert [example.id for example in latest.examples()] == ["d3"]
        hub.refuse_connections()
        with pytest.raises(InputError, match="source=sample"):
            MarketMood().examples()
    assert (example.id, example.data, example.target) == ("d1", "Date: 2020-01-02\nNews 1", "Fall\n-1.20%")
    assert benchmark.scoring_settings() == {
        "source": "hub",
        "revision": benchmark.revision,
        "tolerance": 1,
        "batch_size": 1,
    }
    assert latest.scoring_settings()["revision"] == "b" * 40


def test_one_file_is_carved_and_the_report_says_so(tmp_path):
    benchmark = MarketMood(source=str(saved(tmp_path, map(row, range(10)))))
    assert benchmark.report_notes(benchmark.examples()) == [
        "Source: the local data in test.jsonl.",
        "The source has no splits: with test_size=0.2, 2 of its 10 days make the test split.",
        "Always answering Fall and 0% gets 100.0% accuracy and a reward of 1.245 on these examples.",
    ]
    assert benchmark.scoring_settings() == {"source": "local", "tolerance": 0.5, "batch_size": 1}
    assert len(MarketMood(source=str(tmp_path)).examples()) == 10


def test_the_constant_answer_on_the_real_test_split(reference_data):
    benchmark = MarketMood(source=str(reference_data / "nifty"))
    note = benchmark.report_notes(benchmark.examples())[-1]
    assert "Neutral and 0% gets 45.1% accuracy and a reward of 0.839" in note


@pytest.fixture(params=["OpenAI-gpt-4o", "Meta-Llama-3-8B-Instruct"])
def published(request, reference_data):
    return json.loads((reference_data / "nifty/predictions.json").read_text())[request.param]


@pytest.mark.parametrize("batch_size", [1, 5])
def test_published_predictions_give_their_metrics(reference_data, published, batch_size):
    rows = map(json.loads, (reference_data / "nifty/test.jsonl").read_text().splitlines())
    by_date = {cells["date"]: published["directions"][cells["id"]] for cells in rows}
    benchmark = MarketMood(source=str(reference_data / "nifty"), batch_size=batch_size)
    scores = [
        benchmark.score(example, "\n".join(map(by_date.get, re.findall(r"^Date: (.*)$", example.data, re.MULTILINE))))
        for example in benchmark.examples()
    ]
    values = {name: value_of(benchmark, name, scores) for name in published["expected"]}
    assert values == pytest.approx(published["expected"], abs=1e-12)


@pytest.mark.slow
def test_a_whole_run_on_published_predictions_gives_their_metrics(reference_data, published, tmp_path):
    saved(tmp_path, [{"id": day, "response": text} for day, text in published["directions"].items()], "given.jsonl")
    source = f"--eval-arg=source={reference_data / 'nifty'}"
    command = [Path(sys.executable).with_name("cutscore"), "run", "market-mood", "--eval-responses=given.jsonl"]
    done = subprocess.run([*command, source, "-o", "run"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = json.loads((tmp_path / "run/summary.json").read_text())["benchmarks"]["market-mood"]
    values = {name: summary["metrics"][name]["value"] for name in published["expected"]}
    assert (summary["scored"], values) == (317, pytest.approx(published["expected"], abs=1e-12))
    assert set(summary["slices"]["label=Rise"]) & set(published["expected"]) == {"accuracy"}
