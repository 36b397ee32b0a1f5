import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from cutscore import InputError
from cutscore.benchmarks.mnist_adversarial.digits import Digit, read_digits

PIXELS = bytes(index % 251 for index in range(784))


def row(label=7, is_adversarial=1, name="pixel_{}", **changes):
    pixels = {name.format(index): value for index, value in enumerate(PIXELS)}
    return {"label": label, **pixels, "is_adversarial": is_adversarial} | changes


def saved(file, rows):
    if file.suffix == ".parquet":
        parquet.write_table(pa.Table.from_pylist(rows), file)
    elif file.suffix == ".jsonl":
        file.write_text("\n".join(json.dumps(cells, sort_keys=True) for cells in rows))
    else:
        file.write_text("\n".join(";".join(map(str, cells)) for cells in [rows[0], *map(dict.values, rows)]))
    return file


@pytest.mark.parametrize(
    ("suffix", "cells"),
    [
        ("parquet", row()),
        ("parquet", row(7.0, True, pixel_3=2.6)),
        ("parquet", row(name="{0}x{0}")),
        ("parquet", row(remark="x", top5=1)),
        ("jsonl", row()),
        ("csv", row("7", "TRUE", name="{}")),
    ],
)
def test_each_format_gives_the_same_digit(tmp_path, suffix, cells):
    files = [saved(tmp_path / f"{name}.{suffix}", [cells]) for name in "ab"]
    assert read_digits(files) == [Digit(position=place, kind="adversarial", value=7, pixels=PIXELS) for place in (1, 2)]


@pytest.mark.parametrize(("suffix", "place"), [("parquet", "row 2"), ("jsonl", "line 2")])
@pytest.mark.parametrize(
    ("column", "value"),
    [("label", 10), ("label", 1.5), ("is_adversarial", 2), ("pixel_9", 256), ("pixel_9", -1), ("pixel_9", None)],
)
def test_a_fault_names_file_row_and_column(tmp_path, suffix, place, column, value):
    with pytest.raises(InputError, match=rf"d\.{suffix}: in {place}, the column '{column}' holds '{value}', not a"):
        read_digits([saved(tmp_path / f"d.{suffix}", [row(), row(**{column: value})])])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (row(pixel_784=0), "784 columns.*Found 785, from 'pixel_0' to 'pixel_784'"),
        (row(name="{0}x{0}", index=0), "784 columns.*Found 785, from '0x0' to 'index'"),
        ({name: value for name, value in row(index=0).items() if name != "pixel_5"}, "784 columns.*Found 783"),
        ({"label": 1, "is_adversarial": 0}, "784 columns.*Found none"),
        ({"label": 1}, "no column 'is_adversarial'"),
        (row(**{f"pixel_{index}": index / 783 for index in range(784)}), "no pixel is above 1"),
    ],
)
def test_another_layout_is_refused(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        read_digits([saved(tmp_path / "d.parquet", [cells])])


@pytest.mark.parametrize(("suffix", "place"), [("parquet", "row 3"), ("csv", "row 4")])
def test_rows_are_counted_across_blocks(tmp_path, monkeypatch, suffix, place):
    monkeypatch.setattr("cutscore.benchmarks.mnist_adversarial.digits._BLOCK_ROWS", 2)
    file = tmp_path / f"d.{suffix}"
    assert [digit.value for digit in read_digits([saved(file, [row(1), row(2), row(3)])])] == [1, 2, 3]
    with pytest.raises(InputError, match=f"in {place}, the column 'label'"):
        read_digits([saved(file, [row(1), row(2), row(10)])])


def test_too_many_rows_of_parquet_are_refused(tmp_path):
    parquet.write_table(pa.table({"label": pa.nulls(1_000_001)}), tmp_path / "d.parquet")
    with pytest.raises(InputError, match="more than the limit of 1,000,000 rows"):
        read_digits([tmp_path / "d.parquet"])
