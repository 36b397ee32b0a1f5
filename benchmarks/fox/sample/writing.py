"""Writes pages and questions under the file names of the Fox data set."""

import json
import random
import shutil
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from cutscore.benchmarks.fox.sample import questions
from cutscore.benchmarks.fox.sample.layout import Page, compose_page
from cutscore.benchmarks.fox.sample.page_sets import gather_sets
from cutscore.benchmarks.fox.sample.painting import paint_page, with_frames
from cutscore.benchmarks.fox.subtasks import BOTH_LANGUAGES, SUBTASKS

_RECORDS_PER_FILE = 24  # Divides evenly among three colours and among eight pages.
_FRAME_COLORS = ("red", "green", "blue")


def write_sample(folder: Path, seed: int) -> None:
    """Write Fox's 13 JSON files and its image folders. The order of the steps decides what a seed gives."""
    generator = random.Random(str(seed))  # As integers, 1 and -1 are the same seed.
    english, chinese = _write_ocr(folder, "en", generator), _write_ocr(folder, "cn", generator)
    _save_records(folder, "translation", "en", [questions.translation(page, generator) for page in english])
    _save_records(folder, "summary", "en", [questions.summary(page) for page in english])

    illustrated = [
        compose_page(f"figures_{n + 1}.png", "en", generator, figure_count=2) for n in range(_RECORDS_PER_FILE)
    ]
    for page in illustrated:
        _save_image(folder, "caption", page, paint_page(page))
    _save_records(folder, "caption", "en", [questions.caption(page, generator) for page in illustrated])
    _write_sets(folder, english + chinese, generator)


def _write_ocr(folder: Path, language: str, generator: random.Random) -> list[Page]:
    """Write the four OCR sub-tasks of one language, and return their pages."""
    pages = [compose_page(f"{language}_{n + 1}.png", language, generator) for n in range(_RECORDS_PER_FILE)]
    by_color = []
    for index, page in enumerate(pages):
        bodies = generator.sample([section.body for section in page.sections], len(_FRAME_COLORS))
        framed = dict(zip(_FRAME_COLORS, bodies, strict=True))
        color = _FRAME_COLORS[index % len(_FRAME_COLORS)]
        by_color.append(questions.color_ocr(page, framed[color], color))
        image = paint_page(page)
        _save_image(folder, "page_ocr", page, image)
        _save_image(folder, "color_ocr", page, with_frames(image, framed))
    _save_records(folder, "page_ocr", language, [questions.page_ocr(page) for page in pages])
    _save_records(folder, "region_ocr", language, [questions.region_ocr(page, generator) for page in pages])
    _save_records(folder, "line_ocr", language, [questions.line_ocr(page, generator) for page in pages])
    _save_records(folder, "color_ocr", language, by_color)
    return pages


def _write_sets(folder: Path, pages: Sequence[Page], generator: random.Random) -> None:
    """Write the two multi-page sub-tasks, from copies of pages that are written already."""
    copies = folder / SUBTASKS["multi_page_ocr"].folder_in(BOTH_LANGUAGES)
    copies.mkdir()
    for page in pages:
        shutil.copyfile(folder / SUBTASKS["page_ocr"].folder_in(page.language) / page.name, copies / page.name)
    sets = gather_sets(pages, _RECORDS_PER_FILE, generator)
    transcriptions = [questions.multi_page_ocr(each, generator) for each in sets]
    _save_records(folder, "multi_page_ocr", BOTH_LANGUAGES, transcriptions)
    _save_records(folder, "cross_page_vqa", BOTH_LANGUAGES, [questions.cross_page_vqa(each) for each in sets])


def _save_image(folder: Path, subtask: str, page: Page, image: Image.Image) -> None:
    images = folder / SUBTASKS[subtask].folder_in(page.language)
    images.mkdir(parents=True, exist_ok=True)
    image.save(images / page.name, compress_level=1)


def _save_records(folder: Path, subtask: str, language: str, records: Sequence[questions.Record]) -> None:
    file = folder / SUBTASKS[subtask].file_in(language)
    file.write_text(json.dumps(records, ensure_ascii=False, indent=1), encoding="utf-8")
