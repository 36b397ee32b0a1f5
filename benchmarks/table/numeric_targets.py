"""Checks that each target is a number that can be read in only one way."""

from collections.abc import Sequence
from dataclasses import replace

from cutscore import InputError
from cutscore.benchmarks.table.reading import Record
from cutscore.benchmarks.tabular.cells import Number
from cutscore.metrics.numbers import DecimalMark, is_bare_number, number_in

_SWAPPED_MARKS = str.maketrans(".,", ",.")


def with_numeric_targets(records: Sequence[Record], decimal_mark: DecimalMark | None) -> list[Record]:
    for record in records:
        if not is_bare_number(record.target):
            raise InputError(
                f"{record.place} has the target {record.target[:40]!r}, but reward=numeric needs a plain number"
            )
    if decimal_mark is None:
        _refuse_ambiguous([record for record in records if not isinstance(record.target, Number)])
    # A cell held as a number was spelt with a point, and will be read with the chosen mark.
    return [
        replace(record, target=record.target.translate(_SWAPPED_MARKS))
        if decimal_mark == "," and isinstance(record.target, Number)
        else record
        for record in records
    ]


def _refuse_ambiguous(records: Sequence[Record]) -> None:
    """A point is taken for the decimal mark, unless a comma in some target puts that in doubt."""
    commas = any(record.target.rfind(",") > record.target.rfind(".") for record in records)
    for record in records if commas else ():
        if number_in(record.target, ".") != number_in(record.target, ","):
            raise InputError(
                f"{record.place} has the target {record.target!r}, whose mark may be a decimal one or may group "
                'thousands; set the argument decimal_mark to "." or ","'
            )
