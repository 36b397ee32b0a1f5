"""What is asked about a page or a set of pages, and the right answer, as a record in Fox's format."""

import random
from collections.abc import Sequence
from typing import Any

from cutscore.benchmarks.fox.sample.geometry import scaled_point
from cutscore.benchmarks.fox.sample.layout import Page, TextBlock
from cutscore.benchmarks.fox.sample.lettering import line_height
from cutscore.benchmarks.fox.sample.page_sets import PageSet

Record = dict[str, Any]

_TEXT_ONLY = "Keep the line breaks, and reply with the text alone."


def page_ocr(page: Page) -> Record:
    prompt = f"Transcribe this page: the title, then each column from left to right. {_TEXT_ONLY}"
    return _record(page.name, prompt, "\n".join(block.text for block in page.blocks))


def region_ocr(page: Page, generator: random.Random) -> Record:
    body = generator.choice(page.sections).body
    return _record(page.name, f"Transcribe the text in the box {body.box.scaled()}. {_TEXT_ONLY}", body.text)


def line_ocr(page: Page, generator: random.Random) -> Record:
    body = generator.choice(page.sections).body
    index = generator.randrange(len(body.lines) - 1)  # The last line may be a single word.
    point = scaled_point(body.left + 4, body.line_top(index) + line_height(body.size) // 2)
    prompt = f"Transcribe the one line that starts at the point {point}, within its column. Reply with the text alone."
    return _record(page.name, prompt, body.lines[index])


def color_ocr(page: Page, framed: TextBlock, color: str) -> Record:
    return _record(page.name, f"Transcribe the text in the {color} box. {_TEXT_ONLY}", framed.text)


def translation(page: Page, generator: random.Random) -> Record:
    section = generator.choice(page.sections)
    prompt = (
        f"Translate the text in the box {section.body.box.scaled()} into Chinese. Reply with the translation alone."
    )
    return _record(page.name, prompt, section.chinese)


def summary(page: Page) -> Record:
    section = max(page.sections, key=lambda each: len(each.body.text))
    prompt = (
        f"Summarize the text in the box {section.body.box.scaled()} in one short sentence: "
        "what was done, where, and with what result."
    )
    return _record(page.name, prompt, section.summary)


def caption(page: Page, generator: random.Random) -> Record:
    figure = generator.choice(page.figures)
    prompt = f"Write a one-sentence caption for the figure in the box {figure.box.scaled()}, with counts and colors."
    return _record(page.name, prompt, figure.caption)


def multi_page_ocr(page_set: PageSet, generator: random.Random) -> Record:
    bodies = [generator.choice(page.sections).body for page, _ in page_set]
    prompt = (
        f"Transcribe the text in one box on each page.\n{_list_boxes(bodies)}\n"
        f'Begin the text of each box on a new line with "Page N: ", where N is its page. {_TEXT_ONLY}'
    )
    label = "\n".join(f"Page {number}: {body.text}" for number, body in enumerate(bodies, 1))
    return _record([page.name for page, _ in page_set], prompt, label)


def cross_page_vqa(page_set: PageSet) -> Record:
    bodies = [body for _, body in page_set]
    prompt = f"Here is one box on each page.\n{_list_boxes(bodies)}\nWhich page's box holds the most characters?"
    fullest = max(bodies, key=lambda body: len(body.text))
    return _record([page.name for page, _ in page_set], prompt, f"Page {bodies.index(fullest) + 1}")


def _record(image: str | list[str], prompt: str, label: str) -> Record:
    turns = [{"from": "human", "value": f"<image>\n{prompt}"}, {"from": "gpt", "value": label}]
    return {"image": image, "conversations": turns}


def _list_boxes(bodies: Sequence[TextBlock]) -> str:
    return "\n".join(f"{number}: {body.box.scaled()}" for number, body in enumerate(bodies, 1))
