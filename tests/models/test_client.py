"""Requests go through the `openai` client in pytest's process, with the environment of the first request."""

import asyncio

import pytest
from openai import AsyncOpenAI

from cutscore.models.address import Address
from cutscore.models.connections import proxy_for
from cutscore.models.model import Prompt
from tests.models.attempts import MESSAGES, ask, endpoint_at
from tests.support.project import marked
from tests.support.server import ModelServer, completion, last_text, refusal

INSTRUMENTED = """
import functools, pytest
from openai.resources.chat.completions import AsyncCompletions

seen = []

@pytest.fixture(scope="session", autouse=True)
def instrumented():
    create = AsyncCompletions.create

    @functools.wraps(create)
    async def traced(self, **arguments):
        answer = await create(self, **arguments)
        seen.append((arguments["model"], arguments["messages"][-1]["content"], answer.status_code))
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(AsyncCompletions, "create", traced)
        yield

def pytest_terminal_summary():
    print("traced:", sorted(seen))
"""
SETTING = """
import pytest

@pytest.fixture(scope="session", autouse=True)
def from_a_vault():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv({!r}, {!r})
        yield
"""
JUDGED = """
import dataclasses

class Judged(Echo):
    def examples(self):
        return [dataclasses.replace(example, criteria={"fine": "Is it fine?"}) for example in super().examples()]
""" + marked("cutscore(Judged, count=2)")


def written(run):
    return run.text + "".join(file.read_text() for file in run.folder.glob("*.*"))


def test_a_wrapper_of_the_client_sees_every_request(project, server):
    project.pytester.makeconftest(INSTRUMENTED)
    run = project.run("--eval-examples=3")
    assert (run.code, len(server.bodies)) == (0, 3)
    assert "traced: [('m', '0', 200), ('m', '1', 200), ('m', '2', 200)]" in run.text
    assert not [name for name in server.headers[0] if "stainless" in name.lower() and "raw" not in name.lower()]


def test_a_wrapper_of_the_clients_request_sees_the_messages_and_the_same_is_sent(server, monkeypatch):
    prompt, seen, request = Prompt(MESSAGES, [{"type": "function", "function": {"name": "a"}}]), [], AsyncOpenAI.request

    async def traced(self, cast_to, options, **others):
        seen.append(options.json_data)
        return await request(self, cast_to, options, **others)

    ask(server, "4", prompt)
    monkeypatch.setattr(AsyncOpenAI, "request", traced)
    ask(server, "4", prompt)
    assert server.bodies == seen * 2 == [{"model": "m", "messages": MESSAGES, "tools": prompt.tools}] * 2


def test_a_balancers_cookie_goes_back(server):
    async def two_requests():
        endpoint = endpoint_at(server)
        for _ in range(2):
            await endpoint.respond(Prompt(MESSAGES))
        await endpoint.close()

    def with_cookie(body):
        reply = completion("4")
        reply.headers["Set-Cookie"] = "route=a/b=; Path=/"
        return reply

    server.reply = with_cookie
    asyncio.run(two_requests())
    assert [headers.get("Cookie") for headers in server.headers] == [None, "route=a/b="]


@pytest.mark.slow
def test_pytest_socket_blocks_the_requests(project, server):
    pytest.importorskip("pytest_socket")
    options = ["-p", "pytest_socket", "--disable-socket", "--allow-unix-socket"]
    run = project.finish(project.start(*options, out="run"), "run")
    assert (run.code, server.bodies) == (1, [])
    assert "SocketBlockedError" in run.summary["problems"][0]


def test_a_key_that_a_session_fixture_sets_is_sent_and_kept_secret(project, server, monkeypatch):
    monkeypatch.setenv("MINE", "an-earlier-key")
    project.pytester.makeconftest(SETTING.format("MINE", "hush-0123456789abcdef"))
    server.reply = lambda body: server.headers[0]["Authorization"]
    run = project.run("--eval-api-key-var=MINE")
    assert {headers["Authorization"] for headers in server.headers} == {"Bearer hush-0123456789abcdef"}
    assert "hush" not in written(run)


def test_the_default_key_may_be_absent_until_a_session_fixture_sets_it(project, server):
    project.pytester.makeconftest(SETTING.format("OPENAI_API_KEY", "late"))
    assert (project.run().code, server.headers[0]["Authorization"]) == (0, "Bearer late")


def test_custom_headers_go_to_the_models_server_alone_and_are_secret(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-team: hush-0123456789abcdef\nauthorization: Bearer hush-too")
    project.write(JUDGED)
    leaks = {"1": refusal(400, "hush-too"), "2": "hush-0123456789abcdef"}
    server.reply = lambda body: leaks.get(last_text(body), "Hello.")
    with ModelServer() as judge:
        judge.reply = lambda body: '{"reason": "It is.", "verdict": "yes"}'
        run = project.run("--eval-judge=j", f"--eval-judge-base-url={judge.url}")
    sent = [server.headers[0].getall(name) for name in ("X-Team", "Authorization")]
    assert sent == [["hush-0123456789abcdef"], ["Bearer hush-too"]]
    assert "hush" not in str(judge.headers[0]) + written(run)


def test_half_a_surrogate_pair_is_sent_as_a_question_mark(server):
    assert ask(server, last_text, Prompt([{"role": "user", "content": "é\ud83d"}])).text == "é?"


@pytest.mark.parametrize(
    ("url", "exempt", "proxy"),
    [
        ("https://models.example/v1", "", "http://proxy.example:8"),
        ("https://models.example/v1", "other.example, .example", None),
        ("http://10.1.2.3:8000/v1", "10.0.0.0/8", None),
        ("http://10.1.2.3:8000/v1", "10.9.0.0/16", "http://proxy.example:8"),
    ],
)
def test_which_proxy_the_environment_names(monkeypatch, url, exempt, proxy):
    """Nothing is sent."""
    monkeypatch.setenv("all_proxy", "proxy.example:8")
    monkeypatch.setenv("no_proxy", exempt)
    assert proxy_for(Address(url=url)) == proxy
