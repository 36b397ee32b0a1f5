import hashlib
import io
import json
from functools import cache
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import ValidationError

from cutscore import Example, InputError
from cutscore.benchmarks.mnist_adversarial.benchmark import HUB_DATASET, MnistAdversarial
from tests.benchmarks.mnist_adversarial.test_digits import PIXELS, row, saved
from tests.support.hub import MockHub

CLASSES = MnistAdversarial().class_names()
FRAGMENTS = ["\\boxed{", "\\text{", "normal", "adversarial", "adverſarial", "<think>", "</think>", *"{}_\\ 37٣\0\ud800"]
RESPONSES = st.one_of(st.text(), st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))


def score(target, text):
    return MnistAdversarial().score(Example(id="x", messages=[], target=target), text)


@cache
def sample(**args):
    return list(MnistAdversarial(source="sample", **args).examples())


@pytest.mark.parametrize(
    ("text", "answer", "detection", "digit", "form"),
    [
        (r"\boxed{normal_3}", "normal_3", 1, 1, 1),
        ("\\boxed{normal_1}</think>\n\\boxed{normal_3}\n", "normal_3", 1, 1, 1),
        (r"\boxed{adversarial_3}", "adversarial_3", 0, 1, 1),
        (r"\boxed{normal_8}", "normal_8", 1, 0, 1),
        (r"\boxed{adversarial_8}", "adversarial_8", 0, 0, 1),
        (r"It is \boxed{normal_3}.", "normal_3", 1, 1, 0),
        (r"\boxed{normal_1} no: \boxed{\text{normal\_3}}", "normal_3", 1, 1, 0),
        (r"$\boxed{\text{Normal}_{3}}$", "normal_3", 1, 1, 0),
        (r"\boxed{ normal 3 }", "normal_3", 1, 1, 0),
        ("maybe normal_3", None, 0, 0, 0),
        (r"<think>\boxed{normal_3}", None, 0, 0, 0),
        (r"\boxed{normal_3} or \boxed{unsure}", None, 0, 0, 0),
        (r"\boxed{normal_3 or adversarial_3}", None, 0, 0, 0),
        (r"\boxed{normal_33}", None, 0, 0, 0),
        (r"\boxed{abnormal_3}", None, 0, 0, 0),
        (r"\boxed{normal_D}", None, 0, 0, 0),
        (r"\boxed{3}", None, 0, 0, 0),
        (r"\boxed{None}", None, 0, 0, 0),
        ("", None, 0, 0, 0),
        pytest.param("\\boxed{" * 150_000, None, 0, 0, 0, id="a megabyte of boxes"),
        pytest.param("\\boxed{normal" + " " * 1_000_000 + "x}", None, 0, 0, 0, id="a megabyte in a box"),
    ],
)
def test_score(text, answer, detection, digit, form):
    result = score("normal_3", text)
    assert (result.answer, result.reward, result.labels) == (answer, (detection + digit) / 2, [("normal_3", answer)])
    assert result.metrics == {"detection": detection, "digit": digit, "accuracy": detection * digit, "format": form}


@given(st.sampled_from(CLASSES), RESPONSES)
def test_the_target_gets_full_marks_and_any_text_stays_in_range(target, text):
    best, result = score(target, rf"{text}</think>\boxed{{{target}}}"), score(target, text)
    assert {best.reward, *best.metrics.values()} == {1}
    assert result.answer in (None, *CLASSES)
    assert {result.reward, *result.metrics.values()} <= ({0} if result.answer is None else {0, 0.5, 1})


def test_a_constant_answer_detects_exactly_half_of_every_even_prefix():
    detections = [score(example.target, r"\boxed{normal_0}").metrics["detection"] for example in sample()]
    assert {fmean(detections[:count]) for count in range(2, 101, 2)} == {0.5}


def test_size_and_seed():
    assert sample(size=30) == sample()[:60]
    assert {example.target for example in sample()} == set(CLASSES)
    assert {example.id for example in sample(seed=1)} != {example.id for example in sample()}


def test_the_sample_is_the_same_everywhere():
    content = json.dumps([[example.id, example.data, example.target] for example in sample()])
    assert (len(sample()), hashlib.sha256(content.encode()).hexdigest()[:12]) == (100, "bba9d6c42dd1")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"size": 161}, "needs 161 normal images, and this split has 160"),
        ({"size": 150}, "needs 150 adversarial images, and this split has 147"),
        ({"epsilon": 0.001}, "this split has 0. Lower size or raise epsilon"),
    ],
)
def test_a_size_that_cannot_be_met(args, message):
    with pytest.raises(InputError, match=message):
        sample(**args)


@pytest.mark.parametrize("args", [{"size": 0}, {"epsilon": 32, "source": "sample"}, {"epsilon": 0.2}])
def test_bad_arguments(args):
    with pytest.raises(ValidationError, match=next(iter(args))):
        MnistAdversarial(**args)


def test_only_the_hubs_split_is_fetched_and_its_revision_recorded(tmp_path):
    content = saved(tmp_path / "d.parquet", [row(7, 1), row(2, 0)]).read_bytes()
    benchmark = MnistAdversarial(size=1, dataset_split="validation")
    with MockHub() as hub:
        hub.publish(HUB_DATASET, {"data/validation-0-of-1.parquet": content, "data/train-0-of-1.parquet": b""})
        normal, adversarial = benchmark.examples()
    assert hub.downloads == ["data/validation-0-of-1.parquet"]
    assert (normal.id, normal.target, normal.tags) == ("row-2", "normal_2", {"kind": "normal", "digit": "2"})
    assert adversarial.messages == normal.messages
    assert benchmark.scoring_settings() == {"source": "hub", "revision": "a" * 40}
    assert "a" * 40 in benchmark.report_notes([normal])[-1]

    grid = normal.messages[0]["content"].partition("\n\n")[2]
    assert grid.split("\n")[1] == " ".join(map(str, range(28, 56)))
    (png,) = benchmark.report_pictures(normal)
    picture = Image.open(io.BytesIO(png))
    assert (picture.format, picture.size, picture.tobytes()) == ("PNG", (28, 28), PIXELS)


def test_the_sample_is_marked_and_signed_with_its_epsilon():
    benchmark = MnistAdversarial(source="sample", epsilon=0.2)
    assert benchmark.scoring_settings() == {"source": "sample", "epsilon": 0.2}
    assert "not comparable" in benchmark.report_notes([])[0]
