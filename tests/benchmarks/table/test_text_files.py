import csv
import gzip
import io
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore.data.formats.data_file import LIMITS, Limits
from tests.benchmarks.table.conftest import asked

HEADER = ["prompt", "target"]
ROWS = [['Zip of "Vic", please; now', "08001"], ["Café price,\nin euros?", "1.50"], ["Namibia", "NA"]]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def written(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return stream.getvalue()


CLEAN = written([HEADER, *ROWS])
VARIANTS = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "capitals.CSV": CLEAN,
    "nfd.csv": unicodedata.normalize("NFD", CLEAN),
    "semicolons.csv": written([HEADER, *ROWS], delimiter=";"),
    "bars.csv": written([HEADER, *ROWS], delimiter="|"),
    "tabs.tsv": written([HEADER, *ROWS], delimiter="\t"),
    "hint.csv": "sep=^\n" + written([HEADER, *ROWS], delimiter="^"),
    "quoted.csv": written([HEADER, *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
    "spaced.csv": written([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "header.csv": written([[" QUESTION\u00a0", "Answer "], *ROWS]),
    "title.csv": "Tickets, by team, 2024\n\n" + written([HEADER, *ROWS], delimiter=";"),
    "gaps.csv": written([HEADER, [], ROWS[0], ["  "], *ROWS[1:], ["", ""]]),
    "reordered.csv": written([row[::-1] for row in [HEADER, *ROWS[::-1]]]),
    "extra.csv": written([["", *HEADER, "note", "note"], *(["0", *row, "", "x"] for row in ROWS)]),
    "trailing.csv": written([HEADER, *([*row, ""] for row in ROWS)]),
    "trailing-header.csv": written([[*HEADER, ""], *ROWS]),
    "list.json": json.dumps(OBJECTS, indent=1),
    "lines.json": "\n".join(map(json.dumps, OBJECTS)),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, [*OBJECTS, {}])).replace('"prompt"', '"Prompt "', 1),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_files_examples_with_their_ids_and_order(table, targets, name):
    assert targets(VARIANTS[name], name) == dict(ROWS)
    assert asked(table(VARIANTS[name], name)) == asked(table(CLEAN))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_a_named_encoding(targets, encoding):
    assert targets(CLEAN.encode(encoding), encoding=encoding) == dict(ROWS)


@pytest.mark.parametrize(("argument", "character"), [("^", "^"), ("tab", "\t")])
def test_a_named_delimiter(targets, argument, character):
    assert targets(written([HEADER, *ROWS], delimiter=character), delimiter=argument) == dict(ROWS)


cells = st.text('ab ,;|\t"\n\\é\u2028\0', min_size=1).filter(lambda text: text == text.strip())


@given(st.dictionaries(cells, cells, min_size=1, max_size=4), st.sampled_from(",;|\t"))
def test_any_cells_are_read_back(targets, rows, delimiter):
    assert targets(written([HEADER, *rows.items()], delimiter=delimiter)) == rows


def test_a_long_cell_is_read_and_the_csv_module_left_as_it_was(targets):
    limit = csv.field_size_limit()
    assert targets(f"prompt,target\n{'a' * 2 * limit},b") == {"a" * 2 * limit: "b"}
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("value", ["1.50", "1e3", "-0", "12345678901234567890123", "true"])
def test_json_values_keep_their_spelling(targets, value):
    assert targets(f'{{"prompt": "a", "target": {value}, "more": [1]}}', "t.jsonl") == {"a": value}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "tickets.csv: it is empty"),
        ("prompt,target\n", "a header but no rows"),
        ("Title\nprompt;label\na;b", "no column 'target' or 'answer': the header in row 2 has 'prompt', 'label'"),
        ("prompt,question,target\na,b,c", "both 'prompt' and 'question'; name the right one with the argument prompt_"),
        ("prompt,target,Target\na,b,c", "more than one column 'target'"),
        ("prompt,target\na,b\n\nc, ", "row 4 has an empty target"),
        ('prompt,target\n"a\nb",c\n,d', "row 3 (line 4) has an empty prompt"),
        ("sep=;\nprompt;target\na;", "row 2 (line 3) has an empty target"),
        ("id,prompt,target\n7,a,b\n7 ,c,d", "row 3 repeats the id '7' of row 2"),
        ("id,prompt,target\n,a,b", "row 2 has an empty id"),
        ("prompt,target\nHello, world,yes", "row 2 has 3 cells, but the header names 2"),
        ("prompt,target,note\na,b,\nHello, world,yes,", "row 3 has 4 cells"),
        ("prompt,target,\na,b,\nHello, world,yes", "row 3 has 3 cells"),
        ("prompt,target,note\na,b,c\nd,e", "row 3 has 2 cells"),
        ('prompt,target\na,b\n"c,d\ne,f', "row 3 has a quote that is never closed"),
        ('prompt,target\n"a,b\n"c",d', "row 2 has a quote"),
        ("prompt,target\na,b\nTarget,Prompt\nc,d", "row 3 repeats the header"),
        ("prompt,target\na,1\nb,2\nTotal,3", "row 4 is a row of totals"),
        (CLEAN.encode("cp1252"), "line 3 cannot be decoded as utf-8, at the byte 0xe9. Save the file as UTF-8"),
        (b'prompt;target\n"a\nb";c\nd;"e\n\x80"', "line 5 cannot be decoded"),
        (CLEAN.encode("utf-16"), "line 1 cannot be decoded"),
        ("prompt,target,image\na,b,gone.png", "row 2 names the image 'gone.png'"),
        ("prompt,target,image\na,b,tickets.csv", "row 2 names the image 'tickets.csv'"),
    ],
)
def test_faults_in_csv(refusal, content, message):
    assert message in refusal(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[]", "it is empty"),
        ('{"prompt": "a", "label": "b"}', "no column 'target' or 'answer': the file has 'prompt', 'label'"),
        ('{"prompt": "a", "target": "b"}\n\n{"prompt": "c"}', "line 3 has an empty target"),
        ('[{"prompt": "a", "target": NaN}]', "item 1 of the list on line 1 has an empty target"),
        ('{"prompt": "a", "target": {"b": 1}}', "in line 1, the column 'target' holds an object"),
        ('{"prompt": "a", "target": "b", "Target": "c"}', "the column 'target' is given twice"),
        ('{"prompt": "a", "target": "b"}\n{"prompt": "c", "tar', "the JSON from line 2 on is not valid"),
        ('[["a", "b"]]', "item 1 of the list on line 1 is not an object"),
        ('{"prompt": {"0": "a"}, "target": {"0": "b"}}', "write a list of objects"),
        (b'{"prompt": "a", "target": "b"}\n{"prompt": "\xe9"}', "line 2 cannot be decoded"),
    ],
)
def test_faults_in_json(refusal, content, message):
    assert message in refusal(content, "t.json")


