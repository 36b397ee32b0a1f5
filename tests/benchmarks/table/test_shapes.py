"""Files as teams have them: nested, without a header, with several answers, or as chats."""

import json
import re
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutscore import InputError, load
from cutscore.cli.listing import list_benchmarks
from tests.benchmarks.table.conftest import lines

SYSTEM = {"role": "system", "content": "Be brief."}
USER = {"role": "user", "content": "Capital of Peru?"}
REPLY = {"role": "assistant", "content": "Lima"}


@pytest.mark.parametrize(
    ("answer", "args", "target"),
    [
        ("Half of 8 is 4.\n#### 3\n#### 4", {"target_pattern": "#### (.*)"}, "4"),
        (["Kyiv", "Kiev", ""], {}, ["Kyiv", "Kiev"]),
        ("Kyiv; Kiev;", {"target_separator": ";"}, ["Kyiv", "Kiev"]),
        ("Kyiv\r\nKiev", {"target_separator": "\\n"}, ["Kyiv", "Kiev"]),
        ("[1, 2]", {}, "[1, 2]"),
        ({"text": ["Kyiv"], "answer_start": [17]}, {"target_column": "Answer.Text"}, "Kyiv"),
        ([{"text": "Kyiv"}, {"text": "Kiev"}], {"target_column": "answer.text"}, ["Kyiv", "Kiev"]),
        (["Kyiv", "Kiev"], {"target_column": "answer.1"}, "Kiev"),
    ],
)
def test_targets_in_json_and_parquet(table, answer, args, target):
    row = {"question": "q", "answer": answer}
    (example,) = table(*lines(row), **args).examples()
    assert example.target == target
    parquet = table(lambda path: pq.write_table(pa.Table.from_pylist([row]), path), "t.parquet", **args)
    assert parquet.examples() == [example]


def test_a_name_with_a_dot_wins_over_a_path(targets):
    assert targets(*lines({"prompt": "q", "a": {"b": "x"}, "a.b": "y"}), target_column="a.b") == {"q": "y"}


@pytest.mark.parametrize(("name", "mark"), [("t.tsv", "\t"), ("t.csv", ","), ("t.csv", ";")])
def test_a_file_with_no_header(targets, refusal, name, mark):
    content = f"Who?{mark}Al\nWhere?{mark}Oslo\n"
    assert "with the argument columns" in refusal(content, name)
    assert targets(content, name, columns="question,answer") == {"Who?": "Al", "Where?": "Oslo"}


def test_rows_under_a_key(targets, refusal):
    rows, others = [{"prompt": "a", "target": "b"}], [{"prompt": "c", "target": "d"}]
    assert targets(json.dumps({"note": "x", "tags": ["y"], "examples": rows}), "t.json") == {"a": "b"}
    assert targets(json.dumps({**rows[0], "examples": others}), "t.json") == {"a": "b"}
    one_row = json.dumps({"id": "1", "q": "a", "shots": [{"id": "2", "q": "c"}]})
    assert list(targets(one_row, "t.jsonl", template="{{ q }}", reward="parsed")) == ["1"]
    both = json.dumps({"train": rows, "test": others})
    assert "'train', 'test' each hold a list of objects; choose with the argument records_key" in refusal(
        both, "t.json"
    )
    assert targets(both, "t.json", records_key="test") == {"c": "d"}
    assert "no list under 'dev'" in refusal(both, "t.json", records_key="dev")


def test_a_fine_tuning_file_needs_no_argument_and_hides_its_target(table):
    benchmark = table(*lines({"messages": [SYSTEM, USER, REPLY | {"weight": 1}]}))
    (example,) = benchmark.examples()
    assert (example.messages, example.target, example.inputs) == ([SYSTEM, USER], "Lima", {"messages": [SYSTEM, USER]})
    cell = json.dumps([SYSTEM, USER, REPLY | {"content": "Cusco"}]).replace('"', '""')
    (relabelled,) = table(f'Messages\n"{cell}"').examples()
    assert (relabelled.id, relabelled.data, relabelled.target) == (example.id, example.data, "Cusco")


