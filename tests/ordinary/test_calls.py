"""The calls that a test's app makes, through the real clients to a server on loopback."""

import json
from importlib.util import find_spec

import pytest

from tests.support.apis import ApiServer

APP = """
import functools, openai
from concurrent.futures import ThreadPoolExecutor

client = functools.cache(lambda: openai.OpenAI(max_retries=0))

def ask(text, model="m", system=None, **more):
    opening = [{"role": "system", "content": system}] if system else []
    return client().chat.completions.create(model=model, messages=[*opening, {"role": "user", "content": text}], **more)
"""


@pytest.fixture
def app(suite, monkeypatch):
    """Writes tests that can `ask`, and runs them."""
    with ApiServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removesuffix("/v1"))
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY"):
            monkeypatch.setenv(name, "none")
        suite.project.pytester.makepyfile(app=APP)
        suite.project.ini("pythonpath = .", "eval_suite = echo=test_echo.py")
        suite.api, write = server, suite.write
        suite.write = lambda tests: write("\n    from app import *" + tests)
        yield suite


def calls_by_id(run):
    return {line["id"]: line["calls"] for line in run.results}


def questions(calls):
    return [call["request"]["messages"][-1]["content"] for call in calls]


def spent(run):
    usage = run.summary["usage"]
    return usage["calls"], usage["prompt_tokens"], usage["cost"]


@pytest.mark.slow
def test_both_makers_clients_in_every_form(app):
    app.write("""
    import anthropic
    MESSAGES = [{"role": "user", "content": "Hi"}]
    APIS = {
        "chat": lambda kind: functools.partial(
            getattr(openai, kind + "OpenAI")().chat.completions.create,
            messages=[{"role": "system", "content": "Be kind."}, *MESSAGES],
        ),
        "responses": lambda kind: functools.partial(
            getattr(openai, kind + "OpenAI")().responses.create, instructions="Be kind.", input="Hi"
        ),
        "messages": lambda kind: functools.partial(
            getattr(anthropic, kind + "Anthropic")().messages.create, system="Be kind.", messages=MESSAGES, max_tokens=9
        ),
    }

    @pytest.mark.parametrize("stream", [False, True])
    @pytest.mark.parametrize("api", APIS)
    class TestClients:
        def test_sync(self, api, stream):
            answer = APIS[api]("")(model="m", stream=stream)
            assert "Hell" in str(list(answer))

        def test_async(self, api, stream):
            async def read():
                answer = await APIS[api]("Async")(model="m", stream=stream)
                return [each async for each in answer] if stream else answer
            assert "Hell" in str(asyncio.run(read()))
    """)
    run = app.run("--eval-price=1,100")
    assert (run.code, spent(run)) == (0, (12, 12_000, pytest.approx(0.024)))
    assert "in the 12 calls that were seen" in " ".join(run.text.split())
    for line in run.results:
        [call] = line["calls"]
        said = call["model"], call["request"]["system"], questions([call]), call["reply"]["content"], call["error"]
        assert said == ("m", "Be kind.", ["Hi"], "Hello there", None), line["id"]
        assert (line["usage"], line["usage"]["completion_tokens"]) == (call["usage"], 10)


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("pydantic_ai"), reason="pydantic-ai needs a newer pydantic than our floor")
def test_a_framework_and_its_tools(app):
    app.write("""
    from pydantic_ai import Agent

    def test_agent():
        def look_up(n: int) -> str:
            return f"order {n} has left"
        agent = Agent("openai-chat:m", instructions="Be kind.", tools=[look_up])
        assert asyncio.run(agent.run("Where is it?")).output == "Hello there"
    """)
    run = app.run()
    first, second = run.results[0]["calls"]
    assert (run.code, first["reply"]["tool_calls"][0]["function"]["name"]) == (0, "look_up")
    assert (second["request"]["repeats"], questions([second])) == (2, ["order 7 has left"])


