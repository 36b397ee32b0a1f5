import json
from datetime import date, datetime

import pyarrow as pa
import pytest
from pyarrow import parquet

from cutscore import InputError
from cutscore.benchmarks.market_mood.days import carve_split, read_days
from tests.benchmarks.market_mood.rows import row, saved, turns

QUESTION = "Their instruction.\nContext:date,close\n2019-12-20,1\n2019-12-31,2\nA headline\nAnswer:"
EVIDENCE = "date,close\n2019-12-20,1\n2019-12-31,2\nA headline"


@pytest.mark.parametrize(
    "conversations",
    [
        turns(QUESTION),
        json.dumps(turns(QUESTION)),
        turns(QUESTION.replace("\n", " \r\n")),
        turns(QUESTION + " Fall\n-1.2%"),
        turns(QUESTION.replace("A headline", "2020-01-01,3\n2020-01-02,4\nA headline")),
    ],
)
def test_evidence_holds_neither_their_instruction_nor_the_answer(tmp_path, conversations):
    (day,) = read_days([saved(tmp_path, [row(conversations=conversations)])])
    assert (day.evidence, day.first_price) == (EVIDENCE, date(2019, 12, 20))


def test_the_real_row(reference_data):
    file = reference_data / "nifty/full_row.jsonl"
    cells = json.loads(file.read_text())
    (day,) = read_days([file])
    header, prices, news = day.evidence.split("\n", 2)
    assert (header, news, day.first_price) == (cells["context"], cells["news"], date(2010, 1, 5))
    assert prices.startswith("2010-01-05,")


@pytest.mark.parametrize(
    "changes",
    [
        {"label": " FALL "},
        {"pct_change": "-0,012"},
        {"pct_change": "−0.012"},
        {"date": "2020/01/01"},
        {"date": "2020-01-01T00:00:00+09:00"},
        {"news": ["News 0"]},
        {"conversations": None},
    ],
)
def test_other_spellings_give_the_same_day(tmp_path, changes):
    assert read_days([saved(tmp_path, [row(**changes)])]) == read_days([saved(tmp_path, [row()])])


def test_parquet_gives_the_same_days(tmp_path):
    cells = row(id=7, conversations=turns(QUESTION))
    parquet.write_table(pa.Table.from_pylist([cells | {"date": datetime(2020, 1, 1)}]), tmp_path / "d.parquet")
    assert read_days([tmp_path / "d.parquet"]) == read_days([saved(tmp_path, [cells])])


@pytest.mark.parametrize(
    ("column", "value", "problem"),
    [
        ("id", "d0", "also an earlier row's id"),
        ("id", " ", "is empty"),
        ("date", "01/02/2020", "YYYY-MM-DD"),
        ("label", "Up", "'Up', which is not Rise, Fall or Neutral"),
        ("label", None, "is empty"),
        ("pct_change", -1.2, "not a fraction"),
        ("pct_change", "-0.012%", "not a fraction"),
        ("pct_change", "nan", "not a fraction"),
        ("pct_change", True, "not a fraction"),
        ("news", "", "not text"),
        ("news", {"a": 1}, "not text"),
        ("news", 5, "not text"),
        ("conversations", [], "not a list of turns"),
        ("conversations", [{"content": "x"}], "not a list of turns"),
        ("conversations", turns(QUESTION.replace("12-20", "02-30")), "2019-02-30, which is no date"),
        ("conversations", turns(QUESTION)[::-1], "no 'Context:'"),
    ],
)
def test_a_fault_names_file_row_and_column(tmp_path, column, value, problem):
    with pytest.raises(InputError, match=rf"test\.jsonl: in line 2, the column '{column}' .*{problem}"):
        read_days([saved(tmp_path, [row(0), row(1, **{column: value})])])


@pytest.fixture
def days(tmp_path):
    return read_days([saved(tmp_path, map(row, reversed(range(15))))])


def test_carved_splits_share_out_the_days(days):
    test, train = (carve_split(days, split, 0.2, 42) for split in ("test", "train"))
    assert len(test) == 3
    assert sorted(test + train, key=lambda day: day.date) == days
    assert test != carve_split(days, "test", 0.2, 43)
    assert [day.id for day in carve_split(days, "test", 0.2, None)] == ["d12", "d13", "d14"]
    assert carve_split(days, "test", 1, 42) == days


def test_no_validation_split_is_carved(days):
    with pytest.raises(InputError, match="no valid split"):
        carve_split(days, "valid", 0.2, 42)
