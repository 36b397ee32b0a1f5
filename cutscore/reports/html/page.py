"""Fills the templates of a page that needs no other file, and whose policy lets it load none."""

import base64
import hashlib
import math
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from cutscore.core.escaping import one_line, printable
from cutscore.core.plurals import counted
from cutscore.reports import findings, rows, wording
from cutscore.stats.intervals import Estimate

if TYPE_CHECKING:
    from jinja2 import Environment

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(template: str, *, links_pictures: bool = False, **context: object) -> str:
    """A whole page. With `links_pictures`, it may show pictures from its own disk or server."""
    style = (_TEMPLATES / "page.css").read_text(encoding="utf-8")
    script = (_TEMPLATES / "cases.js").read_text(encoding="utf-8")
    pictures = "data: file: 'self'" if links_pictures else "data:"
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src {pictures}; style-src {_source(style)}; "
        f"script-src {_source(script)}; require-trusted-types-for 'script'"
    )
    return printable(_environment().get_template(template).render(context, style=style, script=script, policy=policy))


@lru_cache(maxsize=1024)
def link_name(text: str) -> str:
    """A name as both the links and the cases spell it."""
    return printable(wording.clipped(text, 2 * wording.NAME_LIMIT))


def _cases_link(**filters: str | None) -> str:
    return "#cases?" + urlencode({key: link_name(value) for key, value in filters.items() if value is not None})


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _mark(estimate: Estimate | None, bounds: tuple[float, float]) -> list[str]:
    """Where a chart draws the value and the ends of its interval; nothing unless it and its range are finite."""
    if estimate is None or not math.isfinite(estimate.value + bounds[1]):
        return []
    points = (estimate.value, estimate.low, estimate.high)
    return [f"{rows.share_of(point if math.isfinite(point) else estimate.value, bounds):.1%}" for point in points]


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # A template is compiled for one use, so folding its constants costs more than it saves.
        optimized=False,
    )
    environment.globals |= {
        "wording": wording,
        "findings": findings,
        "rows": rows,
        "counted": counted,
        "mark": _mark,
        "cases_link": _cases_link,
    }
    environment.filters["name"] = lambda text: one_line(text, wording.NAME_LIMIT)
    environment.filters["answer"] = lambda text: (
        wording.NO_ANSWER if text is None else one_line(text, wording.NAME_LIMIT)
    )
    environment.filters["sentence"] = lambda text: one_line(text, wording.SENTENCE_LIMIT)
    return environment
