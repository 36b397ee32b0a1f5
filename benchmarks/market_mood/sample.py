"""Invents market days in the schema of the NIFTY dataset. The tone of a day's headlines is a noisy sign of its move.

Prices are whole cents and moves whole basis points, so that every machine writes the same files.
"""

import json
import random
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count, islice
from pathlib import Path

_SPLIT_SIZES = {"train": 300, "valid": 100, "test": 100}
_PRICE_COLUMNS = "date,open,high,low,close,volume,pct_change"
_DAYS_OF_PRICES = 8
_POINTS_PER_HEADLINE = 40
_NEUTRAL_POINTS = 50

_SECTORS = ("Bank", "Chip", "Energy", "Retail", "Airline", "Drug", "Software", "Steel", "Auto", "Housing")
_HEADLINES_BY_TONE = {
    1: (
        "{} Earnings Beat Forecasts",
        "{} Orders Hit a Record",
        "{} Firms Lift Their Outlook",
        "Trade Deal Brightens Prospects for {} Companies",
        "{} Hiring Picks Up as Demand Returns",
    ),
    -1: (
        "{} Profits Miss Estimates",
        "{} Orders Dry Up",
        "{} Firms Warn of a Weak Quarter",
        "New Tariffs Threaten {} Companies",
        "{} Layoffs Spread as Defaults Mount",
    ),
    0: (
        "{} Executives Gather for Annual Meeting",
        "{} Group Names a New Chair",
        "{} Results Are Due Next Month",
        "{} Association Moves Its Offices",
        "A Short History of the {} Business",
    ),
}


def write_sample(folder: Path) -> None:
    rows = _rows(random.Random(0))
    for split, size in _SPLIT_SIZES.items():
        lines = (json.dumps(row) + "\n" for row in islice(rows, size))
        (folder / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")


def _rows(rng: random.Random) -> Iterator[dict[str, object]]:
    calendar = (date(2031, 1, 1) + timedelta(days) for days in count())
    prices: list[str] = []
    close = 40_000
    for day in (day for day in calendar if day.weekday() < 5):
        tones = [rng.choice((-1, 0, 1)) for _ in range(6)]
        points = _POINTS_PER_HEADLINE * sum(tones) + sum(rng.randint(-50, 50) for _ in range(3))
        sectors = rng.sample(_SECTORS, len(tones))
        news = "\n".join(rng.choice(_HEADLINES_BY_TONE[tone]).format(sectors.pop()) for tone in tones)
        if len(prices) >= _DAYS_OF_PRICES:
            label = "Neutral" if abs(points) <= _NEUTRAL_POINTS else "Rise" if points > 0 else "Fall"
            evidence = "\n".join([_PRICE_COLUMNS, *prices[-_DAYS_OF_PRICES:], news])
            yield {
                "id": f"sample_{len(prices) - _DAYS_OF_PRICES}",
                "date": day.isoformat(),
                "context": _PRICE_COLUMNS,
                "news": news,
                "conversations": [
                    {"role": "user", "value": f"Forecast the move.\nContext:{evidence}\nAnswer:"},
                    {"role": "assistant", "value": f"{label}\n{points / 10_000}"},
                ],
                "label": label,
                "pct_change": points / 10_000,
            }
        opening, close = close + rng.randint(-60, 60), (close * (10_000 + points) + 5_000) // 10_000
        high, low = max(opening, close) + rng.randint(0, 120), min(opening, close) - rng.randint(0, 120)
        dollars = ",".join(f"{cents / 100:.2f}" for cents in (opening, high, low, close))
        prices.append(f"{day},{dollars},{rng.randint(500, 1200) * 100_000},{points / 10_000:.4f}")