def test_with_a_target_column_a_chat_is_sent_whole(table):
    benchmark = table(*lines({"chat": [USER, REPLY], "answer": "x"}), messages_column="chat", system_prompt="Be brief.")
    assert [(e.messages, e.target) for e in benchmark.examples()] == [([SYSTEM, USER, REPLY], "x")]


@pytest.mark.parametrize(
    ("row", "args", "message"),
    [
        ({"prompt": "q", "answer": "So 4.\n#### 4"}, {"reward": "numeric"}, "target_pattern, such as '#### (.*)'"),
        ({"prompt": "q", "answer": "4"}, {"target_pattern": "#(.*)"}, "line 1, the column 'answer' has no match"),
        ({"prompt": "q", "answer": []}, {}, "line 1 has an empty target"),
        ({"prompt": "q", "answer": {"text": "a"}}, {}, "name one of its keys after a dot: text"),
        ({"prompt": "q", "answer": {"text": "a"}}, {"target_column": "answer.txt"}, "no column 'answer.txt'"),
        ({"messages": [USER]}, {}, "line 1, the column 'messages' does not end with the assistant's text"),
        ({"messages": [REPLY]}, {}, "holds the assistant's message alone"),
        ({"messages": [{"from": "human", "value": "q"}]}, {}, "has no role"),
        ({"messages": [{"role": "user", "content": 1}]}, {}, "neither text nor a list of parts"),
        ({"messages": "[{'role': 'user'}]"}, {}, "which is not JSON"),
        ({"prompt": "q", "answer": {"total": 1}}, {}, "or score it whole with reward=json"),
        ({"prompt": [USER], "answer": "a"}, {}, "give the argument messages_column=prompt"),
        ({"messages": [USER, {"role": "assistant", "tool_calls": [{}]}]}, {}, "reward=tool_call for calls"),
        ({"messages": '[\n{"role": }]'}, {}, "expecting value at its line 2, column 10"),
        ({"prompt": "q"}, {}, "reward=parsed needs none"),
        ({"prompt": "q", "answer": "a"}, {"columns": "a,b"}, "columns has no effect on t.jsonl"),
        ({"prompt": "q", "answer": "a"}, {"template": "x", "template_file": "y"}, "not both"),
        ({"prompt": "q", "answer": "a"}, {"reward": "python:f"}, "python:MODULE:FUNCTION"),
        ({"prompt": "q", "answer": "a"}, {"cluster_column": "page"}, "no column 'page', which cluster_column names"),
    ],
    ids=range(19),
)
def test_faults(refusal, row, args, message):
    assert message in refusal(*lines(row), **args)


def test_a_last_row_that_adds_up_a_field_is_refused(refusal):
    assert "row 4 is a row of totals" in refusal("prompt,a,b\nq,x,10\nr,y,2.5\nTotal,,12.5", target_columns="a,b")


@pytest.mark.parametrize("ids", [["doc", "n"], '["doc", "n"]', "doc, N"])
def test_several_columns_make_an_id_and_one_a_cluster(table, ids):
    benchmark = table("doc,n,prompt,target\na,1,q,x\na,2,q,y", id_column=ids, cluster_column="doc")
    assert {(e.id, e.cluster) for e in benchmark.examples()} == {("a/1", "a"), ("a/2", "a")}
    assert benchmark.report_warnings() == []


def test_rows_that_share_a_prompt_and_differ_get_a_warning(table):
    (warning,) = table("prompt,target,plan\nq,x,free\nr,x,free\nq,x,paid").report_warnings()
    assert "row 2 and row 4 share a prompt" in warning
    assert "id_column" in warning
    assert table("prompt,target\nq,x\nq,x").report_warnings() == []