def test_a_file_past_a_limit_is_refused(monkeypatch, refusal):
    def sparse(path):
        with path.open("wb") as file:
            file.truncate(LIMITS.most_bytes + 1)

    assert "over the limit of 100 MB" in refusal(sparse)
    monkeypatch.setattr("cutscore.benchmarks.table.contents.LIMITS", Limits(most_bytes=1000, most_rows=2))
    assert "more than the limit of 2 rows" in refusal("prompt,target\n" + "a,b\n" * 3)


@pytest.mark.parametrize(
    ("name", "text", "args"),
    [("t.csv", "prompt;target\nq;a", {"delimiter": ";"}), ("t.jsonl", '{"prompt": "q", "target": "a"}', {})],
)
def test_a_gzipped_file_is_read_as_its_contents(table, refusal, name, text, args):
    packed, plain = table(gzip.compress(text.encode()), f"{name}.GZ", **args), table(text, name, **args)
    assert (packed.name, packed.examples()) == ("t", plain.examples())
    assert "it cannot be read" in refusal(gzip.compress(text.encode())[:-9], f"{name}.gz")
    assert "save it as one of" in refusal(gzip.compress(text.encode()), "t.xlsx.gz")


def test_a_gzipped_file_is_held_to_the_limit_when_unpacked(refusal, monkeypatch):
    monkeypatch.setattr("cutscore.benchmarks.table.contents.LIMITS", Limits(most_bytes=1_000_000, most_rows=10))
    assert "unpacked size is over the limit of 1 MB" in refusal(gzip.compress(b"a" * 1_000_001), "t.csv.gz")
