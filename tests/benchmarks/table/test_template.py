import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import catalog
from cutscore.benchmarks.table.values import tidy
from cutscore.runs.planning import load_benchmark
from tests.benchmarks.table.conftest import lines

ROWS = "id,Subject,Ticket text,team,target\n1,Refund,{{ 7 * 7 }} <b>,EU,billing\n"
ROW = '{"id": 1, "target": "a", "price": 1.50, "n": 3, "none": null, "paid": true, "order": {"items": ["é", 2]}}'


def prompt(benchmark):
    return benchmark.examples()[0].messages[-1]["content"]


def test_cells_are_never_rendered_or_escaped(table):
    assert prompt(table(ROWS, template='{{ subject }}: {{ row["ticket Text"] }}\n')) == "Refund: {{ 7 * 7 }} <b>"


@given(st.text(), st.text("{}%sa0 "))
def test_any_cell_is_put_in_as_it_is(table, first, second):
    row = lines({"id": 1, "target": "t", "x": first, "Y z": second})
    assert prompt(table(*row, template='<{{ x }}|{{ row["Y z"] }}>')) == tidy(f"<{tidy(first)}|{tidy(second)}>")


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ price }} {{ paid }} <{{ none }}>", "1.50 true <>"),
        ("{{ order.items }} {{ order }}", '["é", 2] {"items": ["é", 2]}'),
        ("{% for i in range(n) if i < price %}{{ i }}{% endfor %}", "01"),
        ("{{ row | join(',') }}", "id,price,n,none,paid,order"),
    ],
)
def test_json_values(table, template, text):
    assert prompt(table(ROW, "t.json", template=template)) == text


@pytest.mark.parametrize("rows", [ROWS, ROWS.replace("id,", "prompt,")], ids=["by id", "by prompt"])
def test_a_row_is_the_same_under_any_template_until_a_cell_that_both_read_changes(table, rows):
    def planned(rows, template, **args):
        benchmark = table(rows, template=template, **args)
        return load_benchmark("t", benchmark, None, list_other_ids=False)[0].planned.examples[0]

    first = planned(rows, "{{ subject }} {{ team }}")

    def same(*given, **args):
        second = planned(*given, **args)
        return (first.id, first.digest) == (second.id, second.digest) and not first.cells_differ(second)

    assert same(rows, '{{ row["Ticket text"] }} {{ row["SUBJECT"] }}', system_prompt="x", tag_columns="team")
    assert same(rows.replace("<b>", "").replace("target", "note,target").replace("EU", "EU,new"), "{{ row }}")
    assert not same(rows.replace("Refund", "Bug"), "{{ subject }}")
    assert not same(rows.replace("Refund", "Bug"), "{{ row.subject }}")
    assert not same(rows.replace("EU", "US"), "{{ team }}", tag_columns="team")
    assert rows is ROWS or same(rows, None)


def test_files_are_found_beside_the_table_and_then_in_the_root(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/t.csv").write_text(ROWS)
    (tmp_path / "data/user.txt").write_bytes("\ufeffOn:\r\n{{ subject }}\r\n".encode())
    (tmp_path / "user.txt").write_text("unused")
    (tmp_path / "system.txt").write_text("Be brief.\n")
    benchmark = catalog.find("data/t.csv", tmp_path)(template_file="user.txt", system_prompt_file="system.txt")
    assert [message["content"] for message in benchmark.examples()[0].messages] == ["Be brief.", "On:\nRefund"]


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("{% if false %}{{ body }}{% endif %}", "no column 'body', which the template names"),
        ('{{ row["Body"] | default("") }}', "no column 'Body', which the template names"),
        ("{{ row.body }}", "in row 2, the template fails"),
        ("{{ Target }}", "the target's column"),
        ("{{ row.target }}", "in row 2, the template fails"),
        ("{{ Ticket text }}", "not valid on line 1"),
        ("{{ subject.__class__ }}", "unsafe"),
        ("{{ subject.upper }}", "prints a function"),
        ("{% include 'tickets.csv' %}", "the template fails"),
        ("{% for i in range(10**6) %}{{ subject }}{% endfor %}", "Range too big"),
        ("{{ subject[:0] }}", "gives an empty prompt"),
    ],
)
def test_faults(refusal, template, message):
    assert message in refusal(ROWS, template=template)


def test_a_template_needs_something_to_tell_rows_apart(refusal):
    assert "id_column" in refusal(*lines({"subject": "a", "target": "b"}), template="{{ subject }}")
    assert "template_file names the file 'gone.txt'" in refusal(ROWS, template_file="gone.txt")


def test_nothing_passes_from_one_row_to_the_next(table, refusal):
    rows = lines({"id": 1, "target": "a", "x": "y", "range": "r"}, {"id": 2, "target": "a", "range": "s"})
    template = "{% if x is defined %}{% set seen = x %}{% else %}{% set seen = range %}{% endif %}{{ seen }}"
    prompts = {e.id: e.messages[0]["content"] for e in table(*rows, template=template).examples()}
    assert prompts == {"1": "y", "2": "s"}
    assert "in line 2, the template fails: the row has no 'x'" in refusal(*rows, template="{{ x }}")
