import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutscore import Example, Image
from cutscore.stats.formulas import Formula

ONE_ROW = "prompt,target\na,1"
TICKETS = "prompt,target,Team\na,Billing,EU\nb,billing ,eu\nc,Billing,US\nd,C++,EU\ne,C,"
REWARDS = ["exact", "contains", "similarity", "rouge_l", "token_f1", "numeric", "label"]


@pytest.mark.parametrize(
    ("args", "target", "text", "reward", "answer"),
    [
        ({}, "1.50", "<think>1.5</think>\n1.50\n", 1, "1.50"),
        ({}, "1.50", "1.5", 0, "1.5"),
        ({}, "Paris", "paris", 0, "paris"),
        ({}, "Paris", "<think>Paris", 0, None),
        ({}, "Café\u00a0A\nB", "Cafe\u0301 A\r\nB", 1, "Café A\nB"),
        ({"ignore_case": "true"}, "Straße", "STRASSE", 1, "STRASSE"),
        ({"parser": "tag"}, "b", "<answer>a</answer> <answer>b</answer>", 1, "b"),
        ({"parser": "tag"}, "b", "b", 0, None),
        ({"parser": "tag"}, "b", "<answer> </answer>", 0, None),
        ({"tag": "team"}, "b", "<team>b</team>", 1, "b"),
        ({"parser": "box"}, "b", r"so \boxed{\text{b}}", 1, "b"),
        ({"pattern": r"Team: (\w+)"}, "b", "Team: a, no, Team: b.", 1, "b"),
        ({"reward": "contains"}, "Paris", "In Paris.", 1, "In Paris."),
        ({"reward": "contains"}, "In Paris", "Paris", 0, "Paris"),
        ({"reward": "similarity"}, "abcd", "abcx", 0.75, "abcx"),
        ({"reward": "rouge_l"}, "A C B", "a b c d e f c", 0.4, "a b c d e f c"),
        ({"reward": "token_f1"}, "a b", "b c", 0.5, "b c"),
        ({"reward": "numeric"}, "1.50", "It is 1.5.", 1, "It is 1.5."),
        ({"reward": "numeric"}, "1234", "$1,234", 1, "$1,234"),
        ({"reward": "numeric"}, "9007199254740993", "9007199254740992", 0, "9007199254740992"),
        ({"reward": "numeric"}, "4", "3 or 4", 0, None),
        ({"tolerance": 0.1}, "1", "1.1", 1, "1.1"),
        ({"tolerance": 0.1}, "1", "1.1001", 0, "1.1001"),
        ({"decimal_mark": ","}, "1.234", "1234,0", 1, "1234,0"),
    ],
)
def test_scores(table, args, target, text, reward, answer):
    score = table(ONE_ROW, **args).score(Example(id="1", messages=[], target=target), text)
    assert (score.reward, score.answer) == (pytest.approx(reward), answer)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("BILLING", "Billing"),
        ('**"billing."**', "Billing"),
        ("`C++`.", "C++"),
        ("c", "C"),
        ("C#", None),
        ("Not Billing", None),
        ("", None),
    ],
)
def test_a_label_is_one_of_the_classes_or_unparsed(table, text, answer):
    score = table(TICKETS, reward="label").score(Example(id="1", messages=[], target="Billing"), text)
    right = answer == "Billing"
    assert (score.reward, score.answer, score.metrics) == (right, answer, {"accuracy": right})
    assert score.labels == [("Billing", answer)]


@given(st.sampled_from(REWARDS), st.sampled_from(["text", "tag", "box"]), st.text())
def test_any_response_scores_in_range_and_the_target_scores_1(table, reward, parser, text):
    benchmark = table(ONE_ROW, reward=reward, parser=parser)
    (example,) = benchmark.examples()
    assert 0 <= benchmark.score(example, text).reward <= 1
    right = {"text": "1", "tag": "<answer>1</answer>", "box": r"\boxed{1}"}[parser]
    assert benchmark.score(example, f"{text}</think>{right}").reward == 1


