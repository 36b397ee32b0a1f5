import gzip
import os
import subprocess
import sys
from dataclasses import replace

import pyarrow as pa
import pytest
from pyarrow import parquet

from cutscore import InputError
from cutscore.benchmarks.standard.rows import read_rows
from cutscore.data.formats.data_file import DATASET_LIMITS

ROWS = [{"id": "007", "label": "NA"}, {"id": "2019-02-13", "label": "a, b\nc"}]
CSV = 'id,label\n007,NA\n2019-02-13,"a, b\nc"\n'
JSONL = '{"id": "007", "label": "NA"}\n{"id": "2019-02-13", "label": "a, b\\nc"}\n'


def read(file):
    _, rows = read_rows(str(file), [file], ["id", "label"])
    return [{name: row.optional(name) for name in ("id", "label")} for row in rows], [row.row.place for row in rows]


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "content", "places"),
    [
        ("d.csv", CSV, ["row 2", "row 3"]),
        ("d [1].CSV", "\ufeff" + CSV.replace("\n", "\r\n"), ["row 2", "row 3"]),
        ("d.csv", 'Export, of today\n\n ID ;"Label";\n;;\n007;NA;\n\n2019-02-13;"a, b\nc";', ["row 5", "row 7"]),
        ("d.tsv", 'id\tlabel\n007\tNA\n2019-02-13\t"a, b\nc"\n', ["row 2", "row 3"]),
        ("d.csv.gz", gzip.compress(CSV.encode()), ["row 2", "row 3"]),
        ("d.jsonl", JSONL, ["line 1", "line 2"]),
        ("d.jsonl", "\ufeff\r\n" + JSONL.replace("\n", "\r\n\r\n").replace('"id"', '"Id "', 1), ["line 2", "line 4"]),
        ("d.json", "[\n" + JSONL.replace("\n", ",\n", 1) + "]", [f"item {at} of the list on line 1" for at in (1, 2)]),
    ],
    ids=range(8),
)
def test_cells_stay_as_written_and_know_their_line(tmp_path, name, content, places):
    assert read(saved(tmp_path, name, content)) == (ROWS, places)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.txt", CSV, "not a file that cutscore reads"),
        ("d.csv", "", "it is empty"),
        ("d.csv", "id,label\n", "has no rows"),
        ("d.jsonl", "\n", "has no rows"),
        ("d.csv", "id,lable\n1,2\n", "no column 'label': the header in row 1 has 'id', 'lable'"),
        ("d.csv", "id,label,Label\n1,2,3\n", "more than one column 'label'"),
        ("d.csv", CSV + "1,2,3\n", r"row 4 \(line 5\) has 3 cells, but the header names 2"),
        ("d.csv", CSV + "1\n", r"row 4 \(line 5\) has 1 cell, but the header names 2"),
        ("d.csv", CSV + '1,"open\n2,x\n', r"row 4 \(line 5\) has a quote that is never closed"),
        ("d.csv", "id,label\n1,café\n".encode("cp1252"), "line 2 cannot be decoded as utf-8"),
        ("d.csv", CSV.encode("utf-16"), "line 1 cannot be decoded as utf-8"),
        ("d.jsonl", JSONL + '\n{"id": ', "from line 4 on is not valid"),
        ("d.jsonl", JSONL + "3\n", "line 3 is not an object"),
        ("d.parquet", CSV, "cannot be read"),
        ("d.csv.gz", gzip.compress(CSV.encode())[:-12], "cannot be read"),
        ("d.csv", CSV + "Label,ID\n", "repeats the header"),
        ("d.jsonl", '{"id": 1, "label": 2, "label": 3}', "in line 1, the column 'label' is given twice"),
    ],
    ids=range(17),
)
def test_a_fault_is_one_message(tmp_path, name, content, message, capfd):
    with pytest.raises(InputError, match=message) as caught:
        read(saved(tmp_path, name, content))
    assert name in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_a_changed_file_is_read_anew_though_its_size_and_time_are_the_same(tmp_path):
    for label in "ab":
        os.utime(file := saved(tmp_path, "d.csv", f"id,label\n1,{label}\n"), (1, 1))
        assert read(file)[0] == [{"id": "1", "label": label}]


@pytest.mark.slow
def test_local_files_cause_no_connection_output_or_cache(tmp_path):
    parquet.write_table(pa.Table.from_pylist(ROWS), tmp_path / "d.parquet")
    code = """
import os, pathlib, sys
sys.addaudithook(lambda event, _: event in ("socket.getaddrinfo", "socket.connect") and os._exit(9))
from cutscore.benchmarks.standard.rows import read_rows
assert all(read_rows(name, [pathlib.Path(name)], ["id"])[1] for name in sys.argv[1:])
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", code, tmp_path / "d.parquet", saved(tmp_path, "d.jsonl", JSONL)],
        env=environment | {"HF_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not (tmp_path / "home").exists()


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "d.jsonl").open("wb") as file:
        file.truncate(DATASET_LIMITS.most_bytes + 1)
    with pytest.raises(InputError, match=r"d\.jsonl: it is over the limit of 250 MB"):
        read(tmp_path / "d.jsonl")


@pytest.mark.parametrize(("name", "content"), [("d.csv", CSV), ("d.jsonl", JSONL)], ids=["csv", "jsonl"])
def test_too_many_rows_are_refused(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr("cutscore.benchmarks.standard.rows.DATASET_LIMITS", replace(DATASET_LIMITS, most_rows=1))
    with pytest.raises(InputError, match="more than the limit of 1 rows"):
        read(saved(tmp_path, name, content))
