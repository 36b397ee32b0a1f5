"""Fills the templates of data/phrases.toml, in English and Chinese at once."""

import random
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

Language = Literal["en", "cn"]


@dataclass(frozen=True)
class Phrase:
    en: str
    cn: str

    def text(self, language: Language) -> str:
        return self.en if language == "en" else self.cn


@dataclass(frozen=True)
class Story:
    heading: Phrase
    lead: Phrase
    details: Sequence[Phrase]
    outcome: Phrase
    summary: str
    """In English. It draws on the lead and the outcome alone, so it holds however many details are told."""

    def paragraph(self, details: int) -> Phrase:
        sentences = [self.lead, *self.details[:details], self.outcome]
        return Phrase(" ".join(each.en for each in sentences), "".join(each.cn for each in sentences))


def invent_title(generator: random.Random) -> Phrase:
    return _fill(generator.choice(_phrases()["titles"]), _choose_slots(generator))


def invent_stories(generator: random.Random) -> list[Story]:
    """One story on each topic, in a random order. No two of them share a template."""
    topics, asides = _phrases()["topics"], _phrases()["details"]
    stories = []
    for topic, aside in zip(generator.sample(topics, len(topics)), generator.sample(asides, len(topics)), strict=True):
        slots = _choose_slots(generator)
        details = [*generator.sample(topic["details"], 3), aside]
        generator.shuffle(details)
        stories.append(
            Story(
                heading=_fill(generator.choice(topic["headings"]), slots),
                lead=_fill(topic["lead"], slots),
                details=[_fill(detail, _choose_slots(generator)) for detail in details],
                outcome=_fill(topic["outcome"], slots),
                summary=topic["summary"].format_map({name: slot.en for name, slot in slots.items()}),
            )
        )
    return stories


@cache
def _phrases() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("data/phrases.toml").read_text(encoding="utf-8"))


def _choose_slots(generator: random.Random) -> dict[str, Phrase]:
    numbers = {name: str(generator.randint(*limits)) for name, limits in _phrases()["numbers"].items()}
    words = {name: _split(generator.choice(choices)) for name, choices in _phrases()["words"].items()}
    return words | {name: Phrase(number, number) for name, number in numbers.items()}


def _split(both: str) -> Phrase:
    return Phrase(*both.split(" | "))


def _fill(both: str, slots: dict[str, Phrase]) -> Phrase:
    template = _split(both)
    return Phrase(
        template.en.format_map({name: slot.en for name, slot in slots.items()}),
        template.cn.format_map({name: slot.cn for name, slot in slots.items()}),
    )
