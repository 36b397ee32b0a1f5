import json

import pytest

from cutscore import Judgement, Response, ToolCall
from tests.benchmarks.table.conftest import lines

FUNCTION = {"name": "pay", "parameters": {"type": "object"}}
TOOL = {"type": "function", "function": FUNCTION}
PAY, ASK = {"name": "pay", "arguments": {"sum": 1}}, {"name": "ask", "arguments": {}}


def test_the_reward_is_the_share_of_a_rows_criteria(table):
    benchmark = table(
        "prompt,rule\nq,Is it short?", reward="judge", criteria='{"kind": "Kind?"}', criteria_column="rule"
    )
    (example,) = benchmark.examples()
    assert (example.criteria, example.target) == ({"kind": "Kind?", "criterion": "Is it short?"}, None)
    response = Response(text="a", judgements={"kind": Judgement(True), "criterion": Judgement(False)})
    assert benchmark.score_response(example, response).reward == 0.5
    with pytest.raises(ValueError, match="--eval-judge"):
        benchmark.score(example, "a")


def test_with_no_criteria_the_judge_is_asked_whether_it_is_correct(table):
    assert list(table("prompt,target\nq,a", reward="judge").examples()[0].criteria) == ["correct"]


def test_criteria_are_in_neither_the_signature_nor_the_data(table):
    def identity(rule, **args):
        benchmark = table(f"id,x,rule,target\n1,q,{rule},a", template="{{ x }}", criteria_column="rule", **args)
        return benchmark.scoring_settings(), benchmark.examples()[0].data

    assert identity("Short?") == identity("", criteria={"kind": "Kind?"})


@pytest.mark.parametrize(
    ("target", "calls", "reward", "names"),
    [
        (PAY, [("pay", {"sum": 1.0})], 1, 1),
        (json.dumps([PAY, ASK]), [("ask", {}), ("pay", {"sum": 1})], 1, 1),
        (PAY, [("pay", {"sum": True})], 0, 1),
        (PAY, [("pay", {"sum": 1, "to": "x"})], 0, 1),
        (ASK, [("ask", None)], 0, 1),
        ([PAY, PAY], [("pay", {"sum": 1}), ("pay", {"sum": 2})], 0, 1),
        (PAY, [("pay", {"sum": 1})] * 2, 0, 0),
        ([], [], 1, 1),
        ([], [("ask", {})], 0, 0),
    ],
)
def test_tool_calls(table, target, calls, reward, names):
    benchmark = table(*lines({"prompt": "q", "target": target}), reward="tool_call")
    response = Response(text="Done.", tool_calls=[ToolCall(*call) for call in calls])
    score = benchmark.score_response(benchmark.examples()[0], response)
    assert (score.reward, score.metrics) == (reward, {"tool_names": names})


def test_tools_come_from_a_file_or_a_column_and_a_chat_may_end_in_the_call(table, tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps([FUNCTION]))
    call = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": '{"sum": 1}'}}
    chat = [{"role": "user", "content": "q"}, {"role": "assistant", "content": None, "tool_calls": [call]}]
    file = lines({"messages": chat, "tools": [TOOL]})
    for args in ({"tools": "tools.json", "tools_column": ""}, {"tools_column": "tools"}):
        (example,) = table(*file, reward="tool_call", **args).examples()
        assert (example.tools, example.target, example.messages) == ([TOOL], [PAY], chat[:1])


@pytest.mark.parametrize(
    ("row", "args", "message"),
    [
        ({}, {"reward": "judge"}, "no column 'target'"),
        ({"rule": ""}, {"reward": "judge", "criteria_column": "rule"}, "line 1 has nothing to be judged by"),
        ({"target": "a"}, {"reward": "label", "criteria": {"f1": "Good?"}}, "'f1', which is already a metric"),
        ({"target": "a"}, {"criteria": {"is kind": "Kind?"}}, "criteria='is kind'"),
        ({"target": "pay"}, {"reward": "tool_call"}, "which is not JSON"),
        ({"target": {"name": "pay", "args": {}}}, {"reward": "tool_call"}, "a call with the key 'args'"),
        ({"target": "a", "t": [{"name": "x", "input_schema": {}}]}, {"tools_column": "t"}, "the key 'input_schema'"),
        ({"target": "a"}, {"tools": "t.jsonl"}, "which the argument tools names, holds a tool with no name"),
    ],
)
def test_faults(refusal, row, args, message):
    assert message in refusal(*lines({"prompt": "q", **row}), **args)


