"""Whole runs with tools and turns."""

import asyncio
import json
import os
import signal
from collections import Counter

import pytest
from aiohttp import web

from tests.support.project import marked, wait_until
from tests.support.server import completion

AGENT = """
import asyncio, dataclasses, json, os, time

TOOLS = [{"type": "function", "function": {"name": "add_one", "parameters": {"type": "object"}}}]


class Agent(Echo):
    def examples(self):
        return [dataclasses.replace(example, tools=TOOLS) for example in super().examples()]

    def next_messages(self, example, messages, rollout):
        if calls := messages[-1].get("tool_calls"):
            with open("effects", "a") as log:
                print(example.id, rollout, len(messages), file=log)
            self.tool(example, messages)
            return [{"role": "tool", "tool_call_id": call["id"], "content": "done"} for call in calls]

    def tool(self, example, messages): ...

    def score_response(self, example, response):
        right = [call.arguments for call in response.tool_calls] == [{"turn": turn} for turn in range(3)]
        return cutscore.Score(reward=float(right and response.text == example.target), answer=response.text)
"""


def turn_of(body):
    return len(body["messages"]) // 2 - 1


def three_calls(body, arguments=None):
    if (turn := turn_of(body)) == 3:
        return body["messages"][1]["content"]
    function = {"name": "add_one", "arguments": arguments or json.dumps({"turn": turn})}
    call = {"id": f"call{turn}", "type": "function", "function": function, "extra_content": {"signature": "abc"}}
    return completion(None, finish_reason="tool_calls", tool_calls=[call], reasoning_content="")


def write_agent(project, server, body="pass"):
    project.write(f"{AGENT}\nclass Own(Agent):\n    {body}\n" + marked("cutscore(Own)"))
    server.reply = three_calls


def effects(project):
    return Counter((project.path / "effects").read_text().splitlines())


def reward(run):
    return run.echo["metrics"]["reward"]["value"]


ASYNC = "async def next_messages(self, *args):\n        return Agent.next_messages(self, *args)"


@pytest.mark.parametrize("body", ["pass", ASYNC], ids=["plain", "async"])
def test_episodes_advance_side_by_side_and_each_call_is_made_once(project, server, workers, body):
    async def together(request):
        while sum(turn_of(other) == turn_of(request) for other in server.bodies) < 20:
            await asyncio.sleep(0.02)
        return three_calls(request)

    write_agent(project, server, body)
    server.reply = together
    run = project.run("--eval-rollouts=2", "--eval-timeout=60", "--eval-retries=0", *workers)
    assert (run.code, reward(run), len(server.bodies), list(effects(project).values())) == (0, 1, 80, [1] * 60)
    assert all(request["tools"][0]["function"]["name"] == "add_one" for request in server.bodies)
    line, last = run.results[0], next(b for b in reversed(server.bodies) if b["messages"][1]["content"] == "0")
    assert line["messages"] == [*last["messages"][2:], {"role": "assistant", "content": "0"}]
    assert line["messages"][0] == json.loads(three_calls({"messages": [0, 0]}).text)["choices"][0]["message"]
    assert (line["usage"]["prompt_tokens"], run.summary["usage"]["prompt_tokens"]) == (20_000, 400_000)


def test_a_case_that_wants_more_turns_is_scored_as_it_stands(project, server):
    write_agent(project, server)
    run = project.run("--eval-max-turns=2", out="run")
    assert (run.code, reward(run), run.echo["truncated"], len(server.bodies)) == (0, 0, 10, 20)
    assert project.run("--eval-resume", out="run").code == 4
    assert project.run("--eval-max-turns=4").echo["truncated"] == 0


def test_arguments_that_are_not_json_are_a_wrong_answer(project, server):
    write_agent(project, server)
    server.reply = lambda body: three_calls(body, "{oops")
    run = project.run()
    assert (run.code, reward(run), run.results[0]["tool_calls"][0]["arguments"]) == (0, 0, None)


def test_a_tool_that_raises_is_that_cases_error(project, server, workers, monkeypatch):
    monkeypatch.setenv("TOOL_KEY", "hush-0123456789")
    write_agent(
        project, server, "def tool(self, example, _):\n        assert example.id != 'n4', os.environ['TOOL_KEY']"
    )
    run = project.run(*workers)
    assert (run.code, run.echo["scored"], run.results[4]["reward"]) == (1, 9, None)
    assert run.results[4]["error"].startswith("next_messages failed: AssertionError: ***")
    assert "hush" not in run.text


