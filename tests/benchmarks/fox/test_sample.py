import hashlib
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from cutscore.benchmarks.fox.sample.figures import COLORS, FIGURE_HEIGHT, invent_figure
from cutscore.benchmarks.fox.sample.geometry import PAGE_HEIGHT, PAGE_WIDTH, Box
from cutscore.benchmarks.fox.sample.layout import compose_page
from cutscore.benchmarks.fox.sample.lettering import draw_text, line_height, text_width, wrap
from cutscore.benchmarks.fox.sample.painting import paint_page
from cutscore.benchmarks.fox.sample.prose import invent_stories
from cutscore.benchmarks.fox.sample.questions import page_ocr
from cutscore.benchmarks.fox.sample.writing import write_sample
from tests.benchmarks.fox.layouts import IMAGE_FOLDERS

NUMBER_WORDS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
ORDINAL_WORDS = ["first", "second", "third", "fourth", "fifth", "sixth"]
generators = st.integers(0, 10**9).map(random.Random)
languages = st.sampled_from(["en", "cn"])


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fox-sample")
    write_sample(folder, 42)
    return folder


def records(sample, stem):
    """Each record's image paths, prompt and label."""
    for record in json.loads((sample / f"{stem}.json").read_text(encoding="utf-8")):
        human, gpt = record["conversations"]
        assert (human["from"], gpt["from"]) == ("human", "gpt")
        names = record["image"] if "multi" in stem else [record["image"]]
        yield [sample / IMAGE_FOLDERS[stem] / name for name in names], human["value"], gpt["value"]


def pixel_coordinates(prompt):
    return [
        [round(value * (PAGE_WIDTH, PAGE_HEIGHT)[axis % 2] / 1000) for axis, value in enumerate(json.loads(found))]
        for found in re.findall(r"\[[\d, ]+\]", prompt)
    ]


def ink(image):
    """The marks on an image, without its margins, in 16 greys."""
    grey = ImageOps.invert(image.convert("L")).point(lambda level: round(level / 17))
    return grey.crop(grey.getbbox())


def lettered(text, size):
    lines = text.split("\n")
    image = Image.new("L", (PAGE_WIDTH, line_height(size) * len(lines)), 255)
    for index, line in enumerate(lines):
        draw_text(image, line, size, 10, index * line_height(size))
    return image


def shows(image, text):
    marks = ink(image)
    return any(marks == ink(lettered(text, size)) for size in range(15, 22))


def numbers(text):
    return set(re.findall(r"\d+", text))