def test_spellings_of_a_class_or_tag_are_one_and_the_report_says_so(table):
    benchmark = table(TICKETS, reward="label", tag_columns="team")
    examples = benchmark.examples()
    assert benchmark.class_names() == ["Billing", "C", "C++"]
    assert {example.data: (example.target, example.tags) for example in examples if example.data in "be"} == {
        "b": ("Billing", {"team": "EU"}),
        "e": ("C", {}),
    }
    assert benchmark.report_notes(examples) == [
        "Source: the 5 rows of tickets.csv.",
        "Read in the targets: 'billing' as 'Billing'.",
        "Read in the tag team: 'eu' as 'EU'.",
        "Examples with an empty team cell, which are in none of its slices: 1.",
    ]
    assert table(TICKETS, reward="label", ignore_case=False).class_names() == ["Billing", "C", "C++", "billing"]


def test_f1_is_over_the_classes_that_occur_and_not_sliced_by_the_target(table):
    benchmark = table(TICKETS, reward="label", tag_columns="team,Target")
    metric = benchmark.declared_metrics()["f1"]
    f1 = Formula(metric.formula, benchmark.class_names())
    assert f1(np.array([f1.row([("C", "C"), ("Billing", "Billing")], {})])) == 1
    assert metric.not_by == ("Target",)


def test_a_prefix_holds_the_classes_in_proportion(table):
    rows = "".join(f"{number},{'ab'[number >= 75]}\n" for number in range(100))
    examples = table("prompt,target\n" + rows, reward="label").examples()
    assert [example.target for example in examples[:20]].count("b") == 5


def test_messages(table, tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.PNG").touch()
    rows = "id,prompt,target,image\n01,a,x,scans\\a.PNG\n02,,x,scans/a.PNG\n03,c,x,"
    image, system = Image(path=tmp_path / "scans/a.PNG"), {"role": "system", "content": "Be brief."}
    assert {example.id: example.messages for example in table(rows, system_prompt="Be brief.").examples()} == {
        "01": [system, {"role": "user", "content": [image, {"type": "text", "text": "a"}]}],
        "02": [system, {"role": "user", "content": [image]}],
        "03": [system, {"role": "user", "content": "c"}],
    }


def test_columns_can_be_named_or_turned_off(targets):
    rows = "id,image,prompt,answer,Right One\n1,debian,a,b,c\n1,debian,a,d,e"
    args = {"prompt_column": "answer", "target_column": "right one", "id_column": "", "image_column": ""}
    assert targets(rows, **args) == {"b": "c", "d": "e"}


def test_without_an_id_column_an_id_follows_the_prompt(table):
    ids = {(e.data, e.target): e.id for e in table("prompt,target\nnew,x\na,1\na,2").examples()}
    (alone,) = table(ONE_ROW).examples()
    assert (ids["a", "1"], ids["a", "2"]) == (alone.id, f"{alone.id}-2")


def test_it_is_named_after_the_file(table):
    assert table(ONE_ROW, "Tickets (May).v2.csv").name == "Tickets-May-v2"


def test_only_what_moves_scores_is_in_the_signature(table):
    plain = table(ONE_ROW, parser="tag").scoring_settings()
    assert table(ONE_ROW, "t.tsv", tag="answer", system_prompt="x", seed=1).scoring_settings() == plain
    for args in ({"tag": "b"}, {"ignore_case": True}, {"reward": "contains"}):
        assert table(ONE_ROW, parser="tag", **args).scoring_settings() != plain


@pytest.mark.parametrize("args", [{}, {"pattern": "a", "tolerance": 1, "delimiter": "tab"}, {"reward": "label"}])
def test_recorded_arguments_build_the_same_benchmark(table, args):
    benchmark = table(ONE_ROW, **args)
    assert table(ONE_ROW, **benchmark.model_dump(mode="json")) == benchmark


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"pattern": "a", "parser": "box"}, "pattern has no effect with parser=box"),
        ({"pattern": "a", "tag": "b"}, "pattern has no effect with parser=tag"),
        ({"parser": "pattern"}, "needs the argument pattern"),
        ({"pattern": "("}, "not a regular expression"),
        ({"tag": "<answer>"}, "tag='<answer>'"),
        ({"tolerance": 1, "reward": "exact"}, "tolerance has no effect with reward=exact"),
        ({"reward": "exakt"}, "there is no reward 'exakt'; choose from exact, contains"),
        ({"tolerance": -1}, "tolerance=-1"),
        ({"reward": "rouge_l", "ignore_case": False}, "ignore_case=false has no effect"),
        ({"sheet": "May"}, "sheet has no effect on tickets.csv"),
        ({"delimiter": ";;"}, "one character"),
        ({"encoding": "ansi!"}, "no such text encoding"),
        ({"encoding": "base64"}, "no such text encoding"),
        ({"id_column": "key"}, "no column 'key'"),
        ({"tag_columns": "team"}, "no column 'team', which tag_columns names"),
        ({"name": "tickets.xls"}, "save it as one of .csv"),
    ],
)
def test_bad_arguments(refusal, args, message):
    assert message in refusal(ONE_ROW, **args)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["1", "n/a"], "row 3 has the target 'n/a', but reward=numeric needs a plain number"),
        (["1,234"], "row 2 has the target '1,234', whose mark may be a decimal one or may group thousands"),
        (["1,5", "1.234"], "row 3 has the target '1.234', whose mark may be"),
    ],
)
def test_a_numeric_target_must_be_one_number(refusal, column, message):
    assert message in refusal("prompt;target\n" + "\n".join(f"a;{cell}" for cell in column), reward="numeric")