@pytest.mark.slow
def test_a_reply_that_is_sent_back_with_a_tools_result_is_stored_once(app):
    app.write("""
    import anthropic
    QUESTION = {"role": "user", "content": "Hi"}

    def test_responses():
        create = functools.partial(client().responses.create, model="m", tools=[{"type": "function", "name": "find"}])
        result = {"type": "function_call_output", "call_id": "call", "output": "found"}
        create(input=[QUESTION, *create(input=[QUESTION]).output, result])

    def test_messages():
        api = anthropic.Anthropic().messages
        stream = functools.partial(api.stream, model="m", max_tokens=9, tools=[{"name": "find"}])
        with stream(messages=[QUESTION]) as events:
            reply = {"role": "assistant", "content": events.get_final_message().content}
        result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call", "content": "found"}]}
        with stream(messages=[QUESTION, reply, result]) as events:
            assert events.get_final_text() == "Hello there"
    """)
    run = app.run()
    assert (run.code, len(run.results)) == (0, 2)
    for first, second in calls_by_id(run).values():
        assert first["reply"]["tool_calls"][0]["function"] == {"name": "find", "arguments": '{"n": 7}'}
        assert second["request"]["messages"] == [{"role": "tool", "content": "found", "tool_call_id": "call"}]


def test_what_goes_wrong_fails_nothing_and_never_looks_complete(app):
    app.write("""
    def test_refused():
        with pytest.raises(openai.RateLimitError):
            ask("Hi", "busy")
        ask("Hi")

    def test_garbled():
        assert ask("Hi", "garbled") == "<html>"

    def test_cut():
        assert len(list(ask("Hi", "cut", stream=True))) == 3

    def test_abandoned():
        with client().chat.completions.with_streaming_response.create(model="m", messages=[{}], stream=True) as answer:
            assert len(next(answer.iter_bytes(20))) == 20

    def test_other_service():
        client().post("/messages", body={"to": "Ann", "text": "Hi"}, cast_to=str)
    """)
    run = app.run("--eval-price=1,1")
    seen = {line["id"]: ([bool(call["error"]) for call in line["calls"]], bool(line["usage"])) for line in run.results}
    assert seen == {
        "test_refused": ([True, False], True),
        **dict.fromkeys(["test_garbled", "test_cut", "test_abandoned"], ([True], False)),
        "test_other_service": ([], False),
    }
    assert (run.code, spent(run), run.summary["uncounted"]["responses"]) == (0, (5, 1000, None), 3)


def test_each_call_goes_to_its_own_case(app, workers):
    app.write("""
    pool = ThreadPoolExecutor(2)

    @pytest.mark.parametrize("n", range(2))
    def test_thread(n):
        thread = threading.Thread(target=ask, args=[f"test_thread[{n}]"])
        thread.start()
        thread.join()

    @pytest.mark.cutscore(concurrent=True)
    @pytest.mark.parametrize("n", [0, 1, 2, pytest.param(3, marks=pytest.mark.xfail)])
    def test_pool(n):
        ask(f"test_pool[{n}]")
        pool.submit(ask, f"test_pool[{n}]").result()
        assert n < 3

    @pytest.mark.cutscore(concurrent=True)
    @pytest.mark.parametrize("n", range(4))
    async def test_tasks(n):
        await asyncio.gather(*(asyncio.to_thread(ask, f"test_tasks[{n}]") for _ in range(2)))

    def test_skip():
        ask("paid for, and not scored")
        pytest.skip()
    """)
    run = app.run(*workers)
    assert (run.code, len(run.results), spent(run)[:2]) == (0, 10, (19, 19_000))
    for id_, calls in calls_by_id(run).items():
        assert (len(calls), questions(calls[:1])) == (1 if "thread" in id_ else 2, [id_])


