"""What servers do in the field, over each protocol."""

import asyncio
import json
import socket
from collections import Counter

import pytest
from aiohttp import web

from cutscore.core.finish_reasons import ending_of
from cutscore.models.model import AttemptError, FatalError, TemporaryError
from tests.models.attempts import ask
from tests.support.project import marked, number
from tests.support.protocols import PROTOCOLS, ProtocolServer
from tests.support.server import ModelServer, completion, last_text, refusal

every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
"""For what a protocol has a say in."""


@pytest.fixture
def protocol():
    return "chat"


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("cutscore.fetching.retrying._FIRST_WAIT", 0.01)


@pytest.fixture
def server(protocol):
    with ProtocolServer(protocol) as running:
        yield running


async def silence():
    await asyncio.Event().wait()


TEMPORARY = {
    "429": lambda: refusal(429, "slow down"),
    "429 with Retry-After": lambda: refusal(429, "slow down", headers={"Retry-After": "0.1"}),
    "503": lambda: refusal(503, "busy"),
    "503 with a date": lambda: refusal(503, "busy", headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
    "dropped": lambda: None,
    "time-out": silence,
    "no choices": lambda: web.json_response({"choices": None, "error": {"message": "upstream broke"}}),
    "aborted": lambda: completion("4", finish_reason="abort"),
    "blank": lambda: completion(None, finish_reason=None),
    "HTML": lambda: web.Response(text="<html>Sign in</html>", content_type="text/html"),
}
FATAL = {
    "401": lambda: refusal(401, "the cause"),
    "403": lambda: refusal(403, "the cause"),
    "404": lambda: refusal(404, "the cause", code="model_not_found"),
    "400 unknown model": lambda: refusal(400, "Invalid model name, the cause"),
    "quota": lambda: refusal(429, "the cause", code="insufficient_quota"),
}
THIS_CASE_ONLY = {
    "context": lambda: refusal(400, "the server's words"),
    "detail": lambda: web.json_response({"detail": "the server's words"}, status=400),
    "plain error": lambda: web.json_response({"error": "the server's words"}, status=400),
    "too large for the rate limit": lambda: refusal(429, "Request too large, the server's words"),
    "too many tokens": lambda: refusal(400, "'max_tokens' or 'max_completion_tokens' is too large, the server's words"),
    "no vision": lambda: refusal(500, "image input is not supported, the server's words"),
}


def failing_first(server, times, failure):
    attempts = Counter()

    def reply(body):
        attempts[number(body)] += 1
        return failure() if attempts[number(body)] <= times else last_text(body)

    server.reply = reply


@every_protocol
@pytest.mark.parametrize("failures", [TEMPORARY, FATAL, THIS_CASE_ONLY], ids=["temporary", "fatal", "this case"])
def test_a_failure_is_of_one_kind_in_every_protocol(server, failures):
    for name in sorted(failures.keys() - {"time-out"}):
        error = ask(server, failures[name](), sampling={"max_tokens": 9})
        assert isinstance(error, AttemptError), name
        kind = (isinstance(error, TemporaryError), isinstance(error, FatalError))
        assert kind == (failures is TEMPORARY, failures is FATAL), name


@pytest.mark.parametrize(
    "failure", [*(name for name in TEMPORARY if name != "time-out"), pytest.param("time-out", marks=pytest.mark.slow)]
)
def test_a_temporary_failure_is_retried_and_counted(project, server, failure):
    failing_first(server, 1, TEMPORARY[failure])
    run = project.run("--eval-examples=2", "--eval-timeout=2")
    assert (run.code, run.echo["metrics"]["reward"]["value"], run.summary["usage"]["retries"]) == (0, 1, 2)
    assert "2 retries" in run.text


@every_protocol
def test_a_failed_request_names_its_url(project, server):
    server.reply = lambda body: refusal(400, "no")
    run = project.run("--eval-examples=1")
    path = "responses" if server.speaks_responses else "chat/completions"
    assert run.results[0]["error"] == f"HTTP 400: no [{server.url}/{path}]"


@every_protocol
def test_a_baseline_shows_that_the_server_now_serves_another_model(project, server):
    def serving(name):
        return lambda body: web.json_response(json.loads(completion(last_text(body)).body) | {"model": name})

    server.reply = serving("m-2025")
    before = project.run("--eval-examples=2")
    server.reply = serving("m-2026")
    run = project.run("--eval-examples=2", f"--eval-baseline={before.folder}")
    assert run.results[0]["served_model"] == "m-2026"
    assert "the server's name for the model: m-2025 before, m-2026 now" in run.text


@pytest.mark.slow
def test_retries_run_out_and_the_run_says_that_it_waits(project, server):
    failing_first(server, 9, TEMPORARY["no choices"])
    run = project.finish(project.start("--eval-examples=1", "--eval-retries=1", out="run"), "run")
    assert (run.code, len(server.bodies), run.results[0]["reward"]) == (1, 2, None)
    assert "upstream broke" in run.results[0]["error"]
    assert "cutscore: waiting to retry after HTTP 200 without a completion" in run.text


@pytest.mark.slow
def test_a_rate_limit_eases_the_load_and_uses_up_no_retries(project, server):
    async def two_at_once(body):
        if server.in_flight > 2:
            return refusal(429, "slow down", headers={"Retry-After": "0"})
        await asyncio.sleep(0.02)
        return last_text(body)

    server.reply = two_at_once
    run = project.run("--eval-arg=count=100", "--eval-retries=0")
    assert (run.code, run.echo["scored"]) == (0, 100)
    assert 0 < run.summary["usage"]["retries"] < 100


@pytest.mark.slow
def test_a_rate_limit_that_never_lifts_ends_the_run(project, server):
    failing_first(server, 999, TEMPORARY["429 with Retry-After"])
    run = project.run("--eval-timeout=2")
    assert run.code == 1
    assert "the rate limit does not lift" in run.summary["problems"][0]


def assert_stopped_once(run, cause):
    assert (run.code, run.summary["complete"], run.summary["passed"]) == (1, False, False)
    assert [name for name, (outcome, _) in run.junit.items() if outcome in ("failure", "error")] == ["run"]
    assert len(run.summary["problems"]) == 1
    assert cause in run.summary["problems"][0]


@pytest.mark.parametrize("failure", FATAL)
def test_a_fatal_answer_stops_the_run_with_one_message(project, server, failure):
    failing_first(server, 9, FATAL[failure])
    assert_stopped_once(project.run("--eval-arg=count=200", "--eval-concurrency=4"), "the cause")
    assert len(server.bodies) <= 4


def test_a_refused_connection_stops_the_run(project, workers):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        assert_stopped_once(project.run(f"--eval-base-url={url}", *workers), f"cannot connect to {url}")


def test_a_redirect_is_not_followed(project, server):
    server.reply = lambda body: web.Response(status=307, headers={"Location": f"{server.url}/chat/completions"})
    assert_stopped_once(project.run("--eval-examples=1"), "redirects")
    assert len(server.bodies) == 1


@pytest.mark.parametrize("failure", THIS_CASE_ONLY)
def test_a_refused_prompt_is_that_cases_error(project, server, failure):
    server.reply = lambda body: THIS_CASE_ONLY[failure]() if number(body) == 0 else last_text(body)
    run = project.run("--eval-max-tokens=9")
    assert (run.code, run.echo["scored"], len(server.bodies)) == (1, 9, 10)
    assert run.results[0]["error"].partition(f" [{server.url}/")[0].endswith("the server's words")


def test_max_tokens_is_renamed_once(project, server):
    words = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.reply = lambda body: refusal(400, words, code="unsupported_parameter") if "max_tokens" in body else "0"
    run = project.run("--eval-max-tokens=7", "--eval-concurrency=2", "--eval-retries=0")
    assert (run.code, len(server.bodies), server.bodies[-1]["max_completion_tokens"]) == (0, 12, 7)


@every_protocol
def test_a_cut_prompt_is_that_cases_error_and_is_billed(project, server):
    server.reply = lambda body: completion("0", prompt_tokens=2048 if number(body) < 3 else 4000)
    run = project.run(f"--eval-arg=wording={'word ' * 3000}")
    assert (run.code, run.echo["errors"], run.summary["usage"]["prompt_tokens"]) == (1, 3, 3 * 2048 + 7 * 4000)
    assert "the server has cut it" in run.results[0]["error"]


@every_protocol
def test_a_refusal_reaches_the_scorer_as_filtered(project, server):
    server.reply = lambda body: completion(None, refusal="I cannot help.")
    (line,) = project.run("--eval-examples=1").results
    assert (line["response"], ending_of(line["finish_reason"]), line["reward"]) == ("I cannot help.", "filtered", 0)
    assert "content filter" in line["warning"]


@every_protocol
def test_a_cut_off_response_is_scored_and_counted(project, server):
    server.reply = lambda body: completion(last_text(body), finish_reason="length", reasoning_content="Hm")
    run = project.run("--eval-max-tokens=5")
    assert (run.code, run.echo["truncated"], run.results[0]["reasoning"]) == (0, 10, "Hm")
    assert server.bodies[0]["max_tokens"] == 5


@pytest.mark.parametrize("protocol", ["chat", "responses"])
def test_cached_tokens_have_a_price_of_their_own(project, server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 800}}
    server.reply = lambda body: web.json_response(json.loads(completion("0").body) | {"usage": usage})
    costs = [project.run(f"--eval-price={price}").summary["usage"]["cost"] for price in ("100,1000", "100,1000,25")]
    assert costs == pytest.approx([1.1, 0.5])
    server.bodies.clear()
    project.run("--eval-price=100,1000,25", "--eval-max-cost=0.2", "--eval-concurrency=1")
    assert len(server.bodies) == 4