@pytest.mark.parametrize(
    ("doubtful", "plain", "args", "advice"),
    [
        ("So 4.\n#### 4", "Title\n#### Part\ntext", {}, "target_pattern='#### (.*)'"),
        ("['Kyiv', 'Kiev']", ["Kyiv", "Kiev"], {"reward": "qa"}, "target_separator"),
    ],
)
def test_targets_that_a_right_answer_would_miss_are_refused(table, refusal, doubtful, plain, args, advice):
    assert advice in refusal(*lines({"prompt": "q", "answer": doubtful}), **args)
    assert table(*lines({"prompt": "q", "answer": plain}), **args).examples()


def test_a_header_with_a_prompt_wins_over_a_title_or_sheet_with_messages(targets):
    assert targets("Messages,Answer\nprompt,target\nq,a") == {"q": "a"}
    book = openpyxl.Workbook()
    book.active.append(["messages", "answer"])
    book.create_sheet().append(["prompt", "target"])
    book.worksheets[1].append(["q", "a"])
    assert targets(book.save, "t.xlsx") == {"q": "a"}


@pytest.mark.parametrize(
    ("cell", "path"), [(REPLY, "log.content"), ({"choices": [{"message": REPLY}]}, "log.choices.0.message.content")]
)
def test_a_logged_completion_leads_to_its_text(table, cell, path):
    benchmark = table(*lines({"id": 1, "prompt": "q", "target": "Lima", "log": cell}))
    with pytest.raises(InputError, match=f"its text is column:{path}$"):
        benchmark.logged_responses("log")
    assert benchmark.logged_responses(path) == {"1": "Lima"}


def test_inputs_are_the_row_without_its_target(table):
    row = {"Prompt": "q", "Zip": "08001", "n": 3, "gold": {"text": "a", "At": [1.5, None, True]}}
    content = json.dumps(row)[:-1] + ', "x": 1, "x": 2}'
    (example,) = table(content, "t.json", target_column="gold.text").examples()
    assert json.dumps(example.inputs) == json.dumps(row | {"gold": {"At": [1.5, None, True]}})
    assert table("prompt,target,N\nq,a,3").examples()[0].inputs == {"prompt": "q", "N": "3"}


def test_logged_responses(table):
    cells = [" a\n", "", None, {"é": [1]}, 1.5]
    rows = [{"id": at, "prompt": "q", "target": "a", "log": {"Out": cell}} for at, cell in enumerate(cells)]
    benchmark = table(*lines(*rows, {"id": 5, "prompt": "q", "target": "a"}), reward="judge")
    assert benchmark.logged_responses("log.out") == dict(
        zip("012345", [" a\n", "", None, '{"é": [1]}', "1.5", None], strict=True)
    )
    for column, message in [("Target", "target's own column"), ("log.in", "no column 'log.in'")]:
        with pytest.raises(InputError, match=message):
            benchmark.logged_responses(column)
    with pytest.raises(InputError, match="only tables have columns"):
        load("verbatim-copy").logged_responses("a")


def test_a_plain_table_keeps_what_released_baselines_hold(table):
    benchmark = table("prompt,target,note\na,1,x", tag_columns="note")
    assert [(e.id, e.data, e.target) for e in benchmark.examples()] == [("ffe9aaeaa2a2", "a", "1")]
    assert set(benchmark.scoring_settings()) == {
        *("source", "parser", "tag", "pattern", "reward", "ignore_case", "tolerance", "decimal_mark")
    }


def test_the_listing_groups_the_arguments_and_the_manual_has_each(table, capsys):
    benchmark = table("prompt,target\nq,a")
    list_benchmarks(benchmark.location)
    groups = dict(re.findall(r"  arguments for (.*)\n((?:    .*\n)+)", capsys.readouterr().out))
    assert list(groups) == ["the file", "the rows", "the prompt", "the target", "the answer", "the score"]
    manual = (Path(__file__).parents[3] / "docs/tables.md").read_text()
    listed = [
        (title, name) for title, text in groups.items() for name in re.findall(r"^    (\w+)=", text, re.MULTILINE)
    ]
    assert [name for _, name in listed] == list(type(benchmark).model_fields)
    for title, name in listed:
        assert f"`{name}`" in manual.partition(f"### {title.capitalize()}\n")[2].partition("\n##")[0]
