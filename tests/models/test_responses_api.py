"""What only the Responses API has. `test_endpoint.py` and `test_turns.py` run over it too."""

import pytest

from cutscore.core.types import Response
from cutscore.models.model import AttemptError, FatalError, Prompt, RateLimitError, TemporaryError
from tests.models.attempts import MESSAGES, ask
from tests.models.test_client import JUDGED
from tests.models.test_tool_calls import journalled
from tests.support.protocols import ProtocolServer, event_stream
from tests.support.server import last_text, refusal


@pytest.fixture
def server(request):
    with ProtocolServer(getattr(request, "param", "responses")) as running:
        yield running


def said(text, **fields):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}], **fields}


def ending_with(**response):
    return event_stream({"type": "response.completed", "response": response})


streamed = pytest.mark.parametrize("server", ["responses-stream"], indirect=True)


def test_nothing_is_stored_and_tools_are_strict_only_where_the_user_says(server):
    tools = [{"type": "function", "function": {"name": "a", "parameters": {}} | own} for own in ({}, {"strict": True})]
    ask(server, "4", Prompt(MESSAGES, tools), sampling={"max_tokens": 9})
    assert server.sent[0] == {
        "model": "m",
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": 9,
        "input": [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hello"}]}],
        "tools": [{"type": "function", "name": "a", "parameters": {}, "strict": strict} for strict in (False, True)],
    }


@streamed
def test_commentary_is_not_the_answer_and_every_item_goes_back_in_order(server):
    output = [
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"},
        said("Let me see.", phase="commentary"),
        {"type": "function_call", "id": "fc", "call_id": "x", "name": "add", "arguments": "{}"},
        said("4", phase="final_answer"),
    ]
    first = journalled(ask(server, ending_with(output=output)))
    assert (first.text, first.tool_calls[0].id) == ("4", "x")
    ask(server, "", Prompt([*MESSAGES, *first.messages, {"role": "tool", "tool_call_id": "x", "content": "5"}]))
    assert server.sent[1]["input"][1:] == [*output, {"type": "function_call_output", "call_id": "x", "output": "5"}]


@streamed
def test_two_messages_do_not_run_together(server):
    assert ask(server, ending_with(output=[said("It is 4"), said("2 steps.")])).text == "It is 4\n\n2 steps."


@streamed
def test_items_that_the_last_event_does_not_repeat_are_kept(server):
    done = {"type": "response.output_item.done", "item": said("4")}
    assert ask(server, event_stream(done, {"type": "response.completed", "response": {"output": []}})).text == "4"


@streamed
@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("server_error", TemporaryError),
        ("rate_limit_exceeded", RateLimitError),
        ("invalid_prompt", AttemptError),
        ("insufficient_quota", FatalError),
    ],
)
def test_a_failure_goes_by_its_code(server, code, kind):
    error = {"code": code, "message": "the cause"}
    for event in ({"type": "error", **error}, {"type": "response.failed", "response": {"error": error}}):
        failure = ask(server, event_stream(event))
        assert (type(failure), str(failure).endswith("the cause")) == (kind, True)


def test_a_completed_response_is_cut_off_at_the_cap_and_whole_where_reasoning_took_it_above(server):
    endings = [ask(server, "4", sampling={"max_tokens": limit}).ending for limit in (6, 7, 8)]
    assert endings == ["finished", "cut off", "finished"]


THOUGHT = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"}


@streamed
@pytest.mark.parametrize("before", [[], [THOUGHT, said("4")]], ids=["alone", "after a message"])
def test_reasoning_that_nothing_follows_is_not_sent_back(server, before):
    first = journalled(ask(server, ending_with(output=[*before, THOUGHT, THOUGHT])))
    ask(server, "", Prompt([*MESSAGES, *first.messages, *MESSAGES]))
    assert server.sent[1]["input"][1:-1] == before


def called(arguments):
    return {"type": "function_call", "call_id": "x", "name": "add", "arguments": arguments}


@streamed
@pytest.mark.parametrize(
    ("kind", "piece", "output", "agrees"),
    [
        ("output_text", "4\n", [said("4")], True),
        ("output_text", "4", [said("5")], False),
        ("output_text", "4", [said("44")], False),
        ("output_text", "4", [], False),
        ("function_call_arguments", '{"a":1}', [called('{"a": 1}')], True),
        ("function_call_arguments", '{"a":1}', [called("{}")], False),
        ("function_call_arguments", '{"a":1}', [called('{"a":1}{"a":1}')], False),
        ("function_call_arguments", '{"a":1}', [said("")], False),
    ],
)
def test_a_last_event_that_disagrees_with_the_deltas_is_the_servers_fault(server, kind, piece, output, agrees):
    last = {"type": "response.completed", "response": {"output": output}}
    outcome = ask(server, event_stream({"type": f"response.{kind}.delta", "delta": piece, "output_index": 0}, last))
    assert (type(outcome), "the server's stream contradicts" in str(outcome)) == (
        Response if agrees else AttemptError,
        not agrees,
    )


def test_encrypted_reasoning_is_not_asked_of_a_model_that_has_none(server):
    words = "Encrypted content is not supported with this model."
    assert ask(server, lambda body: refusal(400, words) if "include" in body else "4").text == "4"


def test_a_sampling_option_that_it_lacks_is_a_usage_error(project, server):
    run = project.run('--eval-sampling={"seed": 1}')
    assert (run.code, server.sent) == (4, [])
    assert "takes no sampling option seed" in run.text


def test_it_serves_as_a_judge(project, server):
    project.write(JUDGED)
    server.reply = lambda body: '{"reason": "It is.", "verdict": "yes"}' if body["model"] == "j" else last_text(body)
    run = project.run("--eval-judge=responses:j")
    assert (run.code, run.echo["metrics"]["fine"]["value"], len(server.sent)) == (0, 1, 4)