def test_the_cap_stops_the_run_and_resuming_asks_only_for_the_rest(project, server):
    options = ["--eval-price=100,0", "--eval-concurrency=1"]
    assert (project.run(*options, "--eval-max-cost=2", out="run").code, len(server.bodies)) == (1, 4)
    run = project.run(*options, "--eval-resume", out="run")
    assert (run.code, run.echo["scored"], run.summary["usage"]["cost"], len(server.bodies)) == (0, 10, 5, 10)


def test_a_response_past_the_limit_is_refused(project, server):
    server.reply = lambda body: "x" * (17 << 20)
    run = project.run("--eval-examples=1")
    assert (run.code, len(server.bodies)) == (1, 1)
    assert "limit of 16 MiB" in run.results[0]["error"]


@pytest.mark.slow
def test_256_requests_are_in_flight_together(project, server):
    async def when_all_are_here(body):
        while server.most_in_flight < 256:
            await asyncio.sleep(0.02)
        return last_text(body)

    server.reply = when_all_are_here
    run = project.run("--eval-arg=count=300", "--eval-concurrency=256", "--eval-timeout=60", "--eval-retries=0")
    assert (run.code, server.most_in_flight) == (0, 256)


def test_no_key_is_sent_when_there_is_none_and_a_401_says_so(project, server):
    server.reply = lambda body: refusal(401, "who are you")
    assert_stopped_once(project.run("--eval-examples=1"), "who are you (OPENAI_API_KEY is not set)")
    assert "Authorization" not in server.headers[0]