def test_a_call_that_cannot_be_traced_counts_for_the_run_and_fails_a_gate_on_calls(app):
    app.write("""
    together = threading.Barrier(2, timeout=60)

    @pytest.mark.cutscore(concurrent=True)
    @pytest.mark.parametrize("n", range(2))
    def test_thread(n):
        ask("mine")
        together.wait()
        thread = threading.Thread(target=ask, args=["whose?"])
        thread.start()
        thread.join()
        together.wait()
    """)
    run = app.run("--eval-gate=echo.calls <= 1", "--eval-price=1,0")
    assert (spent(run), [questions(each) for each in calls_by_id(run).values()]) == ((4, 4000, 0.004), [["mine"]] * 2)
    assert "cannot be decided" in run.gates["echo.calls <= 1"]["reason"]


def test_the_calls_of_a_judge_or_a_fixture_are_not_the_apps(app):
    app.project.pytester.makepyfile(
        judge="""
        import pathlib
        from app import ask

        def judge(messages):
            ask("the judge's")
            pathlib.Path("judged").touch()
            return '{"reason": "It is.", "verdict": "yes"}'
        """
    )
    app.write("""
    @pytest.fixture
    def warm():
        ask("a fixture's")

    @pytest.mark.cutscore(criteria={"kind": "Is it kind?"})
    @pytest.mark.parametrize("n", range(2))
    def test_judged(n, warm, eval_record):
        eval_record(ask("mine").choices[0].message.content)
        while n and not pathlib.Path("judged").exists():
            time.sleep(0.01)
    """)
    run = app.run("--eval-judge=python:judge:judge")
    assert (run.code, len(app.api.bodies), spent(run)[0]) == (0, 6, 2)


@pytest.mark.slow
def test_beside_vcr_respx_and_opentelemetry(app):
    app.write("""
    import httpx, respx, vcr
    from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
    from opentelemetry.sdk.trace import TracerProvider, export
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"

    def post(text):
        return httpx.post(URL, json={"model": "m", "messages": [{"role": "user", "content": text}]}).json()

    @pytest.mark.parametrize("step", ["record", "replay"])
    def test_vcr(step):
        with vcr.use_cassette("tape.yaml"):
            assert list(ask("Hi", stream=True))

    def test_respx():
        choice = {"message": {"content": "Hello there"}, "finish_reason": "stop"}
        with respx.mock:
            respx.post(URL).respond(json={"choices": [choice]})
            assert post("Hi") == {"choices": [choice]}

    def test_opentelemetry():
        provider, spans = TracerProvider(), InMemorySpanExporter()
        provider.add_span_processor(export.SimpleSpanProcessor(spans))
        HTTPXClientInstrumentor().instrument(tracer_provider=provider)
        post("Hi")
        HTTPXClientInstrumentor().uninstrument()
        assert len(spans.get_finished_spans()) == 1

    def test_after_them():
        post("Hi")
    """)
    run = app.run()
    replies = [[call["reply"]["content"] for call in calls] for calls in calls_by_id(run).values()]
    assert (run.code, replies, len(app.api.bodies)) == (0, [["Hello there"]] * 5, 3)


def test_nothing_is_patched_without_scored_tests_or_after_them(app):
    app.write("""
    def test_is_patched():
        ran(hasattr(openai.DefaultHttpxClient.send, "__wrapped__"))
    """)
    app.run()
    app.project.run(model=False)
    assert app.ran == ["True", "False"]


AGENT = """
    def agent(question):
        tools = [{"type": "function", "function": {"name": os.environ.get("TOOL", "search")}}]
        system = os.environ.get("SYSTEM", "Be kind. Be brief.")
        for _ in range(int(os.environ.get("LOOPS", 1))):
            reply = ask(question, os.environ.get("MODEL", "m"), system, tools=tools).choices[0].message
        return reply.tool_calls[0].function.name

    def test_first():
        tool = agent("<i>private</i> one".upper())
        assert tool == "search"

    def test_second():
        agent("another")

    def test_no_call():
        pass
"""


