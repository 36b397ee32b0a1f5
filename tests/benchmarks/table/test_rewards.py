import json
import sys

import pytest

from cutscore import Response
from tests.benchmarks.table.conftest import lines

COLOURS = ["red", "green", "blue"]
SCHEMA = {"type": "object", "properties": {"total": {"$ref": "#/$defs/n"}}, "$defs": {"n": {"type": "number"}}}


@pytest.mark.parametrize("reward", ["exact", "contains", "similarity", "rouge_l", "token_f1", "qa", "numeric", "label"])
def test_the_best_of_several_targets_counts(scored, reward):
    assert [scored({"target": ["1", "2"]}, text, reward=reward).reward for text in "123"] == [1, 1, 0]


@pytest.mark.parametrize(("text", "reward", "f1"), [("the Blue-Nile!", 1, 1), ("river Abay Abay", 0, 0.8), ("", 0, 0)])
def test_qa(scored, text, reward, f1):
    score = scored({"target": ["BlueNile", "An Abay river"]}, text, reward="qa")
    assert (score.reward, score.metrics) == (reward, {"answer_f1": f1})


def test_the_last_number(scored):
    score = scored({"target": "-1200"}, "<think>5</think>3 * 400 = 1200, so -$1,200.", parser="last_number")
    assert (score.reward, score.answer) == (1, "-1,200")


def test_options_reach_the_model(table):
    rows = "Question,A,B,C,D,Answer\nColour?,red,green,,,b"
    benchmark = table(rows, choice_columns="A,B,C,D")
    (example,) = benchmark.examples()
    assert (example.messages[0]["content"], example.target) == ("Colour?\nA. red\nB. green", "B")
    assert [benchmark.score(example, text).reward for text in ("green", "B", "A")] == [1, 1, 0]
    (templated,) = table(rows, choice_columns="A,B,C,D", template="{{ question }} {{ a }}/{{ b }}").examples()
    assert (templated.messages[0]["content"], templated.data) == ("Colour? red/green", example.data)
    assert table(rows.replace("red", "pink"), choice_columns="A,B,C,D").examples()[0].data != example.data


def choices(options, answers):
    return lines(*({"id": at, "question": "q", "choices": options, "answer": a} for at, a in enumerate(answers)))


@pytest.mark.parametrize(
    ("options", "answers", "args", "letters"),
    [
        (COLOURS, [0, 1], {}, "AB"),
        (COLOURS, [3, 1], {}, "CA"),
        (COLOURS, [1], {"first_index": "0"}, "B"),
        (COLOURS, [1], {"first_index": 1}, "A"),
        (COLOURS, ["(C)", "Green"], {}, "CB"),
        (json.dumps(COLOURS), ["blue"], {}, "C"),
        ({"A": "red", "B": "green"}, ["B"], {}, "B"),
        ([10, 2, 30], [10, 2], {}, "AB"),
        ([3, 2, 1], [1], {"first_index": 1}, "A"),
        (["O", "A", "B"], ["O", "A"], {}, "AB"),
    ],
)
def test_a_choices_target_is_a_letter_a_text_or_an_index(table, options, answers, args, letters):
    examples = table(*choices(options, answers), choices_column="choices", **args).examples()
    assert "".join(example.target for example in sorted(examples, key=lambda example: example.id)) == letters


@pytest.mark.parametrize(
    ("options", "answers", "message"),
    [
        (COLOURS, [1, 2], "set the argument first_index"),
        ([3, 2, 1], [1], "may be an option's text or its index"),
        (COLOURS, [0, 1, 3], "line 3 has the target '3'"),
        (COLOURS, ["D"], "line 1 has the target 'D'"),
        (["a", "", "c"], ["A"], "an empty option before a filled one"),
        (["a"], ["A"], "needs 2 to 26 options"),
        ("red, green", ["A"], "which is not JSON"),
    ],
)
def test_faults_in_choices(refusal, options, answers, message):
    assert message in refusal(*choices(options, answers), choices_column="choices")


def test_options_may_be_part_of_the_prompt(scored):
    assert scored({"target": "(G)"}, "So the answer is (G).", reward="choice").reward == 1