def test_no_secret_reaches_a_file_or_a_message(project, server, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "sk-hush-0123456789abcdef\n")

    def echo_secrets(body):
        key, token = server.headers[-1]["Authorization"], server.headers[-1]["X-Token"]
        return refusal(400, f"bad {key} or {token} or hush-query") if number(body) else key + token

    server.reply = echo_secrets
    url = f"--eval-base-url={server.url}?code=hush-query"
    run = project.run("--eval-api-key-var=OWN_KEY", "--eval-header", "x-token: Basic hush-header-0123456789", url, "-l")
    assert server.headers[0]["Authorization"] == "Bearer sk-hush-0123456789abcdef"
    assert run.results[1]["error"].startswith(f"HTTP 400: bad Bearer *** or *** or *** [{server.url}/")
    files = [*run.folder.iterdir(), *project.path.glob("*.xml")]
    assert "hush" not in run.text + "".join(file.read_text() for file in files)


@pytest.mark.slow
def test_one_case_that_is_always_rate_limited_does_not_stop_the_run(project, server):
    async def reply(body):
        if number(body) == 0:
            return refusal(429, "slow down")
        await asyncio.sleep(0.3)
        return last_text(body)

    server.reply = reply
    run = project.run("--eval-timeout=2", "--eval-max-errors=1")
    assert (run.code, run.echo["scored"]) == (0, 9)


