"""Episodes and images over each protocol, and episodes that a model's broken call ends."""

import pytest

from cutscore.models.model import Prompt
from tests.models.attempts import ask
from tests.plugin.test_episodes import effects, reward, three_calls, turn_of, write_agent
from tests.support.protocols import PROTOCOLS, ProtocolServer
from tests.support.server import refusal


@pytest.fixture(params=PROTOCOLS)
def server(request):
    with ProtocolServer(request.param) as running:
        yield running


def test_an_episode_runs_to_its_end(project, server):
    write_agent(project, server)
    run = project.run("--eval-examples=2")
    assert (run.code, reward(run), len(server.bodies)) == (0, 1, 8)
    last = server.bodies[-1]
    assert last["tools"] == [{"type": "function", "function": {"name": "add_one", "parameters": {"type": "object"}}}]
    assert [message.get("tool_call_id") for message in last["messages"][3::2]] == ["call0", "call1", "call2"]


def test_an_image_is_sent(server):
    content = [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}, {"type": "text", "text": "?"}]
    assert ask(server, "4", Prompt([{"role": "user", "content": content}])).text == "4"
    assert server.bodies[0]["messages"][0]["content"] == content


@pytest.mark.parametrize("server", ["chat", "responses-stream"], indirect=True)
def test_an_episode_is_scored_where_the_server_will_not_take_back_a_broken_call(project, server):
    write_agent(project, server)
    server.reply = lambda body: refusal(400, "Expecting value") if turn_of(body) else three_calls(body, "{oops")
    run = project.run("--eval-examples=2", "--eval-price=1,1", "--eval-max-cost=1", out="run")
    assert (run.code, reward(run), run.echo["errors"], run.echo["truncated"], len(server.bodies)) == (0, 0, 0, 0, 4)
    assert [message["role"] for message in run.results[0]["messages"]] == ["assistant"]
    assert run.summary["usage"]["cost"] == pytest.approx(2 * 5007e-6)

    # As if the run had been killed before it joined the turns.
    for name in ("responses.jsonl", "results.jsonl"):
        (run.folder / name).write_text("")
    resumed = project.run("--eval-examples=2", "--eval-resume", out="run")
    assert (resumed.code, resumed.echo["scored"], reward(resumed), len(server.bodies)) == (0, 2, 0, 4)


def test_a_call_that_the_server_could_not_read_ends_the_episode_and_reaches_no_tool(project, server):
    write_agent(project, server)
    server.reply = lambda body: refusal(500, "error parsing tool call") if turn_of(body) else three_calls(body)
    run = project.run("--eval-examples=1")
    assert (run.code, reward(run), len(server.bodies), len(effects(project))) == (0, 0, 2, 1)
    assert [call["arguments"] for call in run.results[0]["tool_calls"]] == [{"turn": 0}, None]
