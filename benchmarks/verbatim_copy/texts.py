"""Seeded texts of an exact length."""

import datetime
import json
import random
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from cutscore.benchmarks.verbatim_copy.words import WORDS

if TYPE_CHECKING:
    from faker import Faker

_CODE_CHARACTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ0123456789"
_FIRST_DAY = datetime.date(2015, 1, 1)
_DAYS = 3650


def generate(content_type: str, length: int, mean_fragment_length: int | None, rng: random.Random) -> str:
    """Exactly `length` characters, with no white space at either end."""
    if content_type == "mixed":
        return _mixed(length, mean_fragment_length, rng)
    pieces = _PIECES[content_type](rng)
    if mean_fragment_length is not None:
        pieces = _fragments(_at_least(2 * max(length, 2 * mean_fragment_length), pieces), mean_fragment_length, rng)
    text = _at_least(length, pieces)
    return text[: length - 1] + text[length - 1 :].lstrip()[0]


def _mixed(length: int, mean_fragment_length: int | None, rng: random.Random) -> str:
    """A share of each of the four kinds, a line break between them; fewer kinds where four cannot fit."""
    kinds = rng.sample(list(_PIECES), min(len(_PIECES), (length + 1) // 2))
    share, extra = divmod(length - (len(kinds) - 1), len(kinds))
    return "\n".join(
        generate(kind, share + (position < extra), mean_fragment_length, rng) for position, kind in enumerate(kinds)
    )


def _at_least(length: int, pieces: Iterator[str]) -> str:
    text = ""
    while len(text) < length or text[-1].isspace():
        text += next(pieces) if text else next(pieces).lstrip()
    return text


def _fragments(source: str, mean_length: int, rng: random.Random) -> Iterator[str]:
    while True:
        size = rng.randint((mean_length + 1) // 2, mean_length * 3 // 2)
        start = rng.randint(0, len(source) - size)
        yield source[start : start + size]


def _words(rng: random.Random) -> Iterator[str]:
    while True:
        yield " " + " ".join(rng.choices(WORDS, k=16))


def _json(rng: random.Random) -> Iterator[str]:
    fake = _faker(rng)
    separator = "["
    while True:
        address = fake.address().replace("\n", ", ")
        yield separator + json.dumps({"name": fake.name(), "email": fake.email(), "address": address})
        separator = ",\n"


def _csv(rng: random.Random) -> Iterator[str]:
    fake = _faker(rng)
    yield "sku,product,price,date"
    while True:
        product = f"{fake.color_name()} {rng.choice(WORDS)}"
        day = _FIRST_DAY + datetime.timedelta(days=rng.randrange(_DAYS))
        yield f"\n{fake.ean8()},{product},{rng.randrange(100, 100_000) / 100:.2f},{day}"


def _codes(rng: random.Random) -> Iterator[str]:
    while True:
        yield f"\n{uuid.UUID(int=rng.getrandbits(128), version=4)}"
        yield "\n" + "-".join("".join(rng.choices(_CODE_CHARACTERS, k=4)) for _ in range(rng.randint(2, 4)))


def _faker(rng: random.Random) -> "Faker":
    fake = _shared_faker()
    fake.seed_instance(rng.getrandbits(64))
    return fake


@cache
def _shared_faker() -> "Faker":
    from faker import Faker

    return Faker("en_US", use_weighting=False)


_PIECES: dict[str, Callable[[random.Random], Iterator[str]]] = {
    "words": _words,
    "json": _json,
    "csv": _csv,
    "codes": _codes,
}