@pytest.mark.parametrize("returned", ["'text'", "[{'content': 'no role'}]", "[{'role': 'tool', 'x': object()}]"])
def test_what_is_no_message_is_that_cases_error(project, server, returned):
    write_agent(project, server, f"def next_messages(self, *_):\n        return {returned}")
    run = project.run()
    assert (run.code, run.echo["errors"]) == (1, 10)
    assert "must" in run.results[0]["error"]


def test_a_slow_tool_holds_up_no_other_episode(project, server, workers):
    effects_so_far = "__import__('pathlib').Path('effects').read_text().count('\\n')"
    slow = f"while example.id == 'n0' and {effects_so_far} < 28: time.sleep(0.02)"
    write_agent(project, server, f"def tool(self, example, _):\n        {slow}")
    assert reward(run := project.run("--eval-concurrency=1", "--eval-timeout=60", *workers)) == 1
    assert (run.code, server.most_in_flight, set(effects(project).values())) == (0, 1, {1})


@pytest.mark.slow
def test_after_a_kill_in_mid_episode_only_what_was_in_flight_is_repeated(project, server, workers):
    async def stall(body):
        if turn_of(body) == 2:
            await asyncio.Event().wait()
        return three_calls(body)

    write_agent(project, server)
    server.reply = stall
    process = project.start(*workers, out="run")
    wait_until(lambda: len(server.bodies) == 30)
    os.killpg(process.pid, signal.SIGKILL)
    project.finish(process, "run")
    server.reply = three_calls
    run = project.run("--eval-resume", *workers, out="run")
    assert (run.code, reward(run), len(server.bodies), list(effects(project).values())) == (0, 1, 50, [1] * 30)


def test_shards_merge_and_saved_episodes_are_scored_without_their_tools(project, server):
    write_agent(project, server)
    merged = project.command("merge", *(project.run(f"--eval-shard={index}/2").folder for index in (1, 2)))
    assert (reward(merged), merged.summary["usage"]["prompt_tokens"]) == (1, 200_000)
    again = project.run(f"--eval-responses={merged.folder}", model=False)
    assert (reward(again), len(server.bodies), effects(project).total()) == (1, 40, 30)


REPLAY = """
import itertools, json, os, pathlib

LINES = pathlib.Path(os.environ["CUTSCORE_REFERENCE_DATA"], "tau/airline.jsonl").read_text().splitlines()
EPISODES = {(episode["task"], episode["trial"]): episode for episode in map(json.loads, LINES)}


class Replay(cutscore.Benchmark):
    name: ClassVar[str] = "echo"
    metrics: ClassVar = {"reward": cutscore.Metric(binary=True)}

    def examples(self):
        return [cutscore.Example(id=n, messages=[{"role": "user", "content": str(n)}], target=None) for n in range(50)]

    def next_messages(self, example, messages, rollout):
        rest = EPISODES[int(example.id), messages[1]["trial"]]["messages"][len(messages) :]
        if any(message["role"] == "assistant" for message in rest):
            return list(itertools.takewhile(lambda message: message["role"] != "assistant", rest))

    def score_response(self, example, response):
        return cutscore.Score(reward=EPISODES[int(example.id), response.messages[0]["trial"]]["reward"], answer="")
"""


@pytest.mark.slow
def test_published_episodes_are_played_with_each_message_sent_back_unchanged(project, server, reference_data):
    scripts = {}
    for episode in map(json.loads, (reference_data / "tau/airline.jsonl").read_text().splitlines()):
        # The trials of a task open differently, so the first answer says which one it is.
        first, *rest = episode["messages"][1:]
        scripts[episode["task"], episode["trial"]] = [first | {"trial": episode["trial"]}, *rest]
    trials, altered = Counter(), []

    def replay(body):
        task, so_far = int(body["messages"][0]["content"]), body["messages"][1:]
        trials[task] += not so_far
        script = scripts[task, so_far[0]["trial"] if so_far else trials[task] - 1]
        altered.extend([body] * (so_far != script[: len(so_far)]))
        return web.json_response({"choices": [{"message": script[len(so_far)], "finish_reason": "stop"}]})

    server.reply = replay
    project.write(REPLAY + marked("cutscore(Replay)"))
    published = {"pass^1": 0.42, "pass^2": 0.273333, "pass^3": 0.22, "pass^4": 0.2, "pass@2": 0.566667, "pass@4": 0.72}
    run = project.run("--eval-rollouts=4", *(f"--eval-gate=echo.{name} >= 0" for name in published))
    assert (run.code, len(server.bodies), altered, run.echo["truncated"]) == (0, 2454, [], 0)
    assert sum(len(line["tool_calls"]) for line in run.results) == 1164
    assert {name: round(run.echo["metrics"][name]["value"], 6) for name in published} == published