@pytest.mark.parametrize(
    ("target", "text", "reward"),
    [
        ({"total": 12, "by": "Al"}, 'Here it is:\n```json\n{"by": "Al", "total": 12.0, "more": 1}\n```', 1),
        ('{"total": 12}', '{"total": "12"}', 0),
        ({"paid": True}, '{"paid": 1}', 0),
        ({"paid": [0]}, '{"paid": [false]}', 0),
        ({"note": None}, "{}", 0),
        ({"note": None}, '{"note": null}', 1),
        ({"a": {"b": 1, "c": 2}, "d": [1, 2], "e": 1}, '{"a": {"b": 1}, "d": [2, 1]}', 0.25),
        ([1, 2], '[1, 2] or {"a": [3]}', 1),
        ([], "[]", 1),
        ({}, "nothing", 0),
        ({"n": 2**53 + 1}, f'{{"n": {2**53}}}', 0),
    ],
)
def test_json(scored, target, text, reward):
    assert scored({"target": target}, text, reward="json").reward == reward


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("12.50", [12.5, "12.50"], ["12.5"]),
        ("08010", ["08010"], [8010]),
        ("TRUE", [True], [1]),
        ("", [None], ["", 0]),
        ("$1,234.50", [1234.5, "$1,234.50"], [1234]),
        ("12,5", [12.5], [125]),
    ],
)
def test_a_cell_matches_what_it_spells(scored, cell, right, wrong):
    rewards = [scored({"x": cell}, json.dumps({"x": value}), target_columns="x").reward for value in right + wrong]
    assert rewards == [1] * len(right) + [0] * len(wrong)


def test_json_has_a_metric_for_each_field_and_the_schema(table, tmp_path):
    def build(schema):
        (tmp_path / "s.json").write_text(schema)
        return table("prompt,total,Due date\nq,12,May", target_columns="total,Due date", schema="s.json")

    benchmark = build(json.dumps(SCHEMA))
    (example,) = benchmark.examples()
    metrics = benchmark.score(example, '{"total": "12", "Due date": "June"}').metrics
    assert metrics == {"all_fields": 0, "valid_json": 1, "valid_schema": 0, "field_total": 1, "field_Due-date": 0}
    assert benchmark.score(example, "no").metrics == dict.fromkeys(metrics, 0)
    assert set(benchmark.declared_metrics()) == {"reward", *metrics}
    assert build(json.dumps(SCHEMA, indent=2)).scoring_settings() == benchmark.scoring_settings()
    assert build('{"type": "object"}').scoring_settings() != benchmark.scoring_settings()


def test_fields_whose_metrics_would_clash_are_refused(refusal):
    assert "field_a-b is also that of" in refusal(
        *lines({"prompt": "q", "target": {"a b": 1, "a-b": 2}}), reward="json"
    )


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ('{"properties": {"a": {"$ref": "other.json"}}}', "refers to 'other.json'"),
        ('{"type": "text"}', "not a JSON Schema, at $.type"),
        ('{"total": 12}', "has no rule"),
        ('{"$ref": "#"}', "not a JSON Schema"),
        ("[]", "not a JSON Schema"),
        ("{", "not a JSON Schema"),
    ],
)
def test_faults_in_a_schema(refusal, tmp_path, schema, message):
    (tmp_path / "s.json").write_text(schema)
    assert message in refusal("prompt\nq", reward="parsed", schema="s.json")


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [(None, "a", "<think>a"), (SCHEMA, 'So {"total": 1}', '{"total": "1"}'), ({"enum": ["yes", "no"]}, "no", "maybe")],
)
def test_parsed_needs_no_target(scored, tmp_path, schema, right, wrong):
    (tmp_path / "s.json").write_text(json.dumps(schema))
    args = {"reward": "parsed", "schema": schema and "s.json"}
    assert [scored({}, text, **args).reward for text in (right, wrong)] == [1, 0]