def test_too_many_classes(refusal):
    rows = "".join(f"a,{number}\n" for number in range(201))
    assert "201 classes, over the limit of 200" in refusal("prompt,target\n" + rows, reward="label")


def test_a_whole_run_gates_on_f1(tmp_path):
    (tmp_path / "tickets.csv").write_text(TICKETS)
    (tmp_path / "router.py").write_text("def route(messages):\n    return 'billing.'")
    command = "run tickets.csv -m python:router:route -o out --eval-arg=reward=label --eval-gate=tickets.f1>=0.8"
    code = "from cutscore.cli.main import main; raise SystemExit(main())"
    run = subprocess.run([sys.executable, "-c", code, *command.split()], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1, run.stdout + run.stderr
    metrics = json.loads((tmp_path / "out/summary.json").read_text())["benchmarks"]["tickets"]["metrics"]
    assert (metrics["accuracy"]["value"], metrics["f1"]["value"]) == pytest.approx((0.6, 0.25))


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        *((text, "C") for text in ["(C)", "C)", "[C].", "**(C)**", "(**C**)", "（C）", "C:"]),
        *((text, "sí") for text in ["¡Sí!", "« sí »", "„Sí“", "sí।"]),
        *((text, "はい") for text in ["「はい」", "『はい。』", "【はい】！"]),
        ("(C++)", "C++"),
        ("C#.", "C#"),
        ("C'", None),
        ("(0, 1)", None),
        pytest.param("(" * 500_000 + "C" + "!" * 500_000 + "x", None, id="a megabyte"),
    ],
)
def test_a_label_may_have_any_scripts_punctuation(table, text, answer):
    benchmark = table('prompt,target\na,C\nb,C++\nc,C#\nd,sí\ne,はい\nf,"[0, 1]"', reward="label")
    assert benchmark.score(Example(id="1", messages=[], target="C"), text).answer == answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [("e4!", "e4!"), ("**e4?**", "e4?"), ("e4", None), ("(C)", "(C)"), ("C", "C"), ("[C]", "C"), ("D", "(D)")],
)
def test_targets_that_differ_by_punctuation_stay_apart(table, text, answer):
    benchmark = table("prompt,target\na,e4!\nb,e4?\nc,C\nd,(C)\ne,(D)", reward="label")
    assert benchmark.class_names() == ["(C)", "(D)", "C", "e4!", "e4?"]
    assert benchmark.score(Example(id="1", messages=[], target="e4!"), text).labels == [("e4!", answer)]


@pytest.mark.parametrize(("text", "target", "reward"), [("- 5", "5", 0), ("- 5", "-5", 1), (r"4 \text{ m}^2", "4", 1)])
def test_a_box_holds_mathematics(table, text, target, reward):
    benchmark = table(ONE_ROW, reward="numeric", parser="box")
    assert benchmark.score(Example(id="1", messages=[], target=target), rf"\boxed{{{text}}}").reward == reward
