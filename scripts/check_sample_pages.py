"""Has an independent OCR engine read fox's sample pages, to show that they are legible and their coordinates right.

It sees only the files that a model's prompts are made from. A region is cropped by the box in its prompt, a line by
following the ink from its point, and a coloured box by finding that colour. It needs Debian's tesseract-ocr and
tesseract-ocr-chi-sim, and exits with 1 if a mean similarity is below 0.95:

    python scripts/check_sample_pages.py [SEED]
"""

import json
import os
import re
import subprocess
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps
from rapidfuzz.distance import Levenshtein

from cutscore.benchmarks.fox.sample.writing import write_sample

TARGET = 0.95
ENLARGEMENT = 2  # Tesseract is trained on scans, whose letters are larger than a screen's.


@dataclass(frozen=True)
class Crop:
    subtask: str
    language: str
    image: Image.Image
    label: str


def crop_box(page: Image.Image, box: list[int]) -> Image.Image:
    left, top, right, bottom = (round(value * page.size[axis % 2] / 1000) for axis, value in enumerate(box))
    return page.crop((left, top, right, bottom))


def crop_line(page: Image.Image, point: list[int]) -> Image.Image:
    x, y = (round(value * extent / 1000) for value, extent in zip(point, page.size, strict=True))
    ink = np.asarray(page.convert("L")) < 255
    right = x
    while ink[y - 8 : y + 8, right : right + 24].any():  # Wider than a space, narrower than the gap between columns.
        right += 1
    rows = ink[:, x - 8 : right].any(axis=1)
    return page.crop((x - 8, y - int(rows[y::-1].argmin()), right + 2, y + int(rows[y:].argmin())))


def crop_color(page: Image.Image, color: str) -> Image.Image:
    pixels = np.asarray(page).astype(int)
    channel = ("red", "green", "blue").index(color)
    rows, columns = np.nonzero(pixels[..., channel] - np.delete(pixels, channel, axis=2).max(axis=2) > 60)
    return ImageOps.crop(page.crop((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)), 3)


def crops(folder: Path) -> Iterator[Crop]:
    def records(stem: str) -> list[tuple]:
        loaded = json.loads((folder / f"{stem}.json").read_text(encoding="utf-8"))
        return [(record["image"], *(turn["value"] for turn in record["conversations"])) for record in loaded]

    def page(subfolder: str, name: str) -> Image.Image:
        return Image.open(folder / subfolder / name).convert("RGB")

    def coordinates(prompt: str) -> list[list[int]]:
        return [json.loads(found) for found in re.findall(r"\[[\d, ]+\]", prompt)]

    for language in ("en", "cn"):
        for subtask, stem, crop in (("region_ocr", "box_ocr", crop_box), ("line_ocr", "line_ocr", crop_line)):
            for name, prompt, label in records(f"{language}_{stem}"):
                yield Crop(subtask, language, crop(page(f"{language}_pdf_png", name), *coordinates(prompt)), label)
        for name, prompt, label in records(f"{language}_onbox_ocr"):
            (color,) = re.findall(r"\b(red|green|blue)\b", prompt)
            yield Crop("color_ocr", language, crop_color(page(f"{language}_pdf_png_onbox", name), color), label)
    for names, prompt, label in records("encn-multi-8page-box-ocr"):
        for name, box, text in zip(names, coordinates(prompt), re.split(r"\n?Page \d: ", label)[1:], strict=True):
            yield Crop("multi_page_ocr", name[:2], crop_box(page("pdfpng_encn_multi_8page", name), box), text)


def read(crop: Crop) -> str:
    enlarged = ImageOps.scale(crop.image.convert("L"), ENLARGEMENT, Image.Resampling.LANCZOS)
    png = BytesIO()
    ImageOps.expand(enlarged, 20, fill=255).save(png, "PNG")
    language = {"en": "eng", "cn": "chi_sim"}[crop.language]
    segmentation = "7" if crop.subtask == "line_ocr" else "6"  # One line, or one block.
    command = ["tesseract", "stdin", "stdout", "-l", language, "--psm", segmentation]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(
        command, input=png.getvalue(), capture_output=True, check=True, env=environment
    ).stdout.decode()


def normalized(text: str, language: str) -> str:
    """Tesseract puts spaces between Chinese characters, and often writes a full-width comma as a plain one."""
    return (" " if language == "en" else "").join(unicodedata.normalize("NFKC", text).split())


def main(seed: int) -> int:
    scores = defaultdict(list)
    with TemporaryDirectory() as folder:
        write_sample(Path(folder), seed)
        for crop in crops(Path(folder)):
            pair = (normalized(text, crop.language) for text in (read(crop), crop.label))
            scores[crop.subtask, crop.language].append(Levenshtein.normalized_similarity(*pair))
    print(f"subtask         language  crops    mean  lowest  below {TARGET}")
    for (subtask, language), values in sorted(scores.items()):
        below = sum(value < TARGET for value in values)
        print(f"{subtask:16}{language:8}{len(values):7}{mean(values):8.3f}{min(values):8.3f}{below:12}")
    return int(any(mean(values) < TARGET for values in scores.values()))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 42))