def test_a_changed_app_is_explained_and_its_rechecks_are_billed(app, monkeypatch, workers):
    app.write(AGENT)
    assert app.project.command("accept", app.run("--eval-rollouts=3").folder, out="base").code == 0
    assert sum(file.read_text().count("Be brief.") for file in (app.project.path / "base").iterdir()) == 1
    for name, value in {"SYSTEM": "Be kind. Be <b>long</b>.", "TOOL": "refund", "MODEL": "n", "LOOPS": "2"}.items():
        monkeypatch.setenv(name, value)
    gates = ["echo.calls.delta <= 0.5", "echo.completion_tokens <= 10"]
    run = app.run("--eval-baseline=base", *workers, *(f"--eval-gate={gate}" for gate in gates))
    assert [(run.gates[gate]["passed"], run.gates[gate]["value"]) for gate in gates] == [
        (False, pytest.approx(2 / 3)),
        (False, pytest.approx(40 / 3)),
    ]
    assert (run.echo["rechecks"], spent(run)[:2]) == (3, (10, 10_000))
    story = run.gates["echo.broken <= 0"]["examples"]["test_first"]
    assert story.endswith("it called search in the baseline, and refund, refund now")
    *_, model, system, tools = run.summary["baseline"]["differences"]
    assert (model, system.splitlines()[1:]) == (
        "echo: the app's model: m before, n now",
        [" Be kind.", "-Be brief.", "+Be <b>long</b>."],
    )
    assert '+   "name": "refund"' in tools
    page, posted = ((run.folder / name).read_text() for name in ("report.html", "report.md"))
    cases = json.loads(page.partition('id="case-data">')[2].partition("</script>")[0])["cases"]
    assert ["other", "user", "<I>PRIVATE</I> ONE"] in cases[0]["tries"][0]["calls"]
    assert ["call", "call to search", '{"n": 7}'] in cases[0]["before"][0]["calls"]
    assert ("<I>" in page, "<b>long" in page, "PRIVATE" in posted, "Be brief." in posted) == (False, False, False, True)


def test_a_benchmark_with_no_call_has_no_usage(app):
    app.write("""
    def test_nothing():
        pass
    """)
    run = app.run("--eval-gate=echo.calls <= 5", "--eval-gate=echo.completion_tokens <= 5", "--eval-price=1,1")
    assert (spent(run), [gate["passed"] for gate in run.gates.values()]) == ((0, None, None), [False, False])


def test_each_model_has_its_own_price(app):
    app.write("""
    @pytest.mark.cutscore(variant="model")
    @pytest.mark.parametrize("model", ["small", "large"])
    def test_models(model, eval_record):
        ask("Hi", model)
        ask("Hi", model)
        if model == "large":
            eval_record(cutscore.Response(text="", usage=cutscore.Usage(prompt_tokens=3000)))
    """)
    run = app.run("--eval-price=1,0")
    assert (spent(run), run.summary["uncounted"]["unpriced"]) == ((4, 5000, None), ["large", "small"])
    priced = app.project.command("report", run.folder, "--eval-price=small=1,0", "--eval-price=large=10,0")
    variants = {name: (each["tokens"], each["cost"]) for name, each in priced.echo["variants"].items()}
    assert (spent(priced)[2], variants) == (0.032, {"model=small": (2020, 0.002), "model=large": (3000, 0.03)})


@pytest.mark.slow
def test_shards_and_a_resumed_run_count_each_call_once(app):
    app.write("""
    @pytest.mark.parametrize("n", range(4))
    def test_echo(n):
        ask(str(n))
        if is_wrong(n):
            raise OSError
    """)
    app.project.ini("pythonpath = .", "eval_suite = echo=test_echo.py", "eval_price =", "  m=1,0", "  other=9,9")
    app.run("--eval-shard=1/2", wrong=[0], out="one")
    shards = [app.run("--eval-shard=1/2", "--eval-resume", out="one"), app.run("--eval-shard=2/2")]
    merged = app.project.command("merge", *(shard.folder for shard in shards))
    assert (merged.code, len(app.api.bodies), spent(merged)) == (0, 5, (5, 5000, 0.005))
    assert [questions(calls) for calls in calls_by_id(merged).values()] == [["0"], ["1"], ["2"], ["3"]]