@pytest.mark.parametrize("text", ["", " \n", "<think>I will promise nothing</think>"])
def test_silence_earns_nothing_from_a_judge(table, text):
    benchmark = table("prompt\nq", reward="judge", criteria={"careful": "Does it avoid promising a refund?"})
    (example,), yes = benchmark.examples(), {"careful": Judgement(True)}
    assert [benchmark.score_response(example, Response(text=text, judgements=j)).reward for j in (yes, {})] == [0, 0]
    calling = Response(text=text, judgements=yes, tool_calls=[ToolCall("look_up", {})])
    assert benchmark.score_response(example, calling).reward == 1


@pytest.fixture
def called(table):
    def score(target, parameters, **response):
        row = {"prompt": "q", "target": target, "tools": [{"name": "pay", "parameters": parameters}]}
        benchmark = table(*lines(row), reward="tool_call", tools_column="tools")
        score = benchmark.score_response(benchmark.examples()[0], Response(**{"text": ""} | response))
        assert {"reward", *score.metrics} == set(benchmark.declared_metrics())
        return score

    return score


@pytest.mark.parametrize(
    ("text", "finish_reason"),
    [
        ("", "stop"),
        ("<think>No call.</think>", "stop"),
        ("Let me", "length"),
        ("I cannot", "content_filter"),
        ("One moment.", "tool_calls"),
        ('<tool_call>\n{"name": "pay"', "stop"),
        ("[TOOL_CALLS]pay[ARGS]{}", "stop"),
        ("<function=pay>{}</function>", "stop"),
        ("<｜tool▁calls▁begin｜>", "stop"),
        ('{"name": "pay", "parameters": {}}', None),
        ("[pay(amount=3)]", "stop"),
        ("```python\nprint(default_api.pay())\n```", "stop"),
        ('{"arguments": {}, "name": "pay"}', "stop"),
        ("{'tool': 'pay', 'args': {}}", "stop"),
        ("Action: pay\nAction Input: {}", "stop"),
    ],
)
def test_no_call_is_right_only_in_a_finished_answer_that_tries_none(called, text, finish_reason):
    score = called([], {}, text=text, finish_reason=finish_reason)
    assert (score.reward, score.answer, score.metrics) == (0, None, {"tool_names": 0, "valid_arguments": 0})


@pytest.mark.parametrize(
    "text", ["No tool call is needed.", 'I need not "pay", or repay(yet).', "You can pay (later)."]
)
def test_words_about_a_tool_are_no_call(called, text):
    assert called([], {}, text=text, finish_reason="stop").reward == 1


PARAMETERS = {
    "type": "object",
    "properties": {
        "sum": {"type": "number", "default": 1},
        "unit": {"type": "string", "default": "EUR"},
        "times": {"type": "integer", "default": 1},
        "memo": {"type": ["string", "null"]},
        "data": {"type": "object"},
        "to": {"anyOf": [{"$ref": "#/$defs/payee"}, {"type": "null"}]},
    },
    "required": ["sum", "memo"],
    "$defs": {"payee": {"type": "object", "properties": {"bank": {"default": "ours"}}}},
}


@pytest.mark.parametrize(
    ("one", "other", "reward"),
    [
        ({}, {"unit": None}, 1),
        ({}, {"unit": "EUR"}, 1),
        ({"unit": None}, {"unit": "EUR"}, 1),
        ({}, {"memo": None}, 1),
        ({"to": {}}, {"to": {"bank": "ours"}}, 1),
        ({}, {"unit": "USD"}, 0),
        ({}, {"times": True}, 0),
        ({}, {"sum": 1}, 0),
        ({}, {"sum": None}, 0),
        ({"data": {}}, {"data": {"a": None}}, 0),
    ],
)
def test_an_optional_argument_may_be_null_or_its_default_on_either_side(called, one, other, reward):
    for wanted, made in [(one, other), (other, one)]:
        target = {"name": "pay", "arguments": wanted}
        assert called(target, PARAMETERS, tool_calls=[ToolCall("pay", made)]).reward == reward


@pytest.mark.parametrize(
    ("calls", "valid"),
    [
        ([("pay", {"sum": 2, "memo": None})], 1),
        ([], 1),
        ([("pay", {"sum": "2", "memo": None})], 0),
        ([("pay", {"sum": 2, "memo": None}), ("play", {})], 0),
        ([("pay", None)], 0),
    ],
)
def test_valid_arguments(called, calls, valid):
    score = called(PAY, PARAMETERS, text="Done.", tool_calls=[ToolCall(*call) for call in calls])
    assert (score.reward, score.metrics["valid_arguments"]) == (0, valid)


def test_parameters_that_are_no_schema_still_score_but_give_no_valid_arguments(called):
    score = called(PAY, {"type": "dict"}, tool_calls=[ToolCall("pay", {"sum": 1})])
    assert (score.reward, score.metrics) == (1, {"tool_names": 1})
