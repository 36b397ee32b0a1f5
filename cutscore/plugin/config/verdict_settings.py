"""How a run is judged: its gates, its baseline and its allowances. `report` and `merge` read these too."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cutscore.plugin.config.option_values import OptionValues
from cutscore.runs.accepted import open_baseline
from cutscore.runs.run import Run
from cutscore.runs.spending import Prices
from cutscore.verdict.gates import parse_gate


@dataclass(frozen=True, kw_only=True)
class VerdictSettings:
    """The options by which a run is judged."""

    flag_gates: Sequence[str]
    ini_gates: Sequence[str]
    baseline: Path | None
    baseline_is_flag: bool
    min_paired: float
    max_errors: int
    partial: bool
    price: Prices


def verdict_settings(options: OptionValues) -> VerdictSettings:
    """Parses each gate, so that a bad one is refused before any data is loaded."""
    return VerdictSettings(
        flag_gates=[parse_gate(text).text for text in options.gate],
        ini_gates=[parse_gate(text).text for text in options.ini_gate],
        baseline=options.baseline,
        baseline_is_flag="baseline" in options.flags,
        min_paired=options.min_paired,
        max_errors=options.max_errors,
        partial=options.partial,
        price=options.price,
    )


def choose_baseline(settings: VerdictSettings, copy: Run | None, *, can_rescore: bool) -> Run | None:
    """The flag's baseline, or else the `copy` that the run kept of its own, or else the ini's if it exists yet.

    The original of a copy has more examples, but may have to be scored again, which takes the benchmarks' code.
    """
    path = settings.baseline
    is_made = path and path.exists() and (path.is_file() or any(path.iterdir()))
    if not path or not (is_made or settings.baseline_is_flag):
        return copy
    named = open_baseline(path)
    if copy and copy.digest == named.digest:
        return named if can_rescore else copy
    return named if settings.baseline_is_flag or not copy else copy