def digests(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def test_the_folder_has_foxs_layout(sample):
    assert {path.name for path in sample.iterdir()} == {f"{stem}.json" for stem in IMAGE_FOLDERS} | {
        *IMAGE_FOLDERS.values()
    }


@pytest.mark.parametrize("stem", IMAGE_FOLDERS)
def test_each_file_has_24_whole_records(sample, stem):
    found = list(records(sample, stem))
    assert len({(*paths, prompt) for paths, prompt, _ in found}) == len(found) == 24
    for paths, prompt, label in found:
        assert prompt.startswith("<image>\n")
        assert label not in prompt
        assert label == label.strip()
        assert len(set(paths)) == (8 if "multi" in stem else 1)
        for path in paths:
            with Image.open(path) as image:
                assert image.size == (768, 1024)


@pytest.mark.parametrize("stem", [stem for stem in IMAGE_FOLDERS if "ocr" in stem or "box" in stem])
def test_labels_do_not_repeat_and_are_in_the_files_language(sample, stem):
    labels = [label for _, _, label in records(sample, stem)]
    assert len(set(labels)) >= (20 if "line" in stem else 24)  # A short line may have no slot in it.
    assert {label.isascii() for label in labels} == {stem.startswith("en_") and "translation" not in stem}


@pytest.mark.parametrize(
    "stem", ["en_box_ocr", "cn_box_ocr", pytest.param("encn-multi-8page-box-ocr", marks=pytest.mark.slow)]
)
def test_a_box_holds_its_label_and_nothing_else(sample, stem):
    for paths, prompt, label in records(sample, stem):
        texts = re.split(r"\n?Page \d: ", label)[1:] or [label]
        for path, box, text in zip(paths, pixel_coordinates(prompt), texts, strict=True):
            with Image.open(path) as page:
                assert shows(page.crop(box), text)


@pytest.mark.parametrize("stem", ["en_line_ocr", "cn_line_ocr"])
def test_a_point_is_at_the_left_end_of_its_line(sample, stem):
    for (path,), prompt, label in records(sample, stem):
        ((x, y),) = pixel_coordinates(prompt)
        with Image.open(path) as page:
            assert any(
                ink(page.crop((x - 8, y - size * 3 // 4, x + text_width(label, size) + 12, y + size * 3 // 4)))
                == ink(lettered(label, size))
                for size in range(15, 22)
            )


@pytest.mark.parametrize("stem", ["en_onbox_ocr", "cn_onbox_ocr"])
def test_the_named_colour_frames_the_label(sample, stem):
    asked = Counter()
    for (path,), prompt, label in records(sample, stem):
        (color,) = re.findall(r"the (\w+) box", prompt)
        asked[color] += 1
        with Image.open(path) as page:
            assert {COLORS["red"], COLORS["green"], COLORS["blue"]} <= {c for _, c in page.convert("RGB").getcolors()}
            rows, columns = np.nonzero(np.asarray(page) == page.palette.colors[COLORS[color]])
            assert shows(page.crop((columns.min() + 3, rows.min() + 3, columns.max() - 2, rows.max() - 2)), label)
    assert asked == {"red": 8, "green": 8, "blue": 8}


def paragraph_in(sample, path, box):
    """The lines of the page's own label that a box shows."""
    stem = f"{path.name[:2]}_page_ocr"
    (lines,) = [label.split("\n") for paths, _, label in records(sample, stem) if paths[0].name == path.name]
    with Image.open(path) as page:
        marks = ink(page.crop(box))
    height = box[3] - box[1]
    for size in range(15, 22):
        count = round(height / line_height(size))
        for first in range(len(lines)):
            run = lines[first : first + count]
            fits = abs(max(text_width(line, size) for line in run) - (box[2] - box[0] - 10)) <= 1
            if fits and marks == ink(lettered("\n".join(run), size)):
                return "\n".join(run)
    raise AssertionError(f"{box} on {path.name} shows no run of lines from the page's label")


def test_translations_and_summaries_are_of_the_boxed_paragraph(sample):
    for (path,), prompt, label in records(sample, "en_box_translation"):
        source = numbers(paragraph_in(sample, path, *pixel_coordinates(prompt)))
        assert source <= numbers(label) <= source | numbers(" ".join(re.findall(r"\d+月", label)))
    for (path,), prompt, label in records(sample, "en_box_summary"):
        source = paragraph_in(sample, path, *pixel_coordinates(prompt))
        assert set(re.findall(r"(?<= )[A-Z]\w+|\d+", label)) <= set(re.findall(r"\w+", source))
        assert len(label) < len(source) / 2


@pytest.mark.slow
def test_the_cross_page_answer_is_clear_and_cannot_be_guessed_from_the_prompt(sample):
    answers, ranks_by_area = Counter(), Counter()
    for paths, prompt, label in records(sample, "encn-multi-8page-cross-vqa"):
        assert Counter(path.name[:2] for path in paths) == {"en": 4, "cn": 4}
        boxes = pixel_coordinates(prompt)
        texts = [paragraph_in(sample, path, box) for path, box in zip(paths, boxes, strict=True)]
        winner = int(label.removeprefix("Page ")) - 1
        for counts in ([len(text) for text in texts], [len("".join(text.split())) for text in texts]):
            assert counts.pop(winner) >= 1.2 * max(counts)
        answers[label] += 1
        ranks_by_area[sum(Box(*box).area > Box(*boxes[winner]).area for box in boxes)] += 1
    assert answers == {f"Page {number}": 3 for number in range(1, 9)}
    assert max(ranks_by_area.values()) <= 4  # Three each, but for rounding to the scale of 1,000.


def test_a_caption_names_the_colours_in_its_box(sample):
    for (path,), prompt, label in records(sample, "en_page_indoc_caption"):
        with Image.open(path) as page:
            areas = {rgb: area for area, rgb in page.crop(*pixel_coordinates(prompt)).convert("RGB").getcolors()}
        drawn = sorted((name for name in COLORS if COLORS[name] in areas), key=lambda name: -areas[COLORS[name]])
        if "pie" in label:
            assert (NUMBER_WORDS[label.split()[4]], label.split()[7]) == (len(drawn), drawn[0])
        else:
            assert set(drawn) == set(label.split()) & set(COLORS)


@given(generators)
def test_a_caption_counts_the_shapes_and_finds_the_tallest_bar(generator):
    box = Box(0, 0, 200, FIGURE_HEIGHT)
    figure = invent_figure(box, generator)
    words = figure.caption.lower().split()
    assert sum(NUMBER_WORDS.get(word, 0) for word in words) == len(figure.shapes)
    assert all(0 < x < box.right and 0 < y < box.bottom for shape in figure.shapes for x, y in shape.corners)
    highest = min(figure.shapes, key=lambda shape: min(y for _, y in shape.corners))
    if "bars," in words:
        assert sorted(figure.shapes, key=lambda shape: shape.corners).index(highest) == ORDINAL_WORDS.index(words[-4])
    elif "above" in words:
        assert highest.color == words[1]
    else:
        assert "pie" in words


@given(generators, languages, st.sampled_from([0, 2]))
def test_a_page_is_in_reading_order_with_nothing_overlapping_or_cut_off(generator, language, figure_count):
    page = compose_page("page.png", language, generator, figure_count)
    corners = [(block.left, block.top) for block in page.blocks]
    assert corners == sorted(corners)
    assert len({left for left, _ in corners}) in (2, 3)
    assert len(page.figures) == figure_count
    boxes = [each.box for each in (*page.blocks, *page.figures)]
    assert all(0 < box.left < box.right < PAGE_WIDTH and 0 < box.top < box.bottom < PAGE_HEIGHT for box in boxes)
    for a, b in combinations(boxes, 2):
        assert a.right < b.left or b.right < a.left or a.bottom < b.top or b.bottom < a.top


@pytest.mark.parametrize("language", ["en", "cn"])
def test_a_pages_label_is_all_that_is_drawn_but_the_rule_under_the_title(language):
    page = compose_page("page.png", language, random.Random(1))
    image = paint_page(page).convert("L")
    unread = page_ocr(page)["conversations"][1]["value"].split("\n")
    for block in sorted(page.blocks, key=lambda block: (block.left, block.top)):
        text, unread = "\n".join(unread[: len(block.lines)]), unread[len(block.lines) :]
        assert ink(image.crop(block.box)) == ink(lettered(text, block.size))
        image.paste(255, block.box)
    assert unread == []
    assert ink(image).height == 2


@given(generators, languages, st.integers(190, 700))
def test_wrapping_keeps_every_word_and_number_whole(generator, language, width):
    text = invent_stories(generator)[0].paragraph(4, language)
    lines = wrap(text, 18, width)
    assert (" " if language == "en" else "").join(lines) == text
    assert numbers("\n".join(lines)) == numbers(text)
    assert all(0 < text_width(line, 18) <= width and line[0] not in "，。%" for line in lines)


def test_both_halves_of_every_template_have_the_same_slots():
    templates = re.findall(r'"([^"|\n]+) \| ([^"\n]+)"', phrases())
    assert len(templates) == phrases().count("|")
    for english, chinese in templates:
        assert sorted(re.findall(r"\{\w+\}", english)) == sorted(re.findall(r"\{\w+\}", chinese))


def phrases():
    return files("cutscore.benchmarks.fox.sample").joinpath("data/phrases.toml").read_text(encoding="utf-8")


def test_the_font_has_every_character():
    missing_glyph = ink(lettered("\N{SNOWMAN}", 20))
    assert missing_glyph == ink(lettered("龘", 20))
    characters = set(phrases() + "0123456789") - set(" \n")
    assert [each for each in characters if ink(lettered(each, 20)) == missing_glyph] == []


@pytest.mark.slow
def test_another_process_writes_the_same_bytes(sample, tmp_path):
    program = (
        "import pathlib, sys; from cutscore.benchmarks.fox.sample.writing import write_sample;"
        "write_sample(pathlib.Path(sys.argv[1]), 42)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert digests(tmp_path) == digests(sample)


@pytest.mark.slow
def test_another_seed_shares_no_file(sample, tmp_path):
    write_sample(tmp_path, -42)
    assert not set(digests(tmp_path).values()) & set(digests(sample).values())
