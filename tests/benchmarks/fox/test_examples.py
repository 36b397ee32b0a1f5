from collections import Counter

import pytest

from cutscore.benchmarks.fox.benchmark import Fox
from cutscore.benchmarks.fox.sample import SAMPLE_VERSION
from tests.benchmarks.fox.layouts import ENGLISH_PAGES, layout, record, whole_layout, write_folder

BILINGUAL = ["page_ocr", "region_ocr", "line_ocr", "color_ocr"]
ENGLISH_ONLY = ["translation", "summary", "caption"]
MULTI_PAGE = ["multi_page_ocr", "cross_page_vqa"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("fox"), whole_layout(6))


def by_id(**arguments):
    return {example.id: example for example in Fox(**arguments).examples()}


def slices(examples):
    return Counter((example.tags["subtask"], example.tags["language"]) for example in examples)


@pytest.mark.slow
def test_ten_of_each_subtask_of_the_sample_are_ninety():
    benchmark = Fox(source="sample", examples_per_subtask=10)
    examples = benchmark.examples()
    assert slices(examples) == {
        **{(subtask, language): 5 for subtask in BILINGUAL for language in ("en", "cn")},
        **{(subtask, "en"): 10 for subtask in ENGLISH_ONLY},
        **{(subtask, "encn"): 10 for subtask in MULTI_PAGE},
    }
    assert len({example.id for example in examples}) == 90
    assert len({example.tags["subtask"] for example in examples[:9]}) == 9
    assert (benchmark.sets_own_count(), Fox().sets_own_count()) == (True, False)
    assert benchmark.scoring_settings() == {
        "source": "sample",
        "sample_version": SAMPLE_VERSION,
        "protocol": "standard",
    }
    assert "not comparable" in benchmark.report_notes(examples)[0]
    for example in examples:
        answer = rf"\boxed{{{example.target}}}" if example.tags["subtask"] == "cross_page_vqa" else example.target
        assert Fox().score(example, answer).reward == 1


@pytest.mark.parametrize(
    ("arguments", "subtasks", "count"),
    [
        ({"languages": ["cn"]}, BILINGUAL, 24),
        ({"languages": ["en", "en"]}, BILINGUAL + ENGLISH_ONLY, 42),
        ({"subtasks": ["summary", "line_ocr", "summary"]}, ["line_ocr", "summary"], 18),
        ({"examples_per_subtask": 3}, BILINGUAL + ENGLISH_ONLY + MULTI_PAGE, 27),
        ({"examples_per_subtask": 99, "seed": 1}, BILINGUAL + ENGLISH_ONLY + MULTI_PAGE, 78),
    ],
)
def test_a_choice_changes_no_example(source, arguments, subtasks, count):
    whole, chosen = by_id(source=source), Fox(source=source, **arguments).examples()
    assert len(chosen) == count
    assert {example.tags["subtask"] for example in chosen} == set(subtasks)
    assert all(example == whole[example.id] for example in chosen)


def test_a_larger_count_holds_a_smaller_one_whatever_else_is_chosen(source):
    small = by_id(source=source, examples_per_subtask=3, subtasks=["line_ocr"])
    assert small.keys() < by_id(source=source, examples_per_subtask=4).keys()


def test_a_short_language_is_made_up_by_the_other(tmp_path):
    files = layout("en_page_ocr", [record()]) | layout("cn_page_ocr", [record()] * 5)
    examples = Fox(source=write_folder(tmp_path, files), subtasks=["page_ocr"], examples_per_subtask=4).examples()
    assert slices(examples) == {("page_ocr", "en"): 1, ("page_ocr", "cn"): 3}


def test_the_order_follows_the_seed_and_not_the_order_of_arguments(source):
    first = list(by_id(source=source, subtasks=BILINGUAL))
    assert first == list(by_id(source=source, subtasks=BILINGUAL[::-1], languages=["cn", "en"]))
    assert first != list(by_id(source=source, subtasks=BILINGUAL, seed=1))


def test_a_cluster_is_a_page_or_a_set_of_pages(source):
    examples = by_id(source=source)
    assert examples["en_page_ocr-1"].cluster == examples["en_onbox_ocr-1"].cluster
    assert examples["encn-multi-8page-box-ocr-1"].cluster == examples["encn-multi-8page-cross-vqa-1"].cluster
    assert len({example.cluster for example in examples.values()}) == 3 * 6


def test_prompts_under_both_protocols(source):
    standard, paper = by_id(source=source), by_id(source=source, protocol="paper")
    system, user = standard["en_box_ocr-1"].messages
    assert system["role"] == "system"
    assert "0 to 1000" in system["content"]
    assert user["content"][1:] == [{"type": "text", "text": "What does it say?"}]
    assert paper["en_box_ocr-1"].messages == [user]
    assert standard["en_box_ocr-1"].target == paper["en_box_ocr-1"].target == " a label\n"
    question = paper["encn-multi-8page-cross-vqa-1"]
    assert r"\boxed{}" in question.messages[0]["content"][8]["text"]
    assert "boxed" not in question.data


def test_a_local_source_is_signed_without_its_path_or_the_choice_of_examples(source):
    benchmark = Fox(source=source, protocol="paper", **ENGLISH_PAGES)
    notes = benchmark.report_notes(benchmark.examples())
    assert benchmark.scoring_settings() == {"source": "local", "protocol": "paper"}
    assert "CC BY-NC-SA 4.0" in notes[1]
    assert "swapped" in notes[2]


def test_only_metrics_that_apply_can_be_gated():
    assert list(Fox(subtasks=["caption"]).declared_metrics()) == ["reward", "rouge_l_f_reward"]
    assert Fox().declared_metrics() == Fox.metrics


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"examples_per_subtask": 0}, "-1 for all"),
        ({"examples_per_subtask": -2}, "examples_per_subtask"),
        ({"subtasks": []}, "subtasks"),
        ({"subtasks": ["page"]}, "page_ocr"),
        ({"languages": ["zh"]}, "'en' or 'cn'"),
        ({"subtasks": ["page_ocr", "summary"], "languages": ["cn"]}, "summary needs languages=en"),
        ({"subtasks": ["cross_page_vqa"], "languages": ["en"]}, "cross_page_vqa needs languages=en,cn"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        Fox(**arguments)
