"""Fills the templates of data/phrases.toml, in English and Chinese at once."""

import random
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Phrase = Mapping[str, str]
"""One text in both languages, under `en` and `cn`."""

_TEMPLATES = tomllib.loads((Path(__file__).parent / "data" / "phrases.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Story:
    heading: Phrase
    lead: Phrase
    details: Sequence[Phrase]
    outcome: Phrase
    summary: str
    """In English. It draws on the lead and the outcome alone, so it holds however many details are told."""

    def paragraph(self, details: int, language: str) -> str:
        sentences = [self.lead, *self.details[:details], self.outcome]
        return (" " if language == "en" else "").join(sentence[language] for sentence in sentences)


def invent_title(generator: random.Random) -> Phrase:
    return _fill(generator.choice(_TEMPLATES["titles"]), _choose_slots(generator))


def invent_stories(generator: random.Random) -> list[Story]:
    """One story on each topic, in a random order. No two of them share a template."""
    topics, asides = _TEMPLATES["topics"], _TEMPLATES["details"]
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
                summary=topic["summary"].format_map(slots["en"]),
            )
        )
    return stories


def _choose_slots(generator: random.Random) -> dict[str, dict[str, str]]:
    """For each language, the number or word that fills each slot of a template."""
    english = {name: str(generator.randint(*limits)) for name, limits in _TEMPLATES["numbers"].items()}
    chinese = dict(english)
    for name, choices in _TEMPLATES["words"].items():
        english[name], chinese[name] = generator.choice(choices).split(" | ")
    return {"en": english, "cn": chinese}


def _fill(template: str, slots: dict[str, dict[str, str]]) -> Phrase:
    english, chinese = template.split(" | ")
    return {"en": english.format_map(slots["en"]), "cn": chinese.format_map(slots["cn"])}
