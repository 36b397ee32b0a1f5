import datetime
import math
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutscore.data.formats.data_file import LIMITS


def parquet(columns, **options):
    return lambda path: pq.write_table(pa.table(columns), path, **options), "t.parquet"


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["08001"], "08001"),
        (pa.array(["NA"]).dictionary_encode(), "NA"),
        ([2**62 + 1], "4611686018427387905"),
        ([Decimal("1.50")], "1.50"),
        (pa.array([0.1], pa.float32()), "0.1"),
        ([3.0], "3"),
        ([False], "false"),
        ([datetime.date(2024, 3, 4)], "2024-03-04"),
        ([datetime.datetime(2024, 3, 4, 5, 6)], "2024-03-04 05:06:00"),
    ],
)
def test_values_become_text(targets, column, expected):
    assert targets(*parquet({"Question": ["a"], "Answer": column, "more": [[{"x": "y"}]]})) == {"a": expected}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"prompt": ["a", "b"], "target": ["c", None]}, "row 2 has an empty target"),
        ({"prompt": ["a", None], "target": ["c", None], "note": ["", "d"]}, "row 2 has an empty prompt"),
        ({"prompt": ["a"], "target": [math.nan]}, "row 1 has an empty target"),
        ({"prompt": [[{"content": "a"}]], "target": ["b"]}, "the column 'prompt' holds a list, not text"),
        ({"prompt": ["a"]}, "no column 'target' or 'answer'"),
        ({"prompt": pa.nulls(LIMITS.most_rows + 1)}, "more than the limit of 200,000 rows"),
    ],
)
def test_faults(refusal, columns, message):
    assert message in refusal(*parquet(columns))


def test_an_empty_row_is_skipped(targets):
    assert targets(*parquet({"prompt": [" ", "a"], "target": [math.nan, 1.5], "note": [None, ""]})) == {"a": "1.5"}


def test_a_damaged_file_is_refused(refusal):
    assert "cannot be read as Parquet" in refusal("prompt,target\na,b", "t.parquet")


def test_a_small_file_that_unpacks_past_the_limit_is_refused(refusal, monkeypatch):
    monkeypatch.setattr("cutscore.benchmarks.table.contents.LIMITS", replace(LIMITS, most_bytes=1_000_000))
    file = parquet({"prompt": ["a" * 10_000] * 200, "target": ["b"] * 200}, use_dictionary=False)
    assert "its unpacked size is over the limit of 1 MB" in refusal(*file)
