"""Spells numbers and dates as a spreadsheet shows them, which is also how it saves them to CSV."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal

from cutscore.data.formats.cells import Cell, InexactNumber, ShownNumber, Unreadable

_PIECE = re.compile(
    r'"[^"]*"|\[[^]]*]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|[#0?.,]*[#0?][#0?.,]*(?:e[+-]0+)?|.', re.IGNORECASE
)
_DIGITS = re.compile(r"(?P<whole>[#0?]*|[#0?]+(?:,[#0?]+)+)(?:\.(?P<part>[#0?]*))?(?:(?P<e>[eE])\+(?P<power>0+))?")
_COLOUR = re.compile(r"\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)]", re.IGNORECASE)
# Excel shows these as each reader's own computer does, so the file does not say how they look.
_LOCAL_DAYS = re.compile(r"mm-dd-yy$|\[\$-(?:F800|x-sysdate)", re.IGNORECASE)
_LOCAL_TIMES = re.compile(r"m/d/yy h:mm$|\[\$-(?:F400|x-systime)", re.IGNORECASE)
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


class _UnknownFormatError(Exception):
    pass


def shown(value: float | datetime.datetime | datetime.time, cell_format: str) -> Cell:
    """The text that Excel shows for a value in this format."""
    try:
        if isinstance(value, int | float):
            return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), cell_format)
        if isinstance(value, datetime.datetime) and _LOCAL_DAYS.match(cell_format):
            return iso_text(value.date())
        return iso_text(value) if _LOCAL_TIMES.match(cell_format) else _moment(value, _sections(cell_format)[0])
    except _UnknownFormatError:
        return unknown_format(cell_format)


def unknown_format(cell_format: str) -> Unreadable:
    return Unreadable(f"has the format {cell_format!r}, which cutscore cannot show; save the sheet as CSV UTF-8")


def iso_text(value: datetime.date | datetime.time) -> str:
    return str(value).removesuffix(" 00:00:00")


def _sections(cell_format: str) -> list[list[str]]:
    """The pieces of the formats for positive numbers, negative ones and zero, as far as they are given."""
    sections: list[list[str]] = [[]]
    for piece in _PIECE.findall(cell_format):
        if piece == ";":
            sections.append([])
        else:
            sections[-1].append(piece)
    return sections


def _literal(piece: str) -> str:
    if piece[0] in '"\\':
        return piece[1:-1] if piece[0] == '"' else piece[1:]
    if piece.startswith("[$"):  # a currency and a locale
        return piece[2:-1].partition("-")[0]
    if piece[0] in "_*" or _COLOUR.fullmatch(piece):  # padding and colour
        return ""
    if len(piece) > 1 or (piece.isascii() and piece.isalnum()):
        raise _UnknownFormatError
    return piece


def _number(value: Decimal, cell_format: str) -> ShownNumber:
    sections = _sections(cell_format)
    if any(piece.startswith(("[<", "[>", "[=")) for section in sections for piece in section):
        raise _UnknownFormatError
    chosen = 0
    if value < 0 and len(sections) > 1:
        chosen = 1
    elif value == 0 and len(sections) > 2:
        chosen = 2
    pieces = sections[chosen]
    size = abs(value).scaleb(2 * pieces.count("%"))
    slots = [piece for piece in pieces if piece[0] in "#0?.," and piece.strip(".,")]
    if len(slots) > 1:
        # A code such as 000-00-0000, whose digits are dealt out from the right.
        if "/" in pieces or "".join(slots).strip("0"):
            raise _UnknownFormatError
        rest = _digits(size, "".join(slots))
        digits = []
        for slot in slots[:0:-1]:
            digits.append(rest[-len(slot) :])
            rest = rest[: -len(slot)]
        digits.append(rest)
    else:
        if slots and "/" in pieces and slots[0][-1] in "?#":
            raise _UnknownFormatError
        digits = [_digits(size, slot) for slot in slots]
    is_rounded = bool(slots) and Decimal("0" + "".join(reversed(digits)).replace(",", "")) != size
    general = format(size.normalize(_EXACT), "f")
    text = "".join(
        digits.pop() if piece in slots else general if piece.lower() in ("general", "@") else _literal(piece)
        for piece in pieces
    )
    # Where only its colour tells a negative number from a positive one, text needs the sign.
    is_unsigned = chosen == 0 or [piece for piece in pieces if not _COLOUR.fullmatch(piece)] == sections[0]
    if value < 0 and is_unsigned and re.search("[1-9]", text):
        text = f"-{text}"
    is_disguised = (chosen == 1 and "(" in text and "-" not in text) or (chosen == 2 and "-" in text)
    return (InexactNumber if is_rounded or is_disguised else ShownNumber)(text)


def _digits(size: Decimal, pattern: str) -> str:
    match = _DIGITS.fullmatch(pattern)
    if match is None or len(pattern) > 100 or (match["e"] and match["whole"] != "0"):
        raise _UnknownFormatError
    decimals = match["part"] or ""
    power = ""
    if match["e"]:
        exponent = Context(prec=len(decimals) + 1, rounding=ROUND_HALF_UP).plus(size).adjusted() if size else 0
        size, power = size.scaleb(-exponent), f"{match['e']}{exponent:+0{len(match['power']) + 1}}"
    whole, _, part = format(size.quantize(Decimal(1).scaleb(-len(decimals)), context=_EXACT), "f").partition(".")
    whole = whole.lstrip("0").zfill(match["whole"].count("0"))
    if "," in match["whole"]:
        whole = re.sub(r"(?<=\d)(?=(?:\d{3})+$)", ",", whole)
    part = part.rstrip("0").ljust(decimals.rfind("0") + 1, "0")
    return f"{whole}.{part}{power}" if part else f"{whole}{power}"


def _moment(value: datetime.datetime | datetime.time, pieces: list[str]) -> str:
    codes = [piece.lower() for piece in pieces]
    twelve_hours = "am/pm" in codes
    hour = (value.hour % 12 or 12) if twelve_hours else value.hour
    # An m next to hours or seconds is minutes, and any other is the month.
    units = [place for place, code in enumerate(codes) if code[0] in "ymdhs"]
    for before, place, after in zip([None, *units], units, [*units[1:], None], strict=False):
        beside = (before is not None and codes[before][0] == "h") or (after is not None and codes[after][0] == "s")
        if codes[place] in ("m", "mm") and beside:
            codes[place] = codes[place].upper()
    numbers = {"h": hour, "M": value.minute, "s": value.second}
    words = {"am/pm": "AM" if value.hour < 12 else "PM"}
    if isinstance(value, datetime.datetime):
        month, day = _MONTHS.split()[value.month - 1], _DAYS.split()[value.weekday()]
        numbers |= {"m": value.month, "d": value.day, "y": value.year % 100}
        words |= {"yyyy": f"{value.year:04}", "mmm": month[:3], "mmmm": month, "ddd": day[:3], "dddd": day}
    for letter, number in numbers.items():
        words |= {letter: str(number), letter * 2: f"{number:02}"}
    return "".join(words.get(code) or _literal(piece) for code, piece in zip(codes, pieces, strict=True))