def test_a_proxy_is_not_used_for_this_machine(project, monkeypatch):
    with ModelServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removesuffix("/v1"))
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert (project.run().code, proxy.bodies) == (0, [])


def test_a_header_that_is_no_secret_is_scored_but_leaves_errors(project, server):
    project.write(marked("cutscore(Echo, offset=10**17)"))
    server.reply = lambda body: refusal(400, f"no {10**17}") if number(body) > 10**17 else last_text(body)
    results = project.run(f"--eval-header=X-Team: {10**17}", "--eval-examples=2").results
    assert (results[0]["reward"], results[1]["error"]) == (1, f"HTTP 400: no *** [{server.url}/chat/completions]")


def test_a_long_error_is_not_cut_inside_a_secret(project, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush" * 20)
    server.reply = lambda body: refusal(400, "x" * 460 + "hush" * 20 + "y" * 99)
    error = project.run("--eval-examples=1").results[0]["error"]
    assert (error.index(f" [{server.url}/"), "hush" in error) == (500, False)


def test_the_same_refusal_for_all_stops_the_run(project, server, workers):
    server.reply = lambda body: refusal(400, "the cause")
    run = project.run("--eval-arg=count=200", "--eval-concurrency=4", *workers)
    assert (run.code, run.summary["complete"]) == (1, False)
    (problem,) = run.summary["problems"]
    assert "all failed alike: HTTP 400: the cause" in problem
    assert 20 <= len(server.bodies) == len((run.folder / "responses.jsonl").read_text().splitlines()) <= 23


@every_protocol
def test_an_unknown_finish_reason_is_that_cases_error(project, server):
    server.reply = lambda body: completion(last_text(body), finish_reason="tired" if number(body) < 3 else "stop")
    run = project.run()
    assert (run.code, run.echo["errors"], len(server.bodies)) == (1, 3, 10)
    assert "the finish reason is the unknown 'tired'" in run.results[0]["error"]


@pytest.mark.parametrize(("reason", "requests"), [("", 1), (None, 2), ("tired", 1)])
def test_a_server_with_odd_finish_reasons_is_not_asked_in_vain_and_can_be_trusted(project, server, reason, requests):
    server.reply = lambda body: completion(last_text(body), finish_reason=reason, prompt_tokens=600)
    run = project.run("--eval-examples=1")
    assert (run.code, len(server.bodies), "--eval-trust-server" in run.results[0]["error"]) == (1, requests, True)
    run = project.run("--eval-examples=1", "--eval-trust-server", f"--eval-arg=wording={'word ' * 3000}")
    assert (run.code, run.results[0]["reward"], run.results[0]["warning"]) == (0, 1, None)


def test_a_server_that_drops_everything_for_a_while_costs_no_retries(project, server):
    server.reply = lambda body: None if len(server.bodies) in (2, 3) else last_text(body)
    run = project.run("--eval-concurrency=1", "--eval-retries=0")
    assert (run.code, run.echo["scored"]) == (0, 10)


@pytest.mark.parametrize(("hard", "in_flight"), [(256, 128), (1024, 300)])
@pytest.mark.slow
def test_a_low_limit_on_open_files_is_raised_or_obeyed(project, server, hard, in_flight):
    pytest.importorskip("resource")
    project.pytester.makeconftest(f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, {hard}))")

    async def when_all_are_here(body):
        while server.most_in_flight < in_flight:
            await asyncio.sleep(0.02)
        return last_text(body)

    server.reply = when_all_are_here
    args = ["--eval-arg=count=300", "--eval-concurrency=300", "--eval-retries=0", "--eval-timeout=60"]
    run = project.finish(project.start(*args, out="run"), "run")
    assert (run.code, server.most_in_flight) == (0, in_flight)
    assert any("lowered from 300 to 128" in warning for warning in run.summary["warnings"]) == (hard == 256)


def test_a_proxy_carries_requests_for_another_machine(project, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setattr("cutscore.models.address.Address.is_local", False)
    with ModelServer() as behind:
        assert (project.run(f"--eval-base-url={behind.url}").code, len(server.bodies), behind.bodies) == (0, 10, [])
