"""Writes pages and questions under the file names, and in the record format, of the Fox data set."""

import json
import random
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from cutscore.benchmarks.fox.sample import questions
from cutscore.benchmarks.fox.sample.layout import Page, compose_page
from cutscore.benchmarks.fox.sample.page_sets import gather_sets
from cutscore.benchmarks.fox.sample.painting import paint_page, with_frames
from cutscore.benchmarks.fox.sample.prose import Language

_RECORDS_PER_FILE = 24  # Divides evenly among three colours and among eight pages.
_FRAME_COLORS = ("red", "green", "blue")


class SampleWriter:
    """Writes Fox's 13 JSON files and its image folders into a folder."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder = folder
        self._generator = random.Random(str(seed))  # As integers, 1 and -1 are the same seed.

    def write(self) -> None:
        english, chinese = self._write_ocr("en"), self._write_ocr("cn")
        self._save_records("en_box_translation", (questions.translation(page, self._generator) for page in english))
        self._save_records("en_box_summary", map(questions.summary, english))
        self._write_captions()
        self._write_sets(english + chinese)

    def _write_ocr(self, language: Language) -> list[Page]:
        generator = self._generator
        pages = [compose_page(f"{language}_{n + 1}.png", language, generator) for n in range(_RECORDS_PER_FILE)]
        by_color = []
        for index, page in enumerate(pages):
            bodies = generator.sample([section.body for section in page.sections], len(_FRAME_COLORS))
            framed = dict(zip(_FRAME_COLORS, bodies, strict=True))
            by_color.append(questions.color_ocr(page, framed, _FRAME_COLORS[index % len(_FRAME_COLORS)]))
            image = paint_page(page)
            self._save_image(f"{language}_pdf_png", page, image)
            frames = {color: body.box for color, body in framed.items()}
            self._save_image(f"{language}_pdf_png_onbox", page, with_frames(image, frames))
        self._save_records(f"{language}_page_ocr", map(questions.page_ocr, pages))
        self._save_records(f"{language}_box_ocr", (questions.region_ocr(page, generator) for page in pages))
        self._save_records(f"{language}_line_ocr", (questions.line_ocr(page, generator) for page in pages))
        self._save_records(f"{language}_onbox_ocr", by_color)
        return pages

    def _write_captions(self) -> None:
        generator = self._generator
        pages = [
            compose_page(f"figures_{n + 1}.png", "en", generator, figure_count=2) for n in range(_RECORDS_PER_FILE)
        ]
        for page in pages:
            self._save_image("en_pdf_png_render_laioncoco", page, paint_page(page))
        self._save_records("en_page_indoc_caption", (questions.caption(page, generator) for page in pages))

    def _write_sets(self, pages: Sequence[Page]) -> None:
        generator = self._generator
        sets = gather_sets(pages, _RECORDS_PER_FILE, generator)
        for page in pages:
            original = self._path(f"{page.language}_pdf_png", page.name)
            shutil.copyfile(original, self._path("pdfpng_encn_multi_8page", page.name))
        self._save_records("encn-multi-8page-box-ocr", (questions.multi_page_ocr(each, generator) for each in sets))
        self._save_records("encn-multi-8page-cross-vqa", map(questions.cross_page_vqa, sets))

    def _save_image(self, subfolder: str, page: Page, image: Image.Image) -> None:
        image.save(self._path(subfolder, page.name), compress_level=1)

    def _save_records(self, stem: str, asked: Iterable[questions.PageQuestion]) -> None:
        records = [
            {
                "image": question.image,
                "conversations": [
                    {"from": "human", "value": f"<image>\n{question.prompt}"},
                    {"from": "gpt", "value": question.label},
                ],
            }
            for question in asked
        ]
        self._path(f"{stem}.json").write_text(json.dumps(records, ensure_ascii=False, indent=1), encoding="utf-8")

    def _path(self, *parts: str) -> Path:
        path = self._folder.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path