@pytest.fixture
def with_function(table, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def build(source):
        (tmp_path / "own_reward.py").write_text(source)
        benchmark = table("prompt,limit\nq,3", reward="python:own_reward:f")
        try:
            return benchmark, benchmark.examples()[0]
        finally:
            sys.modules.pop("own_reward", None)

    return build


@pytest.mark.parametrize(
    ("result", "reward"),
    [("target is None", 1), ("len(answer) / int(inputs.pop('limit'))", 2 / 3), ("Score(reward=0.5, answer=1)", 0.5)],
)
def test_a_function_of_the_users(with_function, result, reward):
    benchmark, example = with_function(f"from cutscore import Score\ndef f(answer, target, inputs): return {result}")
    assert [benchmark.score(example, text).reward for text in ("<think>x</think>ab", "ab", "")] == [reward, reward, 0]


@pytest.mark.parametrize("result", ["None", "2", "'1'", "float('nan')"])
def test_a_function_must_give_a_score(with_function, result):
    benchmark, example = with_function(f"def f(answer, target, inputs): return {result}")
    with pytest.raises(ValueError, match="not a bool, a number from 0 to 1 or a Score"):
        benchmark.score(example, "a")


@pytest.mark.parametrize(
    ("source", "message"),
    [("1/0", "cannot import"), ("", "no function 'f'"), ("def f(a): ...", "three"), ("async def f(*a): ...", "async")],
)
def test_faults_in_a_function(with_function, source, message):
    with pytest.raises(ValueError, match=message):
        with_function(source)


def test_a_function_keeps_to_the_range_that_it_declares(with_function):
    benchmark, example = with_function(
        "from cutscore import Metric\ndef f(a, t, i): return int(a)\nf.metrics = {'reward': Metric(range=(1, 5))}"
    )
    assert [benchmark.score(example, text).reward for text in ("5", "1", "")] == [5, 1, 1]
    with pytest.raises(ValueError, match="a number from 1 to 5"):
        benchmark.score(example, "0")


def test_contains_needs_whole_words(scored):
    assert [scored({"target": "safe"}, text, reward="contains").reward for text in ("unsafe", "It is safe.")] == [0, 1]


@pytest.mark.parametrize("reward", ["exact", "contains", "label"])
def test_a_no_break_hyphen_is_a_hyphen(scored, reward):
    rewards = [scored({"target": target}, "non\u2011toxic", reward=reward).reward for target in ("non-toxic", "toxic")]
    assert rewards == [1, 0]


def test_a_cell_with_an_ambiguous_mark_needs_decimal_mark(scored, refusal):
    assert "set the argument decimal_mark" in refusal(*lines({"prompt": "q", "x": "1,234"}), target_columns="x")
    rewards = [scored({"x": "1,234"}, '{"x": 1234}', target_columns="x", decimal_mark=mark).reward for mark in ".,"]
    assert rewards == [1, 0]


@pytest.mark.parametrize(
    ("args", "text", "finish_reason", "reward"),
    [
        *(({"reward": "parsed"}, "I", reason, 0) for reason in ("length", "content_filter", "refusal")),
        ({"reward": "parsed", "parser": "last_number"}, "So 12 are", "length", 0),
        *(({"parser": "last_number"}, "First, 12 apples are", reason, 0) for reason in ("length", "content_filter")),
        ({"reward": "numeric"}, "First, 12 apples are", "length", 0),
        ({"reward": "numeric", "pattern": r"A: (\d+)"}, "A: 12.", "length", 0),
        ({"reward": "numeric", "pattern": r"A: (\d+)"}, "A: 12\nTo check", "length", 1),
        ({"reward": "numeric", "parser": "box"}, r"\boxed{12}", "length", 1),
        ({"reward": "label"}, "12", "length", 1),  # classifiers are often held to one token
    ],
)
def test_what_a_response_that_broke_off_can_earn(table, args, text, finish_reason, reward):
    benchmark = table("prompt,target\nq,12", **args)
    responses = [Response(text=text, finish_reason=reason) for reason in (finish_reason, "stop")]
    scores = [benchmark.score_response(benchmark.examples()[0], response) for response in responses]
    assert [(score.reward, score.answer is not None) for score in scores] == [(reward, reward), (1, True)]


@pytest.mark.parametrize("reward", ["exact", "contains", "rouge_l", "qa", "numeric", "label", "parsed"])
def test_an_object_is_not_scored_as_text(table, reward):
    benchmark = table(*lines({"prompt": "q", "target": "4", "out": {"answer": "?", "contexts": ["4"]}}), reward=reward)
    with pytest.raises(ValueError, match="return the answer's text"):
        benchmark.score_response(benchmark.examples()[0], Response(text='{"contexts": ["4"]}', is_json=True))
    with pytest.raises(ValueError, match=r"as in column:out\.KEY"):
        benchmark.logged_responses("out")


@pytest.mark.parametrize("reward", ["json", "parsed"])
def test_an_object_is_scored_as_json(table, tmp_path, reward):
    (tmp_path / "s.json").write_text(json.dumps(SCHEMA))
    benchmark = table(
        *lines({"prompt": "q", "target": {"total": 4}, "out": {"total": 4}}), reward=reward, schema="s.json"
    )
    (text,) = benchmark.logged_responses("out").values()
    assert benchmark.score_response(benchmark.examples()[0], Response(text=text, is_json=True)).reward == 1
